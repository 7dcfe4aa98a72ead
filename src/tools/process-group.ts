import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";

/**
 * Reads a process group's id, then waits for its input to close, which the kernel does however we end. It sends the
 * signals in its first argument a second apart, until the group is gone, and then runs the rest of its arguments.
 */
const WATCHDOG = `
read -r group && read -r _
for signal in $1; do
  kill -s "$signal" -- "-$group" || break
  for _ in 1 2 3 4 5 6 7 8 9 10; do kill -s 0 -- "-$group" || break 2; sleep 0.1; done
done
shift
exec "$@"`;

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd?: string;
}

export interface Ending {
  /** The group gets no second in which to leave by itself before SIGTERM. */
  readonly atOnce?: boolean;
  /** A program and its arguments, to run when the group is gone, even if this process was killed. */
  readonly afterwards?: readonly string[];
}

export interface ProcessGroup {
  readonly leader: ChildProcessWithoutNullStreams;
  /** Closes the leader's input, and resolves once the whole group is gone or has been killed, to what `afterwards` printed. */
  stop(): Promise<string>;
}

/** A program and whatever it starts, which neither outlive this process nor keep it alive. POSIX only. */
export function startGroup(
  { command, args, env, cwd }: Launch,
  { atOnce, afterwards = [] }: Ending = {},
): ProcessGroup {
  const leader = spawn(command, args, { env, cwd, detached: true });
  const watchdog = spawn("/bin/sh", ["-c", WATCHDOG, "watchdog", atOnce ? "TERM KILL" : "0 TERM KILL", ...afterwards], {
    env: { PATH: "/usr/bin:/bin" },
    cwd: "/",
    stdio: ["pipe", "pipe", "ignore"],
    detached: true,
  });
  let printed = "";
  watchdog.stdout.setEncoding("utf8").on("data", (text: string) => {
    printed += text;
  });
  const swept = new Promise<boolean>((resolve) => {
    watchdog.on("close", (status) => resolve(status === 0)).on("error", () => resolve(false));
  });
  letGo(leader);
  letGo(watchdog);
  if (leader.pid) watchdog.stdin.write(`${leader.pid}\n`);

  let stopping: Promise<string> | undefined;
  const sweep = async (): Promise<string> => {
    leader.stdin.end();
    watchdog.stdin.end();
    watchdog.ref();
    (watchdog.stdout as Socket).ref();
    if (!(await swept) && leader.pid) killGroup(leader.pid);
    return printed;
  };
  const stop = (): Promise<string> => (stopping ??= sweep());
  leader.on("exit", stop).on("error", stop);
  return { leader, stop };
}

function letGo(child: ChildProcess): void {
  child.unref();
  // A broken pipe is ignored, because the process's exit reports the failure.
  for (const pipe of child.stdio) (pipe as Socket | null)?.unref().on("error", () => {});
}

/** For an image without a shell. */
function killGroup(group: number): void {
  try {
    process.kill(-group, "SIGKILL");
  } catch {
    // It is gone already.
  }
}
