import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test, vi } from "vitest";
import { emptyCache, SOURCE, sendWeights, startHub, WEIGHTS } from "./hub.test-kit.ts";
import { checkHub, download } from "./hub.ts";
import { installEngine, installWeights } from "./install.ts";
import { engineFolder } from "./installed.ts";

const quiet = { onNotice() {}, onProgress() {} };
const install = (target, options = {}) => installWeights("tiny", SOURCE, target, { ...quiet, ...options });
const isWhole = (target) => readFileSync(target).equals(WEIGHTS);

function leavePartial(target, bytes) {
  mkdirSync(`${target}.unfinished`);
  writeFileSync(join(`${target}.unfinished`, "tiny.gguf.part"), bytes);
}

test("weights come from the pinned revision, through redirects, and nothing else is left behind", async () => {
  const cache = emptyCache();
  const requests = await startHub((request, response, count) =>
    count === 1 ? response.writeHead(302, { location: "/cdn" }).end() : sendWeights(request, response),
  );
  const progress = [];
  await install(join(cache, "tiny.gguf"), { onProgress: (each) => progress.push(each) });
  expect(requests.map(({ url }) => url)).toEqual(["/maker/tiny/resolve/abc/tiny.gguf", "/cdn"]);
  expect(isWhole(join(cache, "tiny.gguf"))).toBe(true);
  expect(readdirSync(cache)).toEqual(["tiny.gguf"]);
  expect(progress.filter(({ done, total }) => done === total)).toEqual([progress.at(-1)]);
});

test("a download that keeps being cut carries on from where it stopped", async () => {
  const target = join(emptyCache(), "tiny.gguf");
  const requests = await startHub((request, response) => sendWeights(request, response, 60_000));
  await install(target);
  expect(isWhole(target)).toBe(true);
  expect(requests.at(-1).headers.range).toMatch(/^bytes=1\d{5}-$/);
});

test.each([
  ["half a file", 100_000, sendWeights],
  ["a whole file", 200_000, sendWeights],
  ["half a file, from a mirror that ignores ranges", 100_000, (_request, response) => response.end(WEIGHTS)],
])("a later process finishes %s", async (_name, have, answer) => {
  const target = join(emptyCache(), "tiny.gguf");
  leavePartial(target, WEIGHTS.subarray(0, have));
  const requests = await startHub((request, response) => answer(request, response));
  await install(target);
  expect(requests.map(({ headers }) => headers.range)).toEqual([`bytes=${have}-`]);
  expect(isWhole(target)).toBe(true);
});

test("a file with the wrong checksum is never used, nor resumed", async () => {
  const target = join(emptyCache(), "tiny.gguf");
  await startHub((request, response, count) => (count === 1 ? response.end("<html>") : sendWeights(request, response)));
  await expect(install(target)).rejects.toThrow(/tiny\.gguf .* wrong checksum/);
  expect(existsSync(target)).toBe(false);
  await install(target);
  expect(isWhole(target)).toBe(true);
});

test("a hub that stays silent, before or during the body, is reported with HF_ENDPOINT", async () => {
  const target = join(emptyCache(), "tiny.gguf");
  await startHub((request, response) => request.method === "GET" && response.writeHead(200).flushHeaders());
  const silence = /silent for 0\.05 s.*HF_ENDPOINT/;
  await expect(checkHub(SOURCE, { patienceMs: 50 })).rejects.toThrow(silence);
  await expect(download(SOURCE, SOURCE.files[0], target, { patienceMs: 50, onBytes() {} })).rejects.toThrow(silence);
});

test("cancelling keeps what has come and frees the lock", async () => {
  const target = join(emptyCache(), "tiny.gguf");
  await startHub((request, response, count) =>
    count === 1 ? response.write(WEIGHTS.subarray(0, 1000)) : sendWeights(request, response),
  );
  const stop = new AbortController();
  const onProgress = () => stop.abort(new Error("enough"));
  await expect(install(target, { signal: stop.signal, onProgress })).rejects.toThrow("enough");
  expect(statSync(join(`${target}.unfinished`, "tiny.gguf.part")).size).toBe(1000);
  await install(target, { onNotice: expect.unreachable });
  expect(isWhole(target)).toBe(true);
});

test("two processes that start together fetch once", async () => {
  const target = join(emptyCache(), "tiny.gguf");
  let send: () => void;
  const requests = await startHub((request, response) => {
    send = () => sendWeights(request, response);
  });
  const script = `
    const { installWeights } = await import(${JSON.stringify(new URL("./install.ts", import.meta.url).href)});
    await installWeights("tiny", ${JSON.stringify(SOURCE)}, ${JSON.stringify(target)}, { onNotice() {}, onProgress() {} });`;
  const other = promisify(execFile)(process.execPath, ["--import=tsx", "--input-type=module", "-e", script]);
  await vi.waitUntil(() => send, { timeout: 25_000 });
  const onNotice = vi.fn(() => send());
  await Promise.all([install(target, { onNotice }), other]);
  expect(onNotice).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("Waiting"));
  expect(requests).toHaveLength(1);
  expect(isWhole(target)).toBe(true);
});

test("without npm the engine's install says so, and leaves no engine", async () => {
  vi.stubEnv("PATH", emptyCache());
  await expect(installEngine(quiet)).rejects.toThrow(/npm could not install node-llama-cpp .* on PATH/);
  expect(existsSync(engineFolder())).toBe(false);
});
