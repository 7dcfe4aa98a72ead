import ipaddr from "ipaddr.js";
import { UsageError } from "../core/index.ts";
import { HttpError } from "./errors.ts";
import type { HandlerOptions } from "./options.ts";

/** Of a name, an address, or an IPv6 address in brackets. No name is looked up. */
export function isLoopback(host: string): boolean {
  const bare = host.replace(/^\[(.*)\]$/, "$1");
  return bare.toLowerCase() === "localhost" || (ipaddr.isValid(bare) && ipaddr.process(bare).range() === "loopback");
}

/** As browsers write them. */
export function originsOf({ origins = [] }: HandlerOptions): string[] {
  return origins.map((origin) => {
    if (/^https?:\/\/[^*]+$/.test(origin) && URL.canParse(origin)) return new URL(origin).origin;
    throw new UsageError(`An origin looks like https://app.example.com, not ${origin}.`);
  });
}

/** Keeps out other sites' pages, which can reach loopback directly or by pointing a name of their own at it. */
export function sourceGuard(options: HandlerOptions): (request: Request, peer: string | undefined) => void {
  const { auth, hosts = [] } = options;
  const origins = originsOf(options);
  const names = hosts.map((host) => {
    const name = /^[^/*@?#]+$/.test(host) && URL.parse(`http://${host}`)?.hostname;
    if (name) return name;
    throw new UsageError(`A host looks like agent.example.com, not ${host}.`);
  });
  return (request, peer) => {
    if (!auth && peer !== undefined && !isLoopback(peer)) {
      throw new HttpError("forbidden", "Without auth this server answers its own machine alone.");
    }
    const { host, hostname } = new URL(request.url);
    if ((!auth || names.length > 0) && !isLoopback(hostname) && !names.includes(hostname)) {
      throw new HttpError("forbidden", `The host ${hostname} is not one of this server's. Add it to \`hosts\`.`);
    }
    const origin = request.headers.get("origin");
    if (origin !== null && URL.parse(origin)?.host !== host && !origins.includes(origin)) {
      throw new HttpError("forbidden", `Pages from ${origin} may not call this server. Add it to \`origins\`.`);
    }
  };
}
