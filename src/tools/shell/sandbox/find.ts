import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { excerpt, UsageError } from "../../../core/index.ts";
import { bubblewrap } from "./bubblewrap.ts";
import { seatbelt } from "./seatbelt.ts";
import { SYSTEM_FOLDERS } from "./toolchains.ts";
import type { Sandbox } from "./types.ts";

export interface Found {
  readonly sandbox?: Sandbox;
  readonly whyNot?: string;
}

/** Not from PATH, which may hold a folder that commands can write, such as node_modules/.bin. */
const BWRAP = ["/usr/bin/bwrap", "/usr/local/bin/bwrap", "/run/current-system/sw/bin/bwrap"];
/** The sweep after each command needs these options, which BusyBox lacks. */
const TRIAL = "PATH=/usr/bin:/bin find /usr -maxdepth 0 -lname none -execdir true {} +";
const PROBE_MS = 60_000;

let found: Found | undefined;

export function findSandbox(): Found {
  found ??= probe();
  return found;
}

/** By running it: bubblewrap is often installed where user namespaces are off. */
function probe(): Found {
  const program = BWRAP.find(existsSync);
  const sandbox = process.platform === "darwin" ? seatbelt : program && bubblewrap(program);
  if (!sandbox) return { whyNot: "bubblewrap is not installed" };
  const bounds = {
    root: "/usr",
    scratch: "/usr",
    network: false,
    readable: SYSTEM_FOLDERS,
    readOnly: [],
    hidden: [],
    replaced: [],
  };
  const [command = "", ...args] = sandbox.prefix(bounds);
  const { status, stderr, error } = spawnSync(command, [...args, "/bin/sh", "-c", TRIAL], {
    env: {},
    encoding: "utf8",
    timeout: PROBE_MS,
  });
  if (status === 0) return { sandbox };
  // A machine that is only busy must not lose its sandbox.
  if (error) throw new UsageError(`Could not try ${sandbox.name}: ${error.message}`);
  return { whyNot: `${sandbox.name} does not work here: ${excerpt(stderr)}` };
}
