import { messageOf } from "../core/index.ts";
import { HttpError } from "./errors.ts";

/** No body reads as an empty object. One that is too large is refused without being read to its end. */
export async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const checkSize = (bytes: number): void => {
    if (bytes > maxBytes) throw new HttpError("too_large", `A body may have up to ${maxBytes} bytes.`);
  };
  checkSize(Number(request.headers.get("content-length")));
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling would close the connection before the refusal is sent.
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    checkSize(size);
    chunks.push(chunk);
  }
  if (size === 0) return {};
  // A page of another site can send other types without asking first.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new HttpError("unsupported_type", "Send the body with `Content-Type: application/json`.");
  }
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw new HttpError("invalid", `The body is not JSON in UTF-8: ${messageOf(error)}`);
  }
}
