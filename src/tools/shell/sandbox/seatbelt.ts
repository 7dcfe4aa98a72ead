import { dirname, join } from "node:path";
import type { Bounds, Sandbox } from "./types.ts";

/** macOS. */
export const seatbelt: Sandbox = {
  name: "sandbox-exec",
  prefix: (bounds) => ["/usr/bin/sandbox-exec", "-p", profileFor(bounds)],
  temporaryFolder: ({ scratch }) => join(scratch, "tmp"),
};

const SYSTEM = [
  "/System",
  "/Library",
  "/Applications",
  "/private/etc",
  "/private/var/db",
  "/private/var/select",
  "/dev",
];
const SERVICES = ["com.apple.system.opendirectoryd.libinfo", "com.apple.system.logger"];
const NETWORK_SERVICES = [
  "com.apple.SystemConfiguration.configd",
  "com.apple.SystemConfiguration.DNSConfiguration",
  "com.apple.trustd.agent",
];

/** Of two rules that match, the later holds. */
function profileFor({ root, network, readable, readOnly, hidden, replaced, scratch }: Bounds): string {
  const rule = (what: string, filter: string, values: readonly string[]): string[] =>
    values.map((value) => `(${what} (${filter} "${value.replace(/["\\]/g, "\\$&")}"))`);
  const secret = hidden.map(({ path }) => path);
  const above = new Set<string>();
  for (const path of [...readOnly, ...secret]) {
    for (let at = dirname(path); at !== "/"; at = dirname(at)) above.add(at);
  }
  return [
    "(version 1) (deny default) (allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)",
    '(allow signal process-info* (target same-sandbox)) (allow file-read* (literal "/"))',
    '(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))',
    ...rule("allow mach-lookup", "global-name", network ? [...SERVICES, ...NETWORK_SERVICES] : SERVICES),
    ...rule("allow file-read*", "subpath", [...SYSTEM, ...readable]),
    ...rule("allow file-read* file-write*", "subpath", [root, join(scratch, "tmp")]),
    ...rule("deny file-write*", "subpath", readOnly),
    ...rule("deny file-write-unlink", "literal", [...above]),
    ...rule("deny file-read* file-write*", "subpath", [...secret, ...replaced.map(({ path }) => path)]),
    network
      ? '(allow system-socket) (allow network* (local ip) (remote ip)) (allow network-outbound (literal "/private/var/run/mDNSResponder"))'
      : "",
  ].join("\n");
}
