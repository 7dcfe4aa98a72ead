import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { allCalls, type CallContext, type JsonObject, toArray } from "../../../core/index.ts";
import { MAX_BYTES } from "./text.ts";
import type { Entry, Place, Workspace } from "./workspace.ts";

export type Viewer = Partial<Pick<CallContext, "userId" | "threadId" | "runtime">>;

const MOST_KEPT = 10_000;
const SEEING_TOOLS = ["read_file", "edit_file", "write_file"];

/** By thread and file, oldest first. It is the module's, since a thread's tools may be made afresh for each run. */
const versions = new Map<string, string>();

export function versionOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("base64");
}

/** Undefined for a file that is too large to be written, or cannot be read. */
export async function versionOnDisk({ real, bytes }: Entry): Promise<string | undefined> {
  return bytes > MAX_BYTES ? undefined : readFile(real).then(versionOf, () => undefined);
}

export function noteSeen(viewer: Viewer, file: Place, version: string | undefined): void {
  const key = keyOf(viewer, file);
  versions.delete(key);
  if (viewer.threadId === undefined || version === undefined) return;
  versions.set(key, version);
  if (versions.size > MOST_KEPT) versions.delete(versions.keys().next().value as string);
}

/** Whether a file has changed since the thread last read or wrote it. One that it never did has not. */
export async function hasChanged(
  viewer: Viewer,
  workspace: Workspace,
  file: Entry,
  modifiedAt: number,
): Promise<boolean> {
  const seen = versions.get(keyOf(viewer, file));
  if (seen !== undefined) return seen !== (await versionOnDisk(file));
  return modifiedAt > ((await seenBy(viewer, workspace, file)) ?? Infinity);
}

/** For a thread that came from another process: a time by which, says its journal, it had last seen the file. */
async function seenBy({ runtime }: Viewer, workspace: Workspace, file: Place): Promise<number | undefined> {
  if (!runtime) return undefined;
  const sees = (tool: string, { path }: JsonObject): boolean =>
    SEEING_TOOLS.includes(tool) && typeof path === "string" && workspace.nameOf(workspace.resolve(path)) === file.name;
  const wasSeen = toArray(runtime.thread.history).some(
    (message) => message.role === "tool" && message.ok && sees(message.call.tool, message.call.input),
  );
  if (!wasSeen) return undefined;
  const { steps, beforeRun } = await runtime.transcript();
  const last = [...steps, runtime.thread.run.step]
    .flatMap((step) => allCalls(step?.calls ?? []))
    .findLast(({ tool, input, result }) => result?.observation.ok && sees(tool, input));
  return last?.finishedAt ?? beforeRun?.run?.updatedAt;
}

function keyOf({ userId, threadId, runtime }: Viewer, { real }: Place): string {
  // Threads in different stores may share an id, but not a fence.
  return JSON.stringify([userId, threadId, runtime?.thread.fence, real]);
}
