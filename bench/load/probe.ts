import { once } from "node:events";
import { Worker } from "node:worker_threads";

/** It asks on a fixed beat, and not after each answer, so that a long stall counts for all the beats that it spans. */
const PROBE = `
const { parentPort, workerData: url } = require("node:worker_threads");
const { get } = require("node:http");
const asked = [];
const ask = () => new Promise((resolve) => {
  const sentAt = performance.now();
  const end = (ok) => resolve(ok ? performance.now() - sentAt : Infinity);
  get(url, (response) => end(response.resume().statusCode === 200)).on("error", () => end(false));
});
const beat = setInterval(() => asked.push(ask()), 100);
parentPort.on("message", async (last) => {
  if (last) clearInterval(beat);
  parentPort.postMessage(await Promise.all(asked.splice(0)));
});`;

/** Times a URL from a thread of its own, so that the benchmark's own work is not counted. */
export function probe(url: string): { take(last?: boolean): Promise<number[]> } {
  const worker = new Worker(PROBE, { eval: true, workerData: url, execArgv: [] });
  return {
    async take(last = false): Promise<number[]> {
      worker.postMessage(last);
      return (await once(worker, "message"))[0];
    },
  };
}
