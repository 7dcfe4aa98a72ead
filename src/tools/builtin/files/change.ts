import { randomUUID } from "node:crypto";
import { access, constants, mkdir, open, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { ToolError } from "../../../core/index.ts";
import { counted, decodedText, decoderFor } from "./text.ts";
import { entryAt, type Place, type Workspace } from "./workspace.ts";

export interface WriteRequest {
  readonly path: string;
  readonly content: string;
  readonly replace?: string;
  readonly encoding?: string;
}

const MAX_BYTES = 10_000_000;
const MAX_DIFF_EDITS = 2000;
const BOM = "\ufeff";

/** A write that is worked out but not done, so that the preview and the write cannot differ. */
export class Change {
  readonly #file: Place;
  readonly #before: string | undefined;
  readonly #after: string;
  readonly #remarks: readonly string[];

  static async plan(workspace: Workspace, request: WriteRequest, signal: AbortSignal): Promise<Change> {
    const { path, content, replace, encoding } = request;
    const file = await workspace.locate(path, "write");
    const existing = replace ? await workspace.findFile(path, signal) : await entryAt(file);
    if (existing?.isFolder || /[\\/]$/.test(path)) throw new ToolError(`${path} is a folder.`);
    if (Math.max(existing?.bytes ?? 0, Buffer.byteLength(content)) > MAX_BYTES) {
      throw new ToolError(`write_file handles files of up to ${MAX_BYTES} bytes.`);
    }
    const decoder = decoderFor(encoding, { fatal: true, ignoreBOM: true });
    const target = workspace.nameOf(file.real);
    const remarks = [
      ...(target === file.name ? [] : [`${file.name} is a link to ${target}.`]),
      ...(decoder.encoding === "utf-8" ? [] : [`It is saved as UTF-8, not ${decoder.encoding}.`]),
    ];
    if (!existing) return new Change(file, undefined, content, remarks);
    let before = "";
    for await (const piece of decodedText(file, decoder, signal)) before += piece;
    return new Change(file, before, rewritten(before, request), remarks);
  }

  private constructor(file: Place, before: string | undefined, after: string, remarks: readonly string[]) {
    this.#file = file;
    this.#before = before;
    this.#after = after;
    this.#remarks = remarks;
  }

  diff(): string {
    const { name } = this.#file;
    if (this.#before === this.#after) return [`The text of ${name} stays the same.`, ...this.#remarks].join("\n");
    const oldName = this.#before === undefined ? "/dev/null" : name;
    const [before, after] = [this.#before ?? "", this.#after];
    const options = { context: 3, maxEditLength: MAX_DIFF_EDITS, headerOptions: FILE_HEADERS_ONLY };
    // The shortest diff of two unlike texts takes quadratic time. Past the limit, all goes out and all comes in.
    const patch =
      createTwoFilesPatch(oldName, name, before, after, undefined, undefined, options) ??
      [`--- ${oldName}`, `+++ ${name}`, "@@ the whole file @@", ...marked("-", before), ...marked("+", after)].join(
        "\n",
      );
    return [...this.#remarks, patch.replaceAll("\r\n", "\n")].join("\n");
  }

  /** Written beside the file and renamed over it, so a crash or a full disk leaves the old one whole. */
  async apply(signal: AbortSignal): Promise<string> {
    const { name, real } = this.#file;
    const draft = join(dirname(real), `.${randomUUID()}.tmp`);
    try {
      if (this.#before !== undefined) await access(real, constants.W_OK);
      const mode = this.#before === undefined ? undefined : (await stat(real)).mode & 0o777;
      await mkdir(dirname(real), { recursive: true });
      const handle = await open(draft, "wx", mode);
      try {
        await handle.writeFile(this.#after);
        if (mode !== undefined) await handle.chmod(mode);
        await handle.sync();
      } finally {
        await handle.close();
      }
      signal.throwIfAborted();
      await rename(draft, real);
    } catch (cause) {
      await rm(draft, { force: true }).catch(() => {});
      signal.throwIfAborted();
      const { code = "", message } = cause as NodeJS.ErrnoException;
      const why = code === "EEXIST" || code === "ENOTDIR" ? "a part of its path is a file" : message.split(",")[0];
      throw new ToolError(`${name} was not written: ${why}.`, { cause });
    }
    const size = counted(Buffer.byteLength(this.#after), "byte");
    return [`${this.#before === undefined ? "Created" : "Wrote"} ${name} (${size}).`, ...this.#remarks].join(" ");
  }
}

function marked(sign: string, text: string): string[] {
  return text
    ? text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => sign + line)
    : [];
}

/** `read_file` shows neither the byte-order mark nor the kind of line ending, so the file keeps its own. */
function rewritten(before: string, { path, content, replace }: WriteRequest): string {
  const ending = /\r\n?|\n/.exec(before)?.[0];
  const text = ending ? content.replace(/\r?\n/g, ending) : content;
  if (!replace) return before.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
  const passage = before.includes(replace) ? replace : replace.replace(/\r?\n/g, ending ?? "\n");
  const at = before.indexOf(passage);
  if (at < 0) {
    throw new ToolError(`The passage to replace is not in ${path}.`, {
      hint: "Copy it exactly as read_file shows it.",
    });
  }
  if (before.includes(passage, at + 1)) {
    throw new ToolError(`The passage to replace is in ${path} more than once.`, {
      hint: "Include more of the text around it.",
    });
  }
  return before.slice(0, at) + text + before.slice(at + passage.length);
}
