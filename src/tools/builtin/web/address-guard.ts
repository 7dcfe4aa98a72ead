import ipaddr from "ipaddr.js";
import { ToolError } from "../../../core/index.ts";
import { causeOf } from "./http.ts";

export type Resolver = (hostname: string) => Promise<readonly string[]>;

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");
/** Azure's platform service, the one cloud-internal address that lies in a public range. */
const CLOUD_INTERNAL = "168.63.129.16";

/** The kind of an IP address. Only "public" may be fetched, so a range that nobody thought of is refused. */
export function classify(address: string): string {
  if (!ipaddr.isValid(address)) return "invalid";
  const ip = ipaddr.process(address);
  if (ip.kind() === "ipv6" && ip.match(NAT64)) return classify(ip.toByteArray().slice(12).join("."));
  if (ip.range() !== "unicast") return ip.range();
  return (ip.kind() === "ipv6" ? ip.match(GLOBAL_IPV6) : String(ip) !== CLOUD_INTERNAL) ? "public" : "reserved";
}

/** An entry is a host, a host with its port, an IP address or a CIDR range. */
export function isAllowed(allow: readonly string[], url: URL, address: string): boolean {
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  return allow.some((entry) => {
    if ([url.hostname, `${url.hostname}:${port}`, address].includes(entry.toLowerCase())) return true;
    if (!ipaddr.isValidCIDR(entry) || !ipaddr.isValid(address)) return false;
    const [ip, range] = [ipaddr.process(address), ipaddr.parseCIDR(entry)];
    return ip.kind() === range[0].kind() && ip.match(range);
  });
}

/** The addresses of a URL's host, all checked. Connect to these and never look the name up again. */
export async function checkedAddresses(
  url: URL,
  allow: readonly string[],
  resolve: Resolver,
): Promise<readonly string[]> {
  if (url.protocol !== "http:" && url.protocol !== "https:") throw new ToolError("Only http and https can be fetched.");
  if (url.username || url.password) throw new ToolError("An address with a user name or password is not fetched.");
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = ipaddr.isValid(host)
    ? [host]
    : await resolve(host).catch((error: NodeJS.ErrnoException) => {
        throw new ToolError(`${host} cannot be found: ${causeOf(error)}`, { retryable: error.code === "EAI_AGAIN" });
      });
  if (addresses.length === 0) throw new ToolError(`${host} has no address.`);
  const refused = addresses.find((address) => classify(address) !== "public" && !isAllowed(allow, url, address));
  if (refused === undefined) return addresses;
  throw new ToolError(`${url.host} is not a public address (${classify(refused)}), so it is not fetched.`, {
    hint: "Only the agent's developer can allow it, with fetchUrl({ allowPrivate }). Do not look for another way in.",
  });
}
