import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startGroup } from "../process-group.ts";
import type { Confined } from "./sandbox/types.ts";

export interface Outcome {
  /** Null when it was stopped. */
  readonly exitCode: number | null;
  readonly timedOut?: boolean;
  /** What the sandbox undid afterwards. */
  readonly undone: string;
}

export interface Running {
  /** Resolves when all that the command started is gone. */
  readonly ended: Promise<Outcome>;
  stop(): void;
}

export interface Start extends Confined {
  readonly command: string;
  readonly root: string;
  readonly seconds: number;
  onOutput(text: string): void;
}

/**
 * Node's pipes are sockets, which a script cannot open as /dev/stderr. So the command writes both its streams, in order,
 * to a real pipe, whose `cat` outlives SIGTERM to pass on the last of them. The exit status goes to standard error.
 */
const WRAPPER = `
trap '' TERM
{ (trap - TERM; exec "$@" </dev/null 2>&1); echo "status $?" >&2; } | /bin/cat`;
/** For output that is still on its way. A process that left the group could hold the pipe open for ever. */
const DRAIN_MS = 1000;

export function startCommand({ command, root, seconds, env, prefix, afterwards, onOutput }: Start): Running {
  const shell = ["/bin/bash", "/usr/local/bin/bash"].find(existsSync) ?? "/bin/sh";
  const args = ["-c", WRAPPER, "shell", ...prefix, shell, "-c", "--", command];
  const { leader, stop: stopGroup } = startGroup(
    { command: "/bin/sh", args, env, cwd: root },
    { atOnce: true, afterwards },
  );
  const drained = new Promise((resolve) => leader.stdout.setEncoding("utf8").on("data", onOutput).on("close", resolve));
  const limit = new AbortController();
  let end: (how: Omit<Outcome, "undone">) => void = () => {};
  const ended = new Promise<Omit<Outcome, "undone">>((resolve) => {
    end = resolve;
  }).then(async (how) => {
    const undone = await stopGroup();
    await Promise.race([drained, sleep(DRAIN_MS, undefined, { signal: limit.signal })]);
    limit.abort();
    leader.stdout.destroy();
    return { ...how, undone };
  });
  sleep(seconds * 1000, undefined, { signal: limit.signal, ref: false }).then(
    () => end({ exitCode: null, timedOut: true }),
    () => {},
  );
  let said = "";
  leader.stderr.setEncoding("utf8").on("data", (text: string) => {
    said += text;
    const [, status] = /^status (\d+)\n/m.exec(said) ?? [];
    if (status) end({ exitCode: Number(status) });
  });
  leader.stderr.on("close", () => end({ exitCode: null }));
  leader.on("error", (error) => {
    onOutput(`It could not be started: ${error.message}`);
    end({ exitCode: null });
  });
  return { ended, stop: () => end({ exitCode: null }) };
}
