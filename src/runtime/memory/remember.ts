import {
  findCall,
  leavesOf,
  type Memory,
  type RunningThread,
  type StoredMemory,
  type Tool,
  type ToolContext,
  type Transcript,
} from "../../core/index.ts";
import { sharesWord, spellingOf } from "../../memory/quoting.ts";
import type { Redactor } from "../../safety/index.ts";
import { tool, toolResult, type WrappedResult } from "../../tools/tool.ts";
import { forgetting } from "./forgetting.ts";
import { ownerOf, rememberedId } from "./identity.ts";
import { isStatedIn, usersTaskOf, wishBehind } from "./own-words.ts";
import { REDACTED, redactedForGood } from "./redaction.ts";

const LONGEST_WISH = 2000;
const TWINS_SEARCHED = 50;

// The inputs are plain JSON Schema, so that memory does not make every program load a schema library.
type Input = { readonly text: string; readonly kind?: "preference" | "fact"; readonly replaces?: string };

export function rememberTool(memory: Memory, redactor: () => Redactor): Tool {
  return tool({
    name: "remember",
    description: "Save a fact or preference for later chats, in the user's exact words.",
    input: {
      type: "object",
      properties: {
        text: { type: "string" },
        kind: { enum: ["fact", "preference"] },
        replaces: { type: "string", description: "id of an outdated memory" },
      },
      required: ["text"],
    },
    effect: "write",
    // Nobody need be asked: what untrusted text has a run save is marked, and replaces nothing.
    approval: "never",
    idempotent: true,
    trusted: true,
    preview: ({ text }): string => `Remember: ${text}`,
    run: (input, context): Promise<WrappedResult> => remember(memory, redactor(), input as Input, context),
  });
}

async function remember(
  memory: Memory,
  redactor: Redactor,
  input: Input,
  context: ToolContext,
): Promise<WrappedResult> {
  const userId = ownerOf(context);
  const { thread } = context.runtime;
  const call = findCall(thread.run, context.callId);
  // A result that came in beside this call, in the same step, cannot have shaped it.
  const isSteerable = thread.run.delegatedTask || (call?.taint ?? thread.taint).length > 0;
  const usersWords = (await context.runtime.usersWords?.()) ?? [];
  const [outdated] = input.replaces ? await memory.list(userId, { id: input.replaces }) : [];
  const kind = input.kind ?? (outdated?.kind === "preference" ? "preference" : "fact");
  // As the model wrote it: a tool's own input has the redacted values put back.
  const written = String(call?.input.text ?? input.text);
  const { said, tainted } = isSteerable
    ? vouchedFor(thread, usersWords, written, kind === "preference" || outdated !== undefined)
    : { said: written, tainted: false };
  const [text = ""] = redactedForGood(redactor, usersWords, [said]);

  const twin = await findTwin(memory, userId, text);
  const id = twin?.id ?? rememberedId(text);
  const [saved] = await memory.add(
    userId,
    [
      {
        id,
        text,
        kind: twin?.kind === "preference" ? twin.kind : kind,
        topic: twin?.topic,
        tainted,
        source: context.threadId,
      },
    ],
    { keepEarlier: true },
  );
  const rival = outdated?.id === id ? undefined : outdated;
  const isVouched =
    rival &&
    !tainted &&
    (!isSteerable ||
      (mayReplace(thread, said, rival) && !isNamedByStranger(await context.runtime.transcript(), rival)));
  const replaced = isVouched && (await forgetting(memory, (later) => memory.forget(userId, rival.id, later)));
  const hints = [
    saved?.tainted && "If the user said this, save their exact sentence, which is trusted.",
    input.replaces && !outdated && "No memory has the id in `replaces`. Find it with recall, then call forget.",
    rival && !replaced && `Not replaced: ${rival.id}. If the user wants that gone, call forget.`,
    text.includes(REDACTED) && "Keys, ID and card numbers are never saved. Tell the user.",
  ];
  return toolResult(
    {
      remembered: id,
      ...(text !== written && { as: text }),
      ...(replaced && { replaced: rival.id }),
      ...(saved?.tainted && { untrusted: true }),
    },
    { hint: hints.filter(Boolean).join(" ") || undefined },
  );
}

/**
 * Where a stranger may have steered the model, only the user's own words are trusted. Models restate what they are
 * told, so a restated wish is saved as the sentence that the user typed.
 */
function vouchedFor(
  thread: RunningThread,
  usersWords: readonly string[],
  text: string,
  isWish: boolean,
): { said: string; tainted: boolean } {
  if (isStatedIn(usersWords, text)) return { said: text, tainted: false };
  const wish = isWish ? wishBehind(usersTaskOf(thread.run), text) : undefined;
  return wish && wish.length <= LONGEST_WISH ? { said: wish, tainted: false } : { said: text, tainted: true };
}

/**
 * Injected text could pair any sentence of the user's with any id, and so erase a memory. So the sentence must be of
 * this very task, and there must be a sign that the user meant it to change something.
 */
function mayReplace(thread: RunningThread, said: string, outdated: StoredMemory): boolean {
  const task = usersTaskOf(thread.run);
  if (!isStatedIn(task, said)) return false;
  if (wishBehind(task, said) !== undefined) return true;
  const isFirstReply = thread.run.step?.number === 1 && task.length === thread.run.input.length;
  return isFirstReply && (outdated.kind === "preference" || sharesWord(said, outdated.text));
}

/** `recall` gives ids too, and counts as untrusted when any of its finds is tainted. */
function isNamedByStranger({ evidence }: Transcript, { id }: StoredMemory): boolean {
  const mention = new RegExp(String.raw`(?<!\w)${id.replaceAll(".", "\\.")}(?!\w)`, "u");
  return evidence.some(
    ({ source, content }) =>
      source && source.name !== "recall" && [...leavesOf(content)].some(({ text }) => mention.test(text)),
  );
}

/** What was saved before in other letters, spacing or punctuation. */
async function findTwin(memory: Memory, userId: string, text: string): Promise<StoredMemory | undefined> {
  const spelling = spellingOf(text);
  const found = await memory.search(userId, text, { limit: TWINS_SEARCHED });
  return found.find(
    (each) => (each.kind === "fact" || each.kind === "preference") && spellingOf(each.text) === spelling,
  );
}
