import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import type { HubSource } from "./catalog.ts";

export const WEIGHTS = Buffer.from(Array.from({ length: 200_000 }, (_, index) => index % 251));

export const SOURCE: HubSource = {
  repository: "maker/tiny",
  revision: "abc",
  megabytes: 0.2,
  files: [{ name: "tiny.gguf", sha256: createHash("sha256").update(WEIGHTS).digest("hex") }],
};

/** An empty cache folder for the length of a test. */
export function emptyCache(): string {
  const folder = mkdtempSync(join(tmpdir(), "glassloop-cache-"));
  vi.stubEnv("GLASSLOOP_CACHE", folder);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true, force: true });
  });
  return folder;
}

/** A hub on loopback, named by HF_ENDPOINT for the length of a test. Gives the requests that it has had. */
export async function startHub(
  answer: (request: IncomingMessage, response: ServerResponse, count: number) => void,
): Promise<IncomingMessage[]> {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => answer(request, response, requests.push(request)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  vi.stubEnv("HF_ENDPOINT", `http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  vi.stubEnv("no_proxy", "127.0.0.1");
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  return requests;
}

/** Sends the weights from where the request asks, and drops the connection after `most` bytes. */
export function sendWeights(request: IncomingMessage, response: ServerResponse, most = Infinity): void {
  const start = Number(/\d+/.exec(request.headers.range ?? "")?.[0] ?? 0);
  const rest = WEIGHTS.subarray(start);
  if (rest.length === 0) return void response.writeHead(416).end();
  response.writeHead(start > 0 ? 206 : 200, { "content-length": rest.length });
  if (rest.length <= most) response.end(rest);
  else response.write(rest.subarray(0, most), () => setTimeout(() => response.socket?.end(), 50));
}
