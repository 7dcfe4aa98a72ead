import { spawn } from "node:child_process";
import { once } from "node:events";
import { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { finished } from "node:stream/promises";
import { stripVTControlCharacters } from "node:util";
import type { ServeMcpOptions } from "../../adapters/mcp-server/index.ts";
import type { RunResult } from "../../core/index.ts";
import { envFile } from "../env-file.ts";
import { EXIT } from "../exit.ts";
import type { RunFlags } from "./run.ts";

type McpFlags = RunFlags & Pick<ServeMcpOptions, "name" | "description" | "trustCaller">;

const CHANNEL_VARIABLE = "GLASSLOOP_MCP_CHANNEL";
const CHANNEL = 3;

/**
 * One stray byte on standard output breaks the protocol, and a logger, a native library or a tool's own child can write
 * there without passing through `console`. So the agent runs in a child whose standard output is our standard error.
 */
export function mcp(flags: McpFlags): Promise<number> {
  if (!process.env[CHANNEL_VARIABLE]) return relay();
  delete process.env[CHANNEL_VARIABLE];
  return serve(flags, new Socket({ fd: CHANNEL, allowHalfOpen: true }));
}

/** However this process ends, the channel closes, and the child stops. */
async function relay(): Promise<number> {
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
    // The child reads `.env` for itself, and must be able to tell what came from there.
    env: { ...(envFile()?.shell ?? process.env), [CHANNEL_VARIABLE]: "1" },
    stdio: ["ignore", 2, 2, "pipe"],
  });
  const channel = (child.stdio[CHANNEL] as Duplex).on("error", () => {});
  process.stdin.pipe(channel).pipe(process.stdout, { end: false });
  onStop(() => child.kill("SIGTERM"));
  const [status] = await once(child, "exit");
  await finished(channel, { writable: false }).catch(() => {});
  return status ?? EXIT.failed;
}

async function serve(flags: McpFlags, channel: Socket): Promise<number> {
  const [{ serveMcp }, { loadAgent }, { startOptions }, { resumeAdvice }] = await Promise.all([
    import("../../adapters/mcp-server/index.ts"),
    import("../load-agent.ts"),
    import("./run.ts"),
    import("../resume-command.ts"),
  ]);
  channel.on("error", () => {});
  const loaded = await loadAgent(flags, { allowFallback: false });
  const { agent } = loaded;
  const howToResume = (result: RunResult<unknown>): string => {
    const lines = resumeAdvice(result, flags).map(stripVTControlCharacters);
    return lines.length > 0 ? [`For the user to run, in ${process.cwd()}`, ...lines].join("\n") : "";
  };
  const stopping = new AbortController();
  onStop(() => stopping.abort());
  try {
    const { name, description, trustCaller } = flags;
    const offer = { ...startOptions(flags, loaded), name, description, trustCaller, howToResume };
    await serveMcp(agent, { ...offer, input: channel, output: channel, signal: stopping.signal });
    return EXIT.completed;
  } finally {
    await loaded.close();
  }
}

function onStop(stop: () => void): void {
  process.on("SIGINT", stop).on("SIGTERM", stop);
}
