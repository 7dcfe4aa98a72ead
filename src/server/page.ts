import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Context } from "hono";
import { getMimeType } from "hono/utils/mime";
import { HttpError } from "./errors.ts";

export const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "connect-src 'self'",
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'self'",
  "frame-ancestors 'none'",
].join("; ");

/** No segment starts with a dot, so no path leaves the folder. */
const FILE = /^(\/[\w-][\w.-]*)+$/;

async function read(file: string, folder: string | undefined): Promise<Buffer<ArrayBuffer> | undefined> {
  if (folder !== undefined) return readFile(join(folder, file)).catch(() => undefined);
  const base64 = (await import("./page.embed.ts")).builtPage()[file];
  return base64 === undefined ? undefined : Buffer.from(base64, "base64");
}

/** One of the page's files. The page uses relative URLs, so it works under any prefix that ends in a slash. */
export async function pageFile(http: Context, folder: string | undefined, path: string): Promise<Response> {
  if (path === "") return http.redirect(`./${http.req.path.split("/").at(-1)}/`, 308);
  const file = path === "/" ? "/index.html" : path;
  const bytes = FILE.test(file) ? await read(file, folder) : undefined;
  if (!bytes && path === "/") throw new HttpError("not_found", "The page is not built. Run `npm run build`.");
  if (!bytes) return http.notFound();
  return http.body(bytes, 200, {
    "content-type": getMimeType(file) ?? "application/octet-stream",
    // The names of assets hold a hash of their contents.
    "cache-control": file.startsWith("/assets/") ? "public, max-age=31536000, immutable" : "no-cache",
  });
}
