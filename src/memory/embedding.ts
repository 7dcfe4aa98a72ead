import { type Embedder, type MemoryProgress, messageOf, sliceText } from "../core/index.ts";
import type { MemoryDatabase } from "./dialect.ts";
import { findUnembedded, type Probe, readTexts, spaceOf, storeVectors, type Unembedded } from "./vectors.ts";

const BATCH = 16;
/** Small models read no further, and some endpoints refuse more. Keywords cover the whole text. */
const EMBEDDED_CHARACTERS = 2000;
const TIMEOUT_MS = 10_000;
const TIMEOUT_A_TEXT_MS = 6000;
/** How long one search spends on memories that lack a vector, and how long a slow failure is not tried again. */
const CATCH_UP_MS = 2000;
const REST_MS = 30_000;

/** The embedder failed, as opposed to the database. */
class EmbeddingFailure extends Error {}
class Timeout extends Error {}

/** Keeps the vectors of a database in step with an embedder that may be slow, down, or not the one that made them. */
export class Embedding {
  readonly #database: MemoryDatabase;
  readonly #embedder: Embedder;
  readonly #warn: (message: string) => void;
  /** Memories that the embedder turned down while it took others. Only `reindex` offers them again. */
  readonly #refused = new Set<number>();
  readonly #catchingUp = new Map<string, Promise<unknown>>();
  #down = false;
  #restUntil = 0;

  constructor(database: MemoryDatabase, embedder: Embedder, warn: (message: string) => void) {
    this.#database = database;
    this.#embedder = embedder;
    this.#warn = warn;
  }

  /** Gives new memories their vectors. What fails here is caught up on by a later search. */
  async embedNew(userId: string, seqs: readonly number[], onProgress?: MemoryProgress): Promise<void> {
    await this.#ifUp(() => this.#embedAll(userId, seqs, onProgress));
  }

  /** The query's vector, or nothing when the embedder is down. Catches up on the user's memories for a while first. */
  async probe(userId: string, text: string): Promise<Probe | undefined> {
    const probe = await this.#ifUp(() => this.#probe(text));
    if (!probe) return undefined;
    const catchingUp =
      this.#catchingUp.get(userId) ??
      this.#ifUp(() => this.#catchUp(userId, probe.space)).finally(() => this.#catchingUp.delete(userId));
    this.#catchingUp.set(userId, catchingUp);
    await catchingUp;
    return probe;
  }

  async reindex(userId: string, onProgress?: MemoryProgress): Promise<void> {
    const { space } = await this.#probe();
    await this.#embedAll(userId, await this.#database.read(() => findUnembedded(userId, space)), onProgress);
  }

  async #catchUp(userId: string, space: number): Promise<void> {
    const missing = await this.#database.read(() => findUnembedded(userId, space));
    const seqs = missing.filter((seq) => !this.#refused.has(seq));
    const left = await this.#embedAll(userId, seqs, undefined, Date.now() + CATCH_UP_MS);
    if (left > 0)
      this.#warn(`${left} memories are found by keywords only, until later searches or a reindex embed them.`);
  }

  /** Resolves with how many were left at the deadline. */
  async #embedAll(
    userId: string,
    seqs: readonly number[],
    onProgress?: MemoryProgress,
    deadline = Number.POSITIVE_INFINITY,
  ): Promise<number> {
    // Against a deadline, batches start small: on a CPU a full one can take far longer than there is.
    let size = Number.isFinite(deadline) ? 1 : BATCH;
    for (let done = 0; done < seqs.length; size = Math.min(BATCH, size * 2)) {
      if (Date.now() > deadline) return seqs.length - done;
      const batch = seqs.slice(done, done + size);
      await this.#embedBatch(userId, await this.#database.read(() => readTexts(this.#database.dialect, batch)));
      done += batch.length;
      onProgress?.(done, seqs.length);
    }
    return 0;
  }

  async #embedBatch(userId: string, batch: readonly Unembedded[]): Promise<void> {
    const [first] = batch;
    if (!first) return;
    let vectors: Float32Array[];
    try {
      vectors = await this.#embed(
        batch.map(({ text }) => text),
        "passage",
      );
    } catch (error) {
      if ((error as Error).cause instanceof Timeout) throw error;
      // This throws if the embedder is down. If not, one text is at fault, and must not hold up the rest for ever.
      await this.#probe();
      if (batch.length > 1) for (const one of batch) await this.#embedBatch(userId, [one]);
      else {
        this.#refused.add(first.seq);
        this.#warn(`${this.#brief(error)} One memory is found by keywords only.`);
      }
      return;
    }
    const space = spaceOf(this.#embedder.id, vectors[0]?.length ?? 0);
    const embedded = batch.map(({ seq }, index) => ({ seq, vector: vectors[index] as Float32Array }));
    await this.#database.write(() => storeVectors(this.#database.dialect, userId, space, embedded));
  }

  async #probe(text = "memory"): Promise<Probe> {
    const [vector] = (await this.#embed([text], "query")) as [Float32Array];
    return { space: spaceOf(this.#embedder.id, vector.length), vector };
  }

  async #embed(texts: readonly string[], purpose: "query" | "passage"): Promise<Float32Array[]> {
    const timeoutMs = TIMEOUT_MS + TIMEOUT_A_TEXT_MS * texts.length;
    const started = Date.now();
    try {
      const shortened = texts.map((text) => sliceText(text, 0, EMBEDDED_CHARACTERS));
      const vectors = await within(timeoutMs, (signal) => this.#embedder.embed(shortened, purpose, signal));
      const isSound = (vector: Float32Array): boolean =>
        vector.length === vectors[0]?.length && vector.every(Number.isFinite) && vector.some((value) => value !== 0);
      if (vectors.length !== texts.length || !vectors.every(isSound)) throw new Error("its vectors are malformed.");
      this.#down = false;
      this.#restUntil = 0;
      return vectors;
    } catch (cause) {
      if (Date.now() - started > CATCH_UP_MS) this.#restUntil = Date.now() + REST_MS;
      throw new EmbeddingFailure(`The embedder ${this.#embedder.id} failed: ${messageOf(cause)}`, { cause });
    }
  }

  /** Warnings end up in logs, and a provider's own message may quote the text that it was sent. */
  #brief(failure: unknown): string {
    const { code, name } = Object(Object(failure).cause);
    return `The embedder ${this.#embedder.id} failed (${code ?? name}).`;
  }

  /** Warns once for each outage. */
  async #ifUp<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    if (Date.now() < this.#restUntil) return undefined;
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof EmbeddingFailure)) throw error;
      if (!this.#down)
        this.#warn(`${this.#brief(error)} Memories are searched by keywords until it is back. A reindex says why.`);
      this.#down = true;
      return undefined;
    }
  }
}

/** Gives up in time even on work that ignores its signal. */
function within<Result>(timeoutMs: number, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  let timer: NodeJS.Timeout;
  return new Promise<Result>((resolve, reject) => {
    timer = setTimeout(() => {
      controller.abort(new Timeout(`it gave no answer in ${timeoutMs / 1000} seconds.`));
      reject(controller.signal.reason);
    }, timeoutMs);
    work(controller.signal).then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}
