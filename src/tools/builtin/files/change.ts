import { randomUUID } from "node:crypto";
import { type BigIntStats, renameSync, statSync } from "node:fs";
import { access, constants, mkdir, open, readFile, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type CallContext, counted, type JsonObject, ToolError } from "../../../core/index.ts";
import type { Destination } from "../../../safety/index.ts";
import { previewOf } from "./preview.ts";
import { type EditRequest, rewritten, type WriteRequest } from "./rewrite.ts";
import { hasChanged, noteSeen, type Viewer, versionOf } from "./seen.ts";
import { decodedText, decoderFor, flagInput, MAX_BYTES } from "./text.ts";
import { entryAt, type Place, type Workspace } from "./workspace.ts";

interface OldFile {
  readonly text: string;
  /** From just before the text was read. */
  readonly info: BigIntStats;
  /** It holds a change that the thread has not seen. */
  readonly isNewer: boolean;
}

interface NewFile {
  readonly text: string;
  readonly bytes: Buffer;
}

export type ChangeRequest = WriteRequest | EditRequest;
type Planning = Pick<CallContext, "signal" | "findHidden"> & Viewer;

/** No file has it, so the thread's copy stays outdated until it reads the file again. */
const OUTDATED = "outdated";

/** A write that is worked out but not done, so that the preview and the write cannot differ. */
export class Change {
  readonly #file: Place;
  readonly #before: OldFile | undefined;
  readonly #after: NewFile;
  readonly #remarks: readonly string[];

  static async plan(workspace: Workspace, request: ChangeRequest, context: Planning): Promise<Change> {
    const { path, encoding } = request;
    const { signal, findHidden = () => [] } = context;
    const whole = "content" in request && !request.replace ? request.content : undefined;
    const file = await workspace.locate(path, "write");
    const existing = whole === undefined ? await workspace.findFile(path, signal) : await entryAt(file);
    if (existing?.isFolder || /[\\/]$/.test(path)) throw new ToolError(`${path} is a folder.`);
    checkSize(existing?.bytes ?? 0);
    const decoder = decoderFor(encoding, { fatal: true, ignoreBOM: true });
    const [isForeign, isEdit] = [decoder.encoding !== "utf-8", "edits" in request];
    const target = workspace.nameOf(file.real);
    const remarks = [
      ...(target === file.name ? [] : [`${file.name} is a link to ${target}.`]),
      ...(isForeign && !isEdit ? [`It is saved as UTF-8, not ${decoder.encoding}.`] : []),
    ];
    let before: OldFile | undefined;
    if (existing) {
      const info = await stat(file.real, { bigint: true });
      let text = "";
      for await (const piece of decodedText(file, decoder, signal)) text += piece;
      before = { text, info, isNewer: await hasChanged(context, workspace, existing, Number(info.mtimeMs)) };
    }
    const { text, remark } = rewritten(before?.text ?? "", request, findHidden);
    if (whole !== undefined && before?.isNewer && text !== before.text) {
      throw new ToolError(`${file.name} was not written: it has changed since you last read or wrote it.`, {
        hint: "Read it again with read_file, and keep those changes in what you write.",
      });
    }
    const bytes =
      isForeign && isEdit
        ? await (await import("./encode.ts")).encoded(file, before?.text ?? "", text, decoder.encoding)
        : Buffer.from(text);
    checkSize(bytes.length);
    return new Change(file, before, { text, bytes }, remark ? [...remarks, remark] : remarks);
  }

  private constructor(file: Place, before: OldFile | undefined, after: NewFile, remarks: readonly string[]) {
    this.#file = file;
    this.#before = before;
    this.#after = after;
    this.#remarks = remarks;
  }

  async preview(): Promise<string> {
    return [...this.#remarks, await previewOf(this.#file.name, this.#before?.text, this.#after.text)].join("\n");
  }

  /** Written beside the file and renamed over it, so a crash or a full disk leaves the old one whole. */
  async apply(context: Planning): Promise<string> {
    const { signal } = context;
    const { name, real } = this.#file;
    const draft = join(dirname(real), `.${randomUUID()}.tmp`);
    try {
      if (this.#before !== undefined) await access(real, constants.W_OK);
      const mode = this.#before && Number(this.#before.info.mode) & 0o777;
      await mkdir(dirname(real), { recursive: true });
      const handle = await open(draft, "wx", mode);
      try {
        await handle.writeFile(this.#after.bytes);
        // Only root may give a file away, and would otherwise take every file that it edits.
        if (this.#before)
          await handle.chown(Number(this.#before.info.uid), Number(this.#before.info.gid)).catch(() => {});
        if (mode !== undefined) await handle.chmod(mode);
        await handle.sync();
      } finally {
        await handle.close();
      }
      signal.throwIfAborted();
      // With no await between the check and the rename, two writes in this process cannot both pass.
      const now = statSync(real, { bigint: true, throwIfNoEntry: false });
      if (stampOf(now) !== stampOf(this.#before?.info)) throw new Error("it changed meanwhile. Read it again");
      renameSync(draft, real);
    } catch (cause) {
      await rm(draft, { force: true }).catch(() => {});
      signal.throwIfAborted();
      const { code = "", message } = cause as NodeJS.ErrnoException;
      const why = code === "EEXIST" || code === "ENOTDIR" ? "a part of its path is a file" : message.split(",")[0];
      throw new ToolError(`${name} was not written: ${why}.`, { cause });
    }
    // An edit keeps a change that the thread has not seen, which a later write of the whole file would still lose.
    noteSeen(context, this.#file, this.#before?.isNewer ? OUTDATED : versionOf(this.#after.bytes));
    await syncFolder(dirname(real));
    const size = counted(this.#after.bytes.length, "byte");
    return [`${this.#before === undefined ? "Created" : "Wrote"} ${name} (${size}).`, ...this.#remarks].join(" ");
  }
}

/** The file that a write would replace. The arguments have not been validated yet. */
export async function destinationOf(
  workspace: Workspace,
  { path, encoding, verbatim }: JsonObject,
): Promise<Destination> {
  const read = async (): Promise<string> => {
    const file = await entryAt(await workspace.locate(String(path), "write"));
    if (!file || file.bytes > MAX_BYTES) return "";
    return decoderFor(encoding ? String(encoding) : undefined).decode(await readFile(file.real));
  };
  return { text: await read().catch(() => ""), verbatim: flagInput.safeParse(verbatim).data === true };
}

function checkSize(bytes: number): void {
  if (bytes > MAX_BYTES) throw new ToolError(`The file tools write files of up to ${MAX_BYTES / 1e6} MB.`);
}

/** Or a power cut could undo a rename that the journal says was done. Some systems cannot sync a folder. */
async function syncFolder(path: string): Promise<void> {
  await open(path)
    .then((folder) => folder.sync().finally(() => folder.close()))
    .catch(() => {});
}

function stampOf(info: BigIntStats | undefined): string {
  return info ? `${info.ino} ${info.size} ${info.mtimeNs}` : "absent";
}
