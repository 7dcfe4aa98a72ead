import type { MeterProvider, TracerProvider } from "@opentelemetry/api";
import type { RunEvent, Store } from "../core/index.ts";
import { loadPeer } from "../tools/peer.ts";
import { instrumentsOf } from "./conventions.ts";
import { Recorder } from "./recorder.ts";

export interface TelemetryOptions {
  /** Records tasks, replies, arguments, results and error messages. Off unless the standard variable turns it on. */
  readonly content?: boolean;
  /** The agent's store. With it, a run that another process started keeps its name and its `traceparent`. */
  readonly store?: Pick<Store, "readRun">;
  /** The defaults are the global providers. */
  readonly tracerProvider?: { getTracer(name: string): unknown };
  readonly meterProvider?: { getMeter(name: string): unknown };
}

export interface TelemetryListener {
  /** For an agent's or a run's `onEvent`. */
  readonly onEvent: (event: RunEvent) => void;
  /** Ends the spans that are still open. Await it before the process exits. */
  close(): Promise<void>;
}

const SCOPE = "glassloop";
const CONTENT_ON = /^(true|span_only|span_and_event)$/i;

/** Turns events into spans and metrics, for a program that has set up OpenTelemetry itself. */
export async function openTelemetry(options: TelemetryOptions = {}): Promise<TelemetryListener> {
  const api = await loadPeer(import("@opentelemetry/api"), "OpenTelemetry", "@opentelemetry/api");
  const content =
    options.content ?? CONTENT_ON.test(process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "");
  const tracer = ((options.tracerProvider ?? api.trace) as TracerProvider).getTracer(SCOPE);
  const meter = ((options.meterProvider ?? api.metrics) as MeterProvider).getMeter(SCOPE);
  const recorder = new Recorder({ api, tracer, content, ...instrumentsOf(meter) }, options.store);
  return { onEvent: (event) => recorder.hear(event), close: () => recorder.close() };
}
