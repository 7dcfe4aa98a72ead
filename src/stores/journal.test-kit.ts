import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { onTestFinished, vi } from "vitest";
import type { InboxMessage, JournalEvent, Store } from "../core/index.ts";

type Draft = { readonly type: string } & Record<string, unknown>;

export const started = (text: string, more: object = {}): Draft => ({
  type: "run.started",
  agent: "agent",
  input: [{ type: "text", text }],
  ...more,
});
export const note = (text: string): Draft => ({ type: "note.added", text });
export const finished = (status = "completed", more: object = {}): Draft => ({ type: "run.finished", status, ...more });
export const cancel = (runId: string): InboxMessage => ({ type: "cancel", runId });

export function stamped(threadId: string, runId: string, after: number, drafts: readonly Draft[]): JournalEvent[] {
  return drafts.map(
    (draft, index) => ({ threadId, runId, seq: after + index + 1, at: 1000, ...draft }) as JournalEvent,
  );
}

/** Claims, appends and releases. */
export async function record(
  store: Store,
  threadId: string,
  runId: string,
  ...drafts: Draft[]
): Promise<JournalEvent[]> {
  const claim = await store.claim(threadId);
  const events = stamped(threadId, runId, claim.events.at(-1)?.seq ?? 0, drafts);
  await claim.append(events);
  await claim.release();
  return events;
}

export function closing(store: Store): Store {
  onTestFinished(() => store.close());
  return store;
}

export function tempFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "glassloop-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function eventually<Result>(check: () => Result | Promise<Result>): Promise<Result> {
  return vi.waitFor(check, { timeout: 20_000, interval: 10 });
}

export interface Other {
  readonly process: ChildProcess;
  readonly exited: Promise<unknown[]>;
  nextLine(): Promise<string | undefined>;
}

/** Runs `body` in a process of its own, with both factories in scope. Bundling first spares each start a compiler. */
export function inAnotherProcess(body: string, wrapper: readonly string[] = []): Other {
  const resolveDir = fileURLToPath(new URL(".", import.meta.url));
  const contents = `import { sqliteStore } from "./sqlite/index.ts"; import { postgresStore } from "./postgres/index.ts";
    const note = (threadId, seq, text = "") => ({ type: "note.added", threadId, runId: "r", seq, at: 1, text });
    const stay = () => setTimeout(() => {}, 60_000);
    ${body}`;
  const options = { bundle: true, write: false, format: "esm", platform: "node", packages: "external" } as const;
  const source = buildSync({ ...options, stdin: { contents, resolveDir } }).outputFiles[0]?.text;
  const [command, ...args] = [...wrapper, process.execPath, "--input-type=module"];
  const child = spawn(command as string, args, { cwd: resolveDir, stdio: ["pipe", "pipe", "inherit"] });
  child.stdin.end(source);
  onTestFinished(() => void child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return { process: child, exited: once(child, "exit"), nextLine: async () => (await lines.next()).value };
}
