import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { UsageError } from "../../core/index.ts";
import { chatEntry, embedderEntry, weightsFile } from "./catalog.ts";
import { emptyCache, startHub } from "./hub.test-kit.ts";
import { localEmbedder, localModel } from "./index.ts";
import { engineFolder } from "./installed.ts";
import { localStatus, prepareLocalEmbedder, prepareLocalModel } from "./setup.ts";

function touch(path) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, "");
}

function cacheWithFallbacks() {
  emptyCache();
  touch(join(engineFolder(), "node_modules/node-llama-cpp/dist/index.js"));
  touch(weightsFile(chatEntry("local/granite-4.0-350m")));
  touch(weightsFile(embedderEntry("all-MiniLM-L6-v2")));
}

const hubAnswering = (status) => startHub((_request, response) => response.writeHead(status).end());
const optionsWith = (allowFallback) => ({ allowFallback, onNotice: vi.fn(), onProgress() {} });

describe("preparing", () => {
  test("a refused default falls back aloud, and is asked for again next time", async () => {
    cacheWithFallbacks();
    const requests = await hubAnswering(403);
    const options = optionsWith(true);
    expect(await prepareLocalModel("local", options)).toBe("local/granite-4.0-350m");
    expect(await prepareLocalModel("local", options)).toBe("local/granite-4.0-350m");
    expect(await prepareLocalEmbedder(undefined, options)).toBe("all-MiniLM-L6-v2");
    expect(options.onNotice.mock.calls[0][0]).toMatch(/refused qwen3-.*403.*granite-4.0-350m/);
    expect(requests).toHaveLength(3);
  });

  test.each([
    ["a server", "local", false, 403],
    ["a model asked for by name", "local/qwen3-4b", true, 403],
    ["a hub that is down", "local", true, 503],
  ])("there is no fallback for %s", async (_name, spec, allowFallback, status) => {
    cacheWithFallbacks();
    await hubAnswering(status);
    await expect(prepareLocalModel(spec, optionsWith(allowFallback))).rejects.toThrow(
      new RegExp(`${status}.*HF_ENDPOINT`),
    );
  });

  test("when the hub is down, a model that is already here is named", async () => {
    cacheWithFallbacks();
    await hubAnswering(503);
    await expect(prepareLocalModel("local", optionsWith(true))).rejects.toThrow("--model local/granite-4.0-350m");
  });

  test("nothing is installed for a model that cannot be had", async () => {
    const cache = emptyCache();
    await hubAnswering(403);
    await expect(prepareLocalModel("local", optionsWith(true))).rejects.toThrow("refused");
    await expect(prepareLocalModel("missing.gguf", optionsWith(true))).rejects.toThrow(
      /no model file at .*missing\.gguf/,
    );
    expect(readdirSync(cache)).toEqual([]);
  });

  test("a model that is here needs no network and no words", async () => {
    cacheWithFallbacks();
    const requests = await hubAnswering(500);
    const options = optionsWith(true);
    expect(await prepareLocalModel("local/granite-4.0-350m", options)).toBe("local/granite-4.0-350m");
    expect([...requests, ...options.onNotice.mock.calls]).toEqual([]);
    expect(localStatus().models.flatMap(({ name, file }) => (file ? name : []))).toEqual([
      "granite-4.0-350m",
      "all-MiniLM-L6-v2",
    ]);
  });

  test("an HF_ENDPOINT that is no address is refused by name", async () => {
    emptyCache();
    vi.stubEnv("HF_ENDPOINT", "mirror");
    await expect(prepareLocalModel("local", optionsWith(true))).rejects.toThrow("HF_ENDPOINT must be");
  });
});

describe("the library", () => {
  const ask = (model) =>
    model.stream({ instructions: "", messages: [], tools: [] }, { signal: new AbortController().signal, onDelta() {} });

  test("it never fetches: it says what to run", async () => {
    const cache = emptyCache();
    const requests = await hubAnswering(200);
    await expect(ask(localModel("local/qwen3-4b"))).rejects.toThrow("glassloop pull qwen3-4b");
    await expect(localEmbedder("e5-small-v2").embed(["a"], "query")).rejects.toThrow("glassloop pull e5-small-v2");
    expect([...requests, ...readdirSync(cache)]).toEqual([]);
    touch(join(cache, "own.gguf"));
    await expect(ask(localModel(join(cache, "own.gguf")))).rejects.toThrow("npm install node-llama-cpp@");
  });

  test("an unknown name is answered with the known ones", () => {
    expect(() => localModel("local/qwen")).toThrow(/local\/qwen3-4b, local\/qwen3-1\.7b/);
    expect(() => localEmbedder("bert")).toThrow(/e5-small-v2/);
  });

  test.each([{ threads: 0 }, { contextWindow: 1.5 }, { thinking: -1 }, { temperature: Number.NaN }])(
    "%o is refused",
    (settings) => {
      expect(() => localModel("local", settings)).toThrow(UsageError);
    },
  );

  test("a user's own file is known by its path, so that its thread can find it again", () => {
    expect([localModel("/models/mine.gguf").address, localModel("local").address]).toEqual([
      "/models/mine.gguf",
      undefined,
    ]);
  });
});
