type Environment = Readonly<Record<string, string | undefined>>;

export type Signal = "TRACES" | "METRICS";

/** The signals that the standard variables ask to have sent over OTLP. */
export function signalsAskedFor(env: Environment): Signal[] {
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true") return [];
  return (["TRACES", "METRICS"] as const).filter((signal) => {
    const exporters = env[`OTEL_${signal}_EXPORTER`]?.trim();
    if (exporters) return exporters.split(/\s*,\s*/).includes("otlp");
    return Boolean(otlpSetting(env, signal, "ENDPOINT"));
  });
}

export function otlpSetting(env: Environment, signal: Signal, name: "ENDPOINT" | "PROTOCOL"): string | undefined {
  return env[`OTEL_EXPORTER_OTLP_${signal}_${name}`]?.trim() || env[`OTEL_EXPORTER_OTLP_${name}`]?.trim();
}
