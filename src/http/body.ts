import { pipeline } from "node:stream";
import type { HttpResponse } from "./types.ts";

export interface LimitedBytes {
  readonly bytes: Buffer;
  /** There was more. */
  readonly cut: boolean;
}

/** The `accept-encoding` that `readBody` can decompress. */
export const ACCEPT_ENCODING = "gzip, br";

/** Stops reading at the limit, so a source without an end is safe. */
export async function readAtMost(
  source: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  maxBytes: number,
): Promise<LimitedBytes> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, maxBytes)), cut: size > maxBytes };
}

/** The limit counts bytes after decompression. */
export function readBody({ headers, body }: HttpResponse, maxBytes: number): Promise<LimitedBytes> {
  const encoding = String(headers["content-encoding"]).toLowerCase();
  if (!["gzip", "x-gzip", "deflate", "br"].includes(encoding)) return readAtMost(body, maxBytes);
  const { createBrotliDecompress, createUnzip, constants } = process.getBuiltinModule("node:zlib");
  // As browsers do, accept a stream that lacks its trailer or is empty.
  const decompress =
    encoding === "br"
      ? createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })
      : createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
  // A failure reaches the reader through `decompress`.
  pipeline(body, decompress, () => {});
  return readAtMost(decompress, maxBytes);
}
