export { openTelemetry, type TelemetryListener, type TelemetryOptions } from "./listener.ts";
export { type OtlpOptions, otlpTelemetry } from "./otlp.ts";
