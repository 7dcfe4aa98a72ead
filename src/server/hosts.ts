import ipaddr from "ipaddr.js";
import { UsageError } from "../core/index.ts";
import { HttpError } from "./errors.ts";
import type { HandlerOptions } from "./options.ts";

/** Of a name, an address, or an IPv6 address in brackets. No name is looked up. */
export function isLoopback(host: string): boolean {
  const bare = host.replace(/^\[(.*)\]$/, "$1");
  return bare.toLowerCase() === "localhost" || (ipaddr.isValid(bare) && ipaddr.process(bare).range() === "loopback");
}

/** What proxies add to the requests that they pass on. */
const PROXY_HEADER = /^(forwarded|via|x-forwarded-.*|x-real-ip|(cf-connecting|true-client|x-client)-ip)$/;

/** As browsers write them. A desktop or mobile app's pages have a scheme of their own, as in app://notes.example. */
export function originsOf({ origins = [] }: HandlerOptions): string[] {
  return origins.map((origin) => {
    const url = origin.includes("*") ? null : URL.parse(origin);
    if (url?.host) return `${url.protocol}//${url.host.toLowerCase()}`;
    throw new UsageError(`An origin looks like https://app.example.com, not ${origin}.`);
  });
}

/**
 * Keeps out other sites' pages, which can reach loopback directly or by pointing a name of their own at it; and,
 * while `auth` is unset, whoever is not known to be on this machine.
 */
export function sourceGuard(options: HandlerOptions): (request: Request, peer: string | undefined) => void {
  const { auth, hosts = [] } = options;
  const origins = originsOf(options);
  const names = hosts.map((host) => {
    const name = /^[^/*@?#]+$/.test(host) && URL.parse(`http://${host}`)?.hostname;
    if (name) return name;
    throw new UsageError(`A host looks like agent.example.com, not ${host}.`);
  });
  return (request, peer) => {
    const doubt = auth === undefined && whyNotLocal(request, peer);
    if (doubt) {
      const advice = "Set `auth`, or `auth: false` (--no-auth) to make every caller an operator.";
      throw new HttpError(
        "forbidden",
        `Without auth this server answers its own machine alone, and ${doubt}. ${advice}`,
      );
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

function whyNotLocal({ headers }: Request, peer: string | undefined): string | undefined {
  if (peer === undefined) return "it cannot see where this request came from";
  if (!isLoopback(peer)) return "this request came from another";
  const header = [...headers.keys()].find((name) => PROXY_HEADER.test(name));
  return header && `this request came through a proxy (${header})`;
}
