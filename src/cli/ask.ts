import { resolve } from "node:path";
import { type Decision, hostOf, isJsonObject, type JsonObject, messageOf, type Pending } from "../core/index.ts";
import { parseJson, readText } from "./read-input.ts";
import { wrap } from "./terminal/layout.ts";
import { columnsOf, note, notice, paint } from "./terminal/output.ts";
import { discardTypeahead, type Leaving, prompt } from "./terminal/prompt.ts";
import { safeJson, safeLine, safeText } from "./terminal/text.ts";
import { pendingLines, titleOf } from "./trace/pending.ts";

/** Undefined asks again. */
type Reply = Decision | Leaving | undefined;

interface Choice {
  /** Its first letter chooses it too. */
  readonly word: string;
  readonly rest?: string;
  readonly choose: () => Reply | Promise<Reply>;
}

type OnWords = (words: string) => Promise<undefined>;

const LATER: Leaving = { left: "end" };

export interface AskOptions {
  readonly full?: boolean;
  /** The run's `wakeAt`. It must go on then, with or without an answer. */
  readonly until?: number;
  /** In a chat, a line that is none of the choices is a message. `draft` is one that the person was in the middle of. */
  readonly chat?: { readonly draft: string; steer(words: string): Promise<unknown> };
}

/** Shows one request on the terminal and asks until it is settled, or the person leaves. */
export async function askPerson(pending: Pending, options: AskOptions): Promise<Decision | Leaving> {
  const { full, until, chat } = options;
  const onWords = async (words: string): Promise<undefined> => {
    if (words === "") return;
    await chat?.steer(words);
    const sent = chat ? "The model will read that at its next step. " : "";
    notice(`  ${sent}Words settle nothing: ${titleOf(pending)}.`);
  };
  if (!chat?.draft) await discardTypeahead();
  show(pending, full);
  if (chat?.draft) {
    // It was begun before the request was shown, so even a "y" is no answer to it.
    const words = await prompt(paint("cyan", "you › "), { initial: chat.draft });
    if (typeof words === "string") await onWords(words.trim());
    await discardTypeahead();
  }
  for (;;) {
    const reply = await (pending.type === "question"
      ? askAnswer(until)
      : pending.type === "input"
        ? askInput(until, chat && onWords)
        : askChoice(choicesFor(pending), until, onWords));
    if (reply) return reply;
  }
}

function show(pending: Pending, full?: boolean): undefined {
  note(pendingLines(pending, { columns: columnsOf(process.stderr), full }));
}

function choicesFor(pending: Pending): Choice[] {
  const later = { word: "later", choose: (): Reply => LATER };
  if (pending.type !== "approval") {
    const changed = pending.type === "code_changed";
    return [
      { word: "happened", rest: changed ? ": you finished it" : "", choose: () => ({ type: "happened" }) },
      { word: "retry", rest: changed ? " with the code now loaded" : " it", choose: () => ({ type: "retry" }) },
      { word: "give up", choose: askReason },
      later,
    ];
  }
  const host = hostOf(pending.address);
  const remembering = (remember: "tool" | "host", name: string): Choice => ({
    word: remember,
    rest: `: allow ${safeLine(name)} for this thread`,
    choose: () => ({ type: "approve", remember }),
  });
  return [
    { word: "yes", choose: () => ({ type: "approve" }) },
    { word: "no", choose: askReason },
    { word: "edit", choose: () => askEdit(pending.input) },
    { word: "view", rest: " all", choose: () => show(pending, true) },
    later,
    remembering("tool", pending.tool),
    ...(host ? [remembering("host", host)] : []),
  ];
}

/** There is no default: Enter alone decides nothing. */
async function askChoice(choices: readonly Choice[], until: number | undefined, onWords: OnWords): Promise<Reply> {
  const entries = choices.map(({ word, rest = "" }) => `[${word.charAt(0)}]${word.slice(1)}${rest}`);
  const lines = [entries.slice(0, 5), entries.slice(5)].filter((line) => line.length > 0);
  const menu = lines.flatMap((line) => wrap(line.join("  "), columnsOf(process.stderr) - 3));
  note(menu.map((line) => `  ${line.replace(/\[\w\]/g, (key) => paint("cyan", key))}`));
  const line = await prompt("  › ", { until });
  if (typeof line !== "string") return line;
  // A Chinese input method gives full-width letters.
  const typed = line.normalize("NFKC").trim().toLowerCase();
  const chosen = choices.find(({ word }) => typed === word || typed === word.charAt(0));
  return chosen ? chosen.choose() : onWords(line.trim());
}

async function askAnswer(until?: number): Promise<Reply> {
  const text = await prompt("  Your answer › ", { until });
  if (typeof text !== "string") return text;
  return text.trim() ? { type: "answer", text: text.trim() } : undefined;
}

async function askInput(until?: number, onWords?: OnWords): Promise<Reply> {
  note(paint("dim", "  Type it as JSON, or @FILE. [n]o refuses it, and [l]ater leaves the run waiting."));
  const line = await prompt("  › ", { until });
  if (typeof line !== "string") return line;
  const typed = line.trim();
  if (typed === "") return undefined;
  if (/^l(ater)?$/i.test(typed)) return LATER;
  if (/^no?$/i.test(typed)) return askReason();
  if (onWords && !/^([-\d"[{@]|(true|false|null)$)/.test(typed)) return onWords(typed);
  try {
    const file = /^@\s*(.+)/.exec(typed)?.[1];
    return { type: "input", data: file ? parseJson(await readText(resolve(file)), file) : parseJson(typed, "That") };
  } catch (error) {
    return void notice(`  ${messageOf(error)}`);
  }
}

async function askReason(): Promise<Reply> {
  const reason = await prompt("  Why not? The model is told (Enter skips) › ");
  if (typeof reason !== "string") return undefined;
  return reason.trim() ? { type: "deny", reason: reason.trim() } : { type: "deny" };
}

async function askEdit(input: JsonObject): Promise<Reply> {
  note(paint("dim", "  Edit the arguments. Enter runs the call with them, and Ctrl-C goes back."));
  for (let initial = safeJson(input); ; ) {
    const edited = await prompt("  › ", { initial });
    if (typeof edited !== "string") return undefined;
    try {
      const value = parseJson(edited, "That");
      if (isJsonObject(value)) return { type: "approve", input: value };
      notice("  The arguments must be a JSON object.");
    } catch (error) {
      notice(`  ${messageOf(error)}`);
    }
    initial = safeText(edited).replaceAll("\n", " ");
  }
}
