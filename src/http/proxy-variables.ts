type Environment = Readonly<Record<string, string | undefined>>;

/** In the order in which they apply to an https URL. An http one skips the first. */
const PROXIES = ["https_proxy", "http_proxy", "all_proxy"];
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\]|\[::ffff:7f\w\w:\w+\])$/;

export const PROXY_VARIABLES: readonly string[] = [...PROXIES, "no_proxy"].flatMap((name) => [
  name.toUpperCase(),
  name,
]);

export function isLoopback({ hostname }: URL): boolean {
  return LOOPBACK.test(hostname);
}

/** The proxy for a request, if any. This machine is never behind one, whatever NO_PROXY leaves out. */
export function proxyFor(url: URL, env: Environment = process.env): string | undefined {
  const isThisMachine = isLoopback(url) || url.hostname.endsWith(".localhost") || url.hostname === "0.0.0.0";
  const proxy = isThisMachine ? undefined : proxyIn(env, url.protocol);
  if (!proxy || isExempt(url, read(env, "no_proxy"))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** The proxy that the variables name for a protocol, as it is written and before any exemption. */
export function proxyIn(env: Environment, protocol = "https:"): string | undefined {
  return PROXIES.slice(protocol === "https:" ? 0 : 1)
    .map((name) => read(env, name))
    .find(Boolean);
}

/** An entry is `*`, or a host with or without a port. A host covers its subdomains. */
function isExempt({ hostname, port, protocol }: URL, noProxy: string): boolean {
  const host = `.${hostname}`;
  const hostAndPort = `${host}:${port || (protocol === "https:" ? 443 : 80)}`;
  return (noProxy.toLowerCase().match(/[^\s,]+/g) ?? []).some((entry) => {
    const suffix = entry.replace(/^(\*?\.)?/, ".");
    return entry === "*" || host.endsWith(suffix) || hostAndPort.endsWith(suffix);
  });
}

function read(env: Environment, name: string): string {
  return env[name] || env[name.toUpperCase()] || "";
}
