import type { Part } from "../core/index.ts";
import { HttpError } from "./errors.ts";
import type { Task } from "./schemas.ts";

/** A caller's input as an agent takes it, which is text and images. */
export function readableInput(input: Task["input"]): string | Part[] {
  if (typeof input === "string") return input;
  return input.map((part) => {
    if (part.type !== "file") return part;
    const advice = "Send it as UTF-8 text, or as a PNG, JPEG, GIF or WebP image.";
    throw new HttpError("unsupported_type", `${part.name} (${part.mediaType}) cannot be read. ${advice}`);
  });
}
