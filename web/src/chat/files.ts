import { decodeFile, type Part } from "../core.ts";

/** A part of a message. The server turns a `file` into text, or refuses it. */
export type SentPart =
  Part | { readonly type: "file"; readonly name: string; readonly mediaType: string; readonly data: string };

/** What browsers and providers both take, and what can hold no script. */
export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export function dataUrlOf(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = (): void => resolve(String(reader.result));
    reader.onerror = (): void => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** A file is not the user's own words, so it is untrusted. */
export async function partOf(file: File): Promise<SentPart> {
  const { name, type } = file;
  const mark = { untrusted: true, source: name };
  if (IMAGE_TYPES.includes(type)) return { type: "image", url: await dataUrlOf(file), ...mark };
  const text = await textIn(file);
  if (text !== undefined) return { type: "text", text, ...mark };
  const url = await dataUrlOf(file);
  return {
    type: "file",
    name,
    mediaType: type || "application/octet-stream",
    data: url.slice(url.lastIndexOf(",") + 1),
  };
}

async function textIn(file: File): Promise<string | undefined> {
  // A PDF may be all ASCII, and is still no text to read.
  if (file.type === "application/pdf") return undefined;
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return decodeFile(file.name, bytes);
  } catch {
    return undefined;
  }
}

export function nameOf(part: SentPart): string {
  return part.type === "file" ? part.name : (part.source ?? "");
}
