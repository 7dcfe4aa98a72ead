import { messageOf, UsageError } from "../core/index.ts";
import { loadPeer } from "../tools/peer.ts";
import { openTelemetry, type TelemetryListener, type TelemetryOptions } from "./listener.ts";
import { otlpSetting, signalsAskedFor } from "./signals.ts";

export interface OtlpOptions extends Pick<TelemetryOptions, "content" | "store"> {
  /** Hears of the first export that fails, and of the next after one has worked. The default is a process warning. */
  readonly onWarning?: (message: string) => void;
}

interface Exporter {
  export(batch: never, done: (result: { code: number; error?: Error }) => void): void;
}

const PACKAGES = [
  "api",
  "resources",
  "sdk-trace-base",
  "sdk-metrics",
  "exporter-trace-otlp-proto",
  "exporter-metrics-otlp-proto",
];
const DEFAULT_METRIC_INTERVAL_MS = 60_000;

/**
 * Sends spans and metrics where the `OTEL_*` variables say, and does nothing when they name no collector.
 * It registers nothing globally. `close` sends what is left, and never rejects.
 */
export async function otlpTelemetry(options: OtlpOptions = {}): Promise<TelemetryListener> {
  const signals = signalsAskedFor(process.env);
  if (signals.length === 0) return { onEvent: () => {}, close: async () => {} };
  if (signals.some((signal) => otlpSetting(process.env, signal, "PROTOCOL") === "grpc")) {
    throw new UsageError(
      "OTLP is sent over HTTP only. Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf and use port 4318.",
    );
  }
  const loading = Promise.all([
    import("@opentelemetry/resources"),
    import("@opentelemetry/sdk-trace-base"),
    import("@opentelemetry/sdk-metrics"),
    import("@opentelemetry/exporter-trace-otlp-proto"),
    import("@opentelemetry/exporter-metrics-otlp-proto"),
  ]);
  const packages = PACKAGES.map((name) => `@opentelemetry/${name}`).join(" ");
  const [resources, traces, metrics, { OTLPTraceExporter }, { OTLPMetricExporter }] = await loadPeer(
    loading,
    "Sending OTLP",
    packages,
  );
  const resource = resources
    .defaultResource()
    .merge(
      resources.resourceFromAttributes({ "service.name": "glassloop", "service.instance.id": crypto.randomUUID() }),
    )
    .merge(resources.detectResources({ detectors: [resources.envDetector] }));
  const watched = failureWatch(options.onWarning ?? process.emitWarning);
  const interval = Number(process.env.OTEL_METRIC_EXPORT_INTERVAL);
  const exportIntervalMillis = interval > 0 ? interval : DEFAULT_METRIC_INTERVAL_MS;

  const tracerProvider = new traces.BasicTracerProvider({
    resource,
    spanProcessors: signals.includes("TRACES") ? [new traces.BatchSpanProcessor(watched(new OTLPTraceExporter()))] : [],
  });
  const meterProvider = new metrics.MeterProvider({
    resource,
    readers: signals.includes("METRICS")
      ? [
          new metrics.PeriodicExportingMetricReader({
            exporter: watched(new OTLPMetricExporter()),
            exportIntervalMillis,
          }),
        ]
      : [],
  });
  const listener = await openTelemetry({ ...options, tracerProvider, meterProvider });
  return {
    onEvent: listener.onEvent,
    async close() {
      await listener.close();
      await Promise.allSettled([tracerProvider.shutdown(), meterProvider.shutdown()]);
    },
  };
}

/** The SDK drops a batch in silence unless a global logger is set. */
function failureWatch(warn: (message: string) => void): <Watched extends Exporter>(exporter: Watched) => Watched {
  let failing = false;
  return (exporter) => {
    const send = exporter.export.bind(exporter);
    exporter.export = (batch, done) =>
      send(batch, (result) => {
        const { code, error } = result;
        const why = messageOf(error ?? "") || (error as NodeJS.ErrnoException | undefined)?.code;
        if (code !== 0 && !failing) warn(`Telemetry could not be sent: ${why ?? "the collector refused it"}`);
        failing = code !== 0;
        done(result);
      });
    return exporter;
  };
}
