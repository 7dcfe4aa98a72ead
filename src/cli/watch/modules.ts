import { createRequire, register } from "node:module";
import { fileURLToPath } from "node:url";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { isProjectFile, OWN_CODE } from "../agent-file.ts";

/** Node never forgets an ES module, so each generation imports the project's under addresses of its own. */
const HOOKS = `
let shared;
export const initialize = (data) => { shared = data; };
export async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  const url = new URL(found.url);
  if (url.protocol !== "file:" || url.pathname.includes("/node_modules/") || url.href.startsWith(shared.own)) return found;
  shared.port.postMessage(found.url);
  url.searchParams.set("reload", Atomics.load(shared.generation, 0));
  return { ...found, url: url.href };
}`;

/** The project's own modules that this process has loaded. Installed packages are loaded once and stay. */
export class ProjectModules {
  readonly #generation = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  readonly #channel = new MessageChannel();
  /** Holds CommonJS, JSON and compiled TypeScript. */
  readonly #cache = createRequire(import.meta.url).cache;
  readonly #files = new Set<string>();

  constructor() {
    const port = this.#channel.port2;
    const data = { port, generation: this.#generation, own: OWN_CODE };
    register(`data:text/javascript,${encodeURIComponent(HOOKS)}`, { data, transferList: [port] });
  }

  /** Every one so far. A load that failed never reached some that still matter. */
  files(): ReadonlySet<string> {
    const { port1 } = this.#channel;
    for (let told = receiveMessageOnPort(port1); told; told = receiveMessageOnPort(port1)) {
      this.#files.add(fileURLToPath(told.message));
    }
    // A native add-on cannot be loaded twice.
    for (const path of Object.keys(this.#cache))
      if (isProjectFile(path) && !path.endsWith(".node")) this.#files.add(path);
    return this.#files;
  }

  /** Makes the next import of each of them read its file again. */
  forget(): void {
    for (const path of this.files()) delete this.#cache[path];
    Atomics.add(this.#generation, 0, 1);
  }
}
