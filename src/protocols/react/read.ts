import type { ModelRequest, Repair } from "../../core/index.ts";
import { faults } from "../corrections.ts";
import type { Found } from "../found.ts";
import { unfence } from "../json/parse.ts";
import { attempt, Unreadable } from "../json/scanner.ts";
import { Cursor } from "../leaked/cursor.ts";
import { nextMarker } from "../leaked/markers.ts";
import { readLeaked } from "../leaked/read.ts";
import { isQuotation } from "../quotation.ts";
import { toolNamed } from "../read-call.ts";
import { readAction } from "./action.ts";
import { isYamlKey, type Label, nextLabel } from "./labels.ts";

const FENCE_LINE = /^ {0,8}```/gm;
const MISPLACED_INPUT = /action[ _]input\*{0,2}[:：]|调用工具[:：].{1,200}参数[:：]/i;

/** The first action in a reply, or else its answer. `cut` says that the reply ended at the output limit. */
export function readReact(reply: string, request: ModelRequest, cut: boolean): Found {
  const text = withoutOuterFence(reply.trim());
  const label = decisiveLabel(text);
  const head = text.slice(0, label?.start);
  if (!label || nextMarker(head) >= 0) {
    const written = label ? text.slice(0, firstOf(text, label.start, ["observation"])?.start) : text;
    const leaked = readLeaked(request.outputSchema ? written : unfencedCall(written), request);
    if (leaked && !isQuotation(written, request))
      return leaked.calls ? { ...leaked, text: thoughtIn(leaked.text) } : leaked;
  }
  const thought = thoughtIn(head);
  if (label?.kind === "answer") return { text: answerFrom(text, label), reasoning: thought };
  if (label?.kind === "observation") return { text: "", fault: faults.inventedObservation() };
  if (label?.kind === "action") return actionFrom(text, label, request, cut);
  const isProse = thought === text;
  if (label || (MISPLACED_INPUT.test(text) && !/`|^[{[]/.test(text)))
    return unparsed(text, '"Action:" must start a line');
  return isProse ? { text } : { text: "", reasoning: thought, fault: faults.noAnswer() };
}

function actionFrom(text: string, label: Label, request: ModelRequest, cut: boolean): Found {
  const head = text.slice(0, label.start);
  const thought = thoughtIn(head);
  // The stop sequence holds whether or not the server applied it.
  const stop = firstOf(text, label.end, ["observation"]);
  const cursor = new Cursor(text.slice(0, stop?.start), label.end);
  const action = attempt(() => readAction(cursor, request.tools, cut && !stop));
  if (action instanceof Unreadable && action.kind === "cut_off") return { text: "", fault: faults.cutOffCall() };

  const later = firstOf(text, label.end, ["answer", "observation"]);
  if (!(action instanceof Unreadable) && "answer" in action) {
    const answer = later?.kind === "answer" ? answerFrom(text, later) : action.answer;
    if (!answer) return { text: "", reasoning: thought, fault: faults.noAnswer() };
    return { text: answer, reasoning: thought, repairs: [NO_TOOL] };
  }
  if (isProse(text, label, request)) return { text };
  if (action instanceof Unreadable) return unparsed(text, action.detail);
  if (MISPLACED_INPUT.test(head) && !MISPLACED_INPUT.test(text.slice(label.end, cursor.at))) {
    return unparsed(text, '"Action Input:" must follow "Action:"');
  }
  const rest = text.slice(cursor.at).replace(/^[\s`。.*]*/, "");
  return { text: thought, calls: [action.call], repairs: rest ? [...cursor.repairs, RAN_ON] : cursor.repairs };
}

const NO_TOOL: Repair = { code: "action_repaired", message: "Read an action that names no tool as the answer." };
const RAN_ON: Repair = { code: "text_dropped", message: "Dropped what the model wrote after its first action." };

/** "Action: renew the lease" in a summary of a meeting: after prose, with no thought, tool or input near it. */
function isProse(text: string, label: Label, { tools }: ModelRequest): boolean {
  const head = text.slice(0, label.start);
  if (
    !head.trim() ||
    nextLabel(head) ||
    MISPLACED_INPUT.test(text) ||
    firstOf(text, label.end, ["input", "observation", "answer"])
  )
    return false;
  const [line = ""] = text.slice(label.end, label.end + 400).split("\n", 1);
  return (
    !line.split(/[^\p{L}\p{N}_.-]+/u).some((word) => toolNamed(word, tools)) && !/^\s*(?:$|[{`]|\w+_\w)/.test(line)
  );
}

/** The label that settles what the reply is. One in a code block after plain prose is an example. */
function decisiveLabel(text: string): Label | undefined {
  let inProtocol = false;
  let fenced = false;
  let counted = 0;
  for (let label = nextLabel(text); label; label = nextLabel(text, label.end)) {
    if (countFences(text.slice(counted, label.start)) % 2 === 1) fenced = !fenced;
    counted = label.start;
    if (fenced && !inProtocol) continue;
    if (label.kind === "thought") inProtocol = true;
    else if (label.kind !== "question") return label;
  }
  return undefined;
}

function firstOf(text: string, from: number, kinds: readonly Label["kind"][]): Label | undefined {
  let label = nextLabel(text, from);
  while (label && !kinds.includes(label.kind)) label = nextLabel(text, label.end);
  return label;
}

function countFences(text: string): number {
  return text.match(FENCE_LINE)?.length ?? 0;
}

/** The closing fence is often missing, because a stop sequence came first. */
function withoutOuterFence(text: string): string {
  const opening = /^```\w{0,20}\s*/.exec(text)?.[0];
  const inner = text.slice(opening?.length);

  if (!opening || nextLabel(inner)?.start !== 0 || isYamlKey(inner)) return text;
  return inner.endsWith("```") && countFences(inner) % 2 === 1 ? inner.slice(0, -3).trimEnd() : inner;
}

function unfencedCall(text: string): string {
  const inner = unfence(text);
  return inner.startsWith("{") ? inner : text;
}

/** What stands before an action or an answer, without its Thought labels. */
function thoughtIn(head: string): string {
  let thought = "";
  let from = 0;
  if (head.includes("```") && !nextLabel(head.slice(0, head.indexOf("```")))) return head.trim();
  for (let label = nextLabel(head); label; label = nextLabel(head, label.end)) {
    if (label.kind !== "thought") continue;
    thought += head.slice(from, label.start);
    from = label.end;
  }
  return (thought + head.slice(from)).replace(/\n```\w{0,20}\s*$/, "").trim();
}

/** Labels in an answer are only text, unless the model has gone on to ask itself a new question and work on it. */
function answerFrom(text: string, label: Label): string {
  const question = firstOf(text, label.end, ["question"]);
  const ranOn = question && nextLabel(text, question.end)?.kind === "thought";
  return text.slice(label.end, ranOn ? question.start : undefined).trim();
}

/** Keeps the attempt, so that it can be restated or corrected, but nothing that was made up after it. */
function unparsed(text: string, detail: string): Found {
  const madeUp = firstOf(text, 0, ["observation", "answer"]);
  return { text: text.slice(0, madeUp?.start).trimEnd(), fault: faults.unparsedAction(detail) };
}
