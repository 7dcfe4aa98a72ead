import { UsageError } from "../../core/index.ts";

/** `pg` takes any scheme, but one of these is surely a mistake. */
const ANOTHER_SERVICE = /^(?:https?|file|sqlite3?|mysql|mariadb|mongodb|rediss?|jdbc)\b/iu;
const EXAMPLE = "postgres://USER:PASSWORD@HOST:5432/DATABASE";

/**
 * Where a URL points, without its user or password. Throws for one that `pg` would refuse, which takes more than
 * `URL` does: a socket's folder and a database after a space, or a user with no host.
 */
export function placeOf(url: string): string {
  if (typeof url === "string" && url.startsWith("/")) return url;
  const spellings = typeof url === "string" ? [url, url.replaceAll(" ", "%20"), url.replace("@/", "@localhost/")] : [];
  const valid = spellings.find((each) => URL.canParse(each));
  // The URL stays out of the message, since it may hold a password.
  if (!valid || ANOTHER_SERVICE.test(url) || !/^[\w+.-]+:\//u.test(url)) {
    throw new UsageError(`A Postgres URL looks like ${EXAMPLE}, percent-encoded.`);
  }
  const { host, pathname, searchParams } = new URL(valid);
  // A password with a slash in it is read as the start of the path.
  return `${searchParams.get("host") ?? host}${pathname}`.replace(/^.*@/su, "");
}
