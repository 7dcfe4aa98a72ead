import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { isWithin } from "../../project/places.ts";
import type { Bounds, Sandbox } from "./types.ts";

/** Linux. A command sees only what is mounted here, so the sockets of Docker, D-Bus or an SSH agent are not there. */
export function bubblewrap(program: string): Sandbox {
  return {
    name: "bubblewrap",
    mounts: true,
    prefix: (bounds) => [program, ...argumentsFor(bounds)],
    temporaryFolder: () => "/tmp",
  };
}

function argumentsFor({ root, network, readable, readOnly, hidden, replaced, scratch }: Bounds): string[] {
  const temporary = ["/tmp", "/var/tmp", homedir()].filter((path) => path !== "/" && path !== "");
  const guarded = [...readOnly, ...hidden.map(({ path }) => path)];
  return [
    // No --new-session: it has no terminal to lose, and must stay in the process group that we watch.
    ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"],
    network ? ["--share-net"] : [],
    ["--dev", "/dev", "--proc", "/proc"],
    // Root's commands could otherwise change the kernel's settings, which go by user id and need no capability.
    ["--ro-bind", "/proc/sys", "/proc/sys"],
    ...temporary.map((path) => ["--tmpfs", path]),
    ...readable.map((path) => ["--ro-bind-try", path, path]),
    ["--bind", root, root],
    // A mount point cannot be renamed, so nothing guarded can be moved away and replaced.
    ...foldersAbove(guarded, root).map((path) => ["--bind-try", path, path]),
    ...readOnly.toSorted().map((path) => ["--ro-bind-try", path, path]),
    ...replaced.map(({ path, by }) => ["--ro-bind", by, path]),
    ...hidden.map(({ path, isFolder }) =>
      isFolder ? ["--tmpfs", path, "--remount-ro", path] : ["--ro-bind", join(scratch, "empty"), path],
    ),
    ["--remount-ro", "/", "--chdir", root],
    // Bubblewrap's own first process would be left an orphan, which counts as running until the system reaps it.
    ["--as-pid-1", "--", "/bin/sh", "-c", '"$@"; exit $?', "shell"],
  ].flat();
}

function foldersAbove(paths: readonly string[], root: string): string[] {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let at = dirname(path); at !== root && isWithin(root, at); at = dirname(at)) folders.add(at);
  }
  return [...folders].sort();
}
