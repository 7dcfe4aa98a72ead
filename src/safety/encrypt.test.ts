import { afterEach, expect, test, vi } from "vitest";
import { createRedactor, decryptSecrets, encryptSecrets } from "./index.ts";

const KEY = "a key of some thirty characters";
const VALUES = { "[REDACTED_PIN_1]": "密码 \ud83d\u0000", "[REDACTED_PIN_2]": "glassloop:aes-256-gcm:x" };
const useKey = (key) => vi.stubEnv("GLASSLOOP_SECRETS_KEY", key);
afterEach(() => vi.unstubAllEnvs());

test("values come back whole, whether they were stored with a key or before there was one", () => {
  useKey("");
  const plain = encryptSecrets(VALUES);
  expect(decryptSecrets(plain)).toEqual(VALUES);
  useKey(KEY);
  const encrypted = encryptSecrets(VALUES);
  expect(JSON.stringify(encrypted)).not.toContain("密码");
  expect([decryptSecrets(plain), decryptSecrets(encrypted)]).toEqual([VALUES, VALUES]);
});

test("a value does not open under another placeholder, another key or none", () => {
  useKey(KEY);
  const encrypted = encryptSecrets(VALUES);
  expect(() => decryptSecrets({ "[REDACTED_PIN_2]": encrypted["[REDACTED_PIN_1]"] })).toThrow("are damaged");
  useKey(`${KEY}!`);
  expect(() => decryptSecrets(encrypted)).toThrow("GLASSLOOP_SECRETS_KEY does not open");
  useKey("");
  expect(() => decryptSecrets(encrypted)).toThrow("Set GLASSLOOP_SECRETS_KEY");
});

test("a short key is refused, and the key itself is scrubbed like a provider's", () => {
  useKey("short");
  expect(() => encryptSecrets(VALUES)).toThrow("at least 16 characters");
  useKey(KEY);
  expect(createRedactor(false, []).scrub(`K=${KEY}`)).toBe("K=[REDACTED_PROVIDER_KEY]");
});
