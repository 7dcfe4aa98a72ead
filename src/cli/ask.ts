import { type Decision, hostOf, isJsonObject, type JsonObject, messageOf, type Pending } from "../core/index.ts";
import { wrap } from "./terminal/layout.ts";
import { columnsOf, note, notice, paint } from "./terminal/output.ts";
import { discardTypeahead, type Leaving, prompt } from "./terminal/prompt.ts";
import { safeJson, safeLine, safeText } from "./terminal/text.ts";
import { pendingLines } from "./trace/pending.ts";

/** Undefined asks again. */
type Reply = Decision | Leaving | undefined;

interface Choice {
  /** Its first letter chooses it too. */
  readonly word: string;
  readonly rest?: string;
  readonly choose: () => Reply | Promise<Reply>;
}

const LATER: Leaving = { left: "end" };

/** Shows one request on the terminal and asks until it is settled, or the person leaves. */
export async function askPerson(pending: Pending, full?: boolean): Promise<Decision | Leaving> {
  await discardTypeahead();
  show(pending, full);
  for (;;) {
    const reply = await (pending.type === "question" ? askAnswer() : askChoice(choicesFor(pending)));
    if (reply) return reply;
  }
}

function show(pending: Pending, full?: boolean): undefined {
  note(pendingLines(pending, { columns: columnsOf(process.stderr), full }));
}

function choicesFor(pending: Pending): Choice[] {
  const later = { word: "later", choose: (): Reply => LATER };
  if (pending.type !== "approval") {
    return [
      { word: "happened", choose: () => ({ type: "happened" }) },
      { word: "retry", rest: " it", choose: () => ({ type: "retry" }) },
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
async function askChoice(choices: readonly Choice[]): Promise<Reply> {
  const entries = choices.map(({ word, rest = "" }) => `[${word.charAt(0)}]${word.slice(1)}${rest}`);
  const lines = [entries.slice(0, 5), entries.slice(5)].filter((line) => line.length > 0);
  const menu = lines.flatMap((line) => wrap(line.join("  "), columnsOf(process.stderr) - 3));
  note(menu.map((line) => `  ${line.replace(/\[\w\]/g, (key) => paint("cyan", key))}`));
  const line = await prompt("  › ");
  if (typeof line !== "string") return line;
  // A Chinese input method gives full-width letters.
  const typed = line.normalize("NFKC").trim().toLowerCase();
  return choices.find(({ word }) => typed === word || typed === word.charAt(0))?.choose();
}

async function askAnswer(): Promise<Reply> {
  const text = await prompt("  Your answer › ");
  if (typeof text !== "string") return text;
  return text.trim() ? { type: "answer", text: text.trim() } : undefined;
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
      const value = JSON.parse(edited);
      if (isJsonObject(value)) return { type: "approve", input: value };
      notice("  The arguments must be a JSON object.");
    } catch (error) {
      notice(`  That is not JSON: ${messageOf(error)}`);
    }
    initial = safeText(edited).replaceAll("\n", " ");
  }
}
