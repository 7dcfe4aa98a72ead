/** How each format's first bytes read in base64. */
const SIGNATURES = Object.entries({
  "image/png": "iVBORw0KGg",
  "image/jpeg": "/9j/",
  "image/gif": "R0lGOD",
  "image/webp": "UklGR",
});

export interface InlineImage {
  readonly mediaType: string;
  readonly data: string;
}

/** The image in a `data:` URL. Its bytes say what it is: names often lie, and providers refuse the mismatch. */
export function inlineImage(url: string): InlineImage | undefined {
  const [header, stated = ""] = /^data:([^;,]*)[^,]*;base64,/.exec(url) ?? [];
  if (!header) return undefined;
  const data = url.slice(header.length);
  return { mediaType: SIGNATURES.find(([, start]) => data.startsWith(start))?.[0] ?? stated, data };
}

export function imageUrl(url: string): string {
  const image = inlineImage(url);
  return image ? `data:${image.mediaType};base64,${image.data}` : url;
}
