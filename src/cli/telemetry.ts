import { messageOf, type RunEvent, type Store } from "../core/index.ts";
import type { TelemetryListener } from "../telemetry/listener.ts";
import { signalsAskedFor } from "../telemetry/signals.ts";
import { warn } from "./terminal/output.ts";

/** Exports to where the OTEL_* variables say. They may be meant for other programs on the machine, so trouble with them is only a warning. */
export async function openTelemetry(
  store: Store,
  next?: (event: RunEvent) => void,
): Promise<TelemetryListener | undefined> {
  if (signalsAskedFor(process.env).length === 0) return undefined;
  const { otlpTelemetry } = await import("../telemetry/otlp.ts");
  try {
    const telemetry = await otlpTelemetry({ store, onWarning: warn });
    const onEvent = (event: RunEvent): void => {
      telemetry.onEvent(event);
      next?.(event);
    };
    return { ...telemetry, onEvent };
  } catch (error) {
    warn(`No telemetry is sent. ${messageOf(error)}`);
    return undefined;
  }
}
