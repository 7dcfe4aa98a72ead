import { messageOf, type RunEvent, type Store } from "../core/index.ts";
import type { TelemetryListener } from "../telemetry/listener.ts";
import { signalsAskedFor } from "../telemetry/signals.ts";
import type { McpTools } from "../tools/mcp/index.ts";
import { envFor } from "./env-file.ts";
import { readText } from "./read-input.ts";
import { notice } from "./terminal/output.ts";

// What `--mcp` and the OTEL_* variables connect an agent to. Nothing is loaded unless it is asked for.

export async function openMcp(file: string | undefined): Promise<McpTools | undefined> {
  if (file === undefined) return undefined;
  const [{ connectMcp }, { parseMcpConfig }, { protectPath }] = await Promise.all([
    import("../tools/mcp/index.ts"),
    import("../tools/mcp/config-file.ts"),
    import("../tools/builtin/files/protected-paths.ts"),
  ]);
  const servers = parseMcpConfig(await readText(file), file, { envFor, onWarning });
  // It holds keys, and names programs that the next command will start.
  protectPath(file, "hidden");
  const mcp = await connectMcp(servers);
  if (mcp.tools.length === 0) onWarning(`the servers in ${file} offer no tools.`);
  return mcp;
}

/** The variables may be meant for other programs on the machine, so trouble with them is only a warning. */
export async function openExport(
  store: Store,
  next?: (event: RunEvent) => void,
): Promise<TelemetryListener | undefined> {
  if (signalsAskedFor(process.env).length === 0) return undefined;
  const { otlpTelemetry } = await import("../telemetry/otlp.ts");
  try {
    const telemetry = await otlpTelemetry({ store, onWarning });
    const onEvent = (event: RunEvent): void => {
      telemetry.onEvent(event);
      next?.(event);
    };
    return { ...telemetry, onEvent };
  } catch (error) {
    onWarning(`No telemetry is sent. ${messageOf(error)}`);
    return undefined;
  }
}

function onWarning(message: string): void {
  notice(`warning: ${message}`);
}
