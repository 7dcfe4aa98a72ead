import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";

/**
 * Reads a process group's id, then waits for its input to close, which the kernel does however we end.
 * The group has a second to leave by itself, and another after SIGTERM.
 */
const WATCHDOG = `
read -r group || exit 0
read -r _
for signal in TERM KILL; do
  for _ in 1 2 3 4 5 6 7 8 9 10; do kill -s 0 -- "-$group" || exit 0; sleep 0.1; done
  kill -s "$signal" -- "-$group"
done`;

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd?: string;
}

export interface ProcessGroup {
  readonly leader: ChildProcessWithoutNullStreams;
  /** Closes the leader's input, and resolves once the whole group is gone or has been killed. */
  stop(): Promise<void>;
}

/** A program and whatever it starts, which neither outlive this process nor keep it alive. POSIX only. */
export function startGroup({ command, args, env, cwd }: Launch): ProcessGroup {
  const leader = spawn(command, args, { env, cwd, detached: true });
  const watchdog = spawn("/bin/sh", ["-c", WATCHDOG], {
    env: { PATH: "/usr/bin:/bin" },
    cwd: "/",
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  const swept = new Promise<boolean>((resolve) => {
    watchdog.on("exit", (status) => resolve(status === 0)).on("error", () => resolve(false));
  });
  letGo(leader);
  letGo(watchdog);
  if (leader.pid) watchdog.stdin.write(`${leader.pid}\n`);

  let stopping: Promise<void> | undefined;
  const sweep = async (): Promise<void> => {
    leader.stdin.end();
    watchdog.stdin.end();
    watchdog.ref();
    if (!(await swept) && leader.pid) killGroup(leader.pid);
  };
  const stop = (): Promise<void> => (stopping ??= sweep());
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
