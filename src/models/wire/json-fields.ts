import { isJsonObject, type Json, type JsonObject } from "../../core/index.ts";

// Readers for JSON from a server, in which any level may be missing or of another type.

const NOTHING: JsonObject = Object.freeze({});

export function objectIn(value: unknown): JsonObject {
  return isJsonObject(value) ? value : NOTHING;
}

export function listIn(value: unknown): readonly Json[] {
  return Array.isArray(value) ? value : [];
}

export function textIn(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function countIn(value: unknown): number | undefined {
  return Number.isSafeInteger(value) && (value as number) >= 0 ? (value as number) : undefined;
}

export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
