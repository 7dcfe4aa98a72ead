import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from "node:crypto";
import { UsageError } from "../core/index.ts";

export const SECRETS_KEY_VARIABLE = "GLASSLOOP_SECRETS_KEY";

const SHORTEST_KEY = 16;
const ENCRYPTED = "glassloop:aes-256-gcm:";
/** Put before a plain value that happens to start like a stored form. */
const PLAIN = "glassloop:plain:";
const IV_BYTES = 12;
const TAG_BYTES = 16;

type Values = Readonly<Record<string, string>>;

let derived: { readonly from: string; readonly key: Buffer } | undefined;

function currentKey(): Buffer | undefined {
  const from = process.env[SECRETS_KEY_VARIABLE]?.trim();
  if (!from) return undefined;
  if (from.length < SHORTEST_KEY) {
    const make = "Make one with `openssl rand -base64 32`.";
    throw new UsageError(`${SECRETS_KEY_VARIABLE} must have at least ${SHORTEST_KEY} characters. ${make}`);
  }
  if (derived?.from !== from) derived = { from, key: scryptSync(from, "glassloop redacted values", 32) };
  return derived.key;
}

/** Redacted values by placeholder, as a store keeps them: encrypted, if the environment has a key. */
export function encryptSecrets(values: Values): Record<string, string> {
  const key = currentKey();
  return mapValues(values, (value, placeholder) => {
    // A placeholder that stands for itself only reserves its number.
    if (value === placeholder) return value;
    if (!key) return value.startsWith(ENCRYPTED) || value.startsWith(PLAIN) ? PLAIN + value : value;
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv("aes-256-gcm", key, iv).setAAD(Buffer.from(placeholder));
    // As JSON, which unlike UTF-8 keeps half a surrogate pair.
    const body = Buffer.concat([cipher.update(JSON.stringify(value), "utf8"), cipher.final()]);
    return ENCRYPTED + Buffer.concat([iv, cipher.getAuthTag(), body]).toString("base64");
  });
}

/** The values that a store gave. Those stored with no key are read as they are. */
export function decryptSecrets(stored: Values): Record<string, string> {
  const key = currentKey();
  return mapValues(stored, (value, placeholder) => {
    if (!value.startsWith(ENCRYPTED)) return value.startsWith(PLAIN) ? value.slice(PLAIN.length) : value;
    if (!key) throw new UsageError(`This thread's redacted values are encrypted. Set ${SECRETS_KEY_VARIABLE}.`);
    try {
      const bytes = Buffer.from(value.slice(ENCRYPTED.length), "base64");
      const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(placeholder)).setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
      const body = Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]);
      return JSON.parse(body.toString());
    } catch (cause) {
      const problem = `${SECRETS_KEY_VARIABLE} does not open this thread's redacted values.`;
      throw new UsageError(`${problem} They were stored with another key, or are damaged.`, "invalid", { cause });
    }
  });
}

function mapValues(values: Values, change: (value: string, placeholder: string) => string): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, change(value, name)]));
}
