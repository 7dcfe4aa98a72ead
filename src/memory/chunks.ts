import { sliceText } from "../core/index.ts";

/** In UTF-8 bytes, which track tokens across scripts: about 250 of English, or 330 Chinese characters. */
const CHUNK_BYTES = 1000;
/** Where a text may be cut, best first: after a paragraph, a line, a sentence, a word. */
const BREAKS = [/(?<=\n\n)/u, /(?<=\n)/u, /(?<=[.!?] |[。！？；])/u, /(?<=[ ，、])/u];

/** Cuts a text into pieces that are small enough to embed and to recall, at the most natural breaks. */
export function chunksOf(text: string): string[] {
  const chunks: string[] = [];
  let chunk = "";
  let size = 0;
  for (const piece of piecesOf(text, 0)) {
    const bytes = Buffer.byteLength(piece);
    if (size + bytes > CHUNK_BYTES) {
      chunks.push(chunk);
      chunk = "";
      size = 0;
    }
    chunk += piece;
    size += bytes;
  }
  return [...chunks, chunk].map((each) => each.trim()).filter(Boolean);
}

function* piecesOf(text: string, level: number): Generator<string> {
  const boundary = BREAKS[level];
  if (Buffer.byteLength(text) <= CHUNK_BYTES) yield text;
  else if (boundary) for (const part of text.split(boundary)) yield* piecesOf(part, level + 1);
  else for (let at = 0; at < text.length; at += 100) yield sliceText(text, at, at + 100);
}
