import { Document } from "yaml";
import {
  allCalls,
  type CallState,
  isJsonObject,
  type JournalEvent,
  type JsonObject,
  plainTextOf,
  READ_RESULT_TOOL,
  type RunningThread,
  refuseUnknown,
  type Store,
  specOf,
  Transcript,
  UsageError,
} from "../core/index.ts";
import { groupsOf } from "../inspect/diagnosis/case.ts";
import { diagnose } from "../inspect/diagnosis/diagnose.ts";
import type { FindingCode } from "../inspect/diagnosis/types.ts";
import { ofType, readHistory } from "../inspect/history.ts";
import { Eraser } from "../inspect/transfer/erasing.ts";
import { fromShown } from "../runtime/memory/shown.ts";
import type { Redactor } from "../safety/index.ts";
import type { AnyCase, Expectation, RecordedCall } from "./case.ts";

export interface CaseOptions {
  /** The default is the run's. */
  readonly id?: string;
  /** What a good answer does, for a judge. */
  readonly rubric?: readonly string[];
  /** An agent's own rules, which erase beside the built-in ones. */
  readonly redactor?: Redactor;
}

/** What another prompt or model could avoid. A recorded failure of a tool would come again whatever it did. */
// biome-ignore format: a list of names
const AVOIDABLE: readonly FindingCode[] = [
  "no_action", "no_tool_used", "reply_cut_off", "action_not_parsed", "invented_result", "unknown_tool", "invalid_arguments",
  "loop", "limit", "invalid_output", "ungrounded_figures", "ungrounded_argument", "unsupported_claim", "ignored_failure",
];
/** The runtime gave these before the tool was reached, and will again. */
const NOT_THE_TOOLS = ["unknown_tool", "invalid_input", "not_allowed", "out_of_order", "not_run", "cancelled"];
/** Arguments that no model words twice alike. */
const PROSE =
  /^(?:text|body|message|content|summary|subject|title|task|thought|reason|query|question|description|note|comment)$/;
const MEMORY_TOOLS = ["remember", "recall", "forget"];
/** It runs in a sandbox, and reaches only other tools. A recorded result would reward any program at all. */
const PROGRAM_TOOL = "run_code";

/** A run, with the turns before it, as a case whose tools answer from the recording. Secrets are erased as in an export. */
export async function caseFromRun(store: Store, runId: string, options: CaseOptions = {}): Promise<AnyCase> {
  refuseUnknown(options, { id: 1, rubric: 1, redactor: 1 }, "caseFromRun()");
  const { earlier, own } = await readHistory(store, runId);
  const events = new Eraser(options.redactor).events([...earlier, ...own]);
  if (ofType(events, "history.added").some(({ message }) => message.role !== "assistant"))
    throw new UsageError(`The thread of ${runId} began with another program's messages, which a case cannot hold.`);
  const transcript = new Transcript();
  const [tasks, recorded, live]: [string[], RecordedCall[], Set<string>] = [[], [], new Set()];
  for (const { all } of groupsOf(events, (event) => event.runId)) {
    for (const event of all) transcript.add(event);
    const thread = transcript.thread as RunningThread;
    const calls = transcript.steps.flatMap((step) => allCalls(step.calls));
    tasks.push(
      taskOf(all, thread),
      ...calls.flatMap(({ settledBy }) => (settledBy?.type === "answer" ? settledBy.text : [])),
    );
    const entriesOf = (call: CallState): RecordedCall[] => {
      if (call.tool !== PROGRAM_TOOL || !specOf(thread, call.tool)?.uses) return entryOf(call, thread);
      live.add(call.tool);
      return call.children.flatMap(entriesOf);
    };
    recorded.push(...transcript.steps.flatMap((step) => step.calls.flatMap(entriesOf)));
  }
  const { context, policy } = (transcript.thread as RunningThread).run;
  const known = isJsonObject(context)
    ? Object.entries(context).filter((entry) => !JSON.stringify(entry).includes("[REDACTED"))
    : [];
  const recalled = ofType(events, "memory.recalled").flatMap(({ memories }) =>
    memories.map(({ text }) => fromShown(text)),
  );
  // An exchange would come back as a fact, and might hand the model its own earlier answer.
  const memories = [...new Set(recalled.flatMap(({ kind, text }) => (kind === "exchange" ? [] : text)))];
  const made = {
    id: options.id ?? runId,
    ...(tasks.length > 1 ? { turns: tasks.map((task) => ({ task })) } : { task: tasks[0] }),
    expect: await expectationOf(store, runId, transcript, options.rubric ?? []),
    tools: policy.allowTools,
    context: known.length > 0 ? Object.fromEntries(known) : undefined,
    memories: memories.length > 0 ? memories : undefined,
    live: live.size > 0 ? [...live] : undefined,
    recorded: withoutProse(recorded),
  };
  return JSON.parse(JSON.stringify(made));
}

/** With the words that steered the run, since a trial cannot time them. */
function taskOf(events: readonly JournalEvent[], { run, inbox }: RunningThread): string {
  const steered = ofType(events, "message.received").flatMap(({ input }) => input);
  const parts = [...run.input, ...steered.filter((part) => !inbox.includes(part))];
  if (parts.some(({ type }) => type === "image"))
    throw new UsageError(`A case's task is text, and ${run.runId} was given an image.`);
  return plainTextOf(parts);
}

function entryOf({ call, input, result, kind, problem, edited }: CallState, thread: RunningThread): RecordedCall[] {
  const { tool } = call;
  const spec = specOf(thread, tool);
  const isRuntimes =
    tool === READ_RESULT_TOOL ||
    spec?.forDeferred ||
    spec?.handsTo ||
    spec?.kind === "question" ||
    (thread.run.recalled && MEMORY_TOOLS.includes(tool));
  if (!result || kind || problem || isRuntimes) return [];
  const { observation } = result;
  // A hook will change the arguments again, and no person will.
  const asked = { tool, input: edited ? call.input : input };
  if (observation.ok) return [{ ...asked, result: observation.data, hint: observation.hint }];
  return NOT_THE_TOOLS.includes(observation.code)
    ? []
    : [{ ...asked, error: observation.error, hint: observation.hint }];
}

/** Leaves free text out of what a call must match, except where nothing else tells it from another call. */
function withoutProse(calls: readonly RecordedCall[]): RecordedCall[] {
  const plain = ({ input = {} }: RecordedCall): JsonObject =>
    Object.fromEntries(
      Object.entries(input).filter(
        ([name, value]) => !(PROSE.test(name) && typeof value === "string" && /\s|\p{sc=Han}{6}/u.test(value)),
      ),
    );
  const alike = groupsOf(calls, (call) => JSON.stringify([call.tool, plain(call)]));
  const outcomeOf = ({ result, error }: RecordedCall): string => JSON.stringify([result, error]);
  const ambiguous = new Set(
    alike.flatMap(({ all, first }) => (all.every((each) => outcomeOf(each) === outcomeOf(first)) ? [] : all)),
  );
  return calls.map((call) => (ambiguous.has(call) ? call : { ...call, input: plain(call) }));
}

/** That the run's troubles do not come again, or the rubric. With neither, that the same tools are used. */
async function expectationOf(
  store: Store,
  runId: string,
  { steps }: Transcript,
  rubric: readonly string[],
): Promise<Expectation> {
  const { findings } = await diagnose(store, runId);
  const troubles = findings.filter(
    ({ code, severity, path }) => severity !== "note" && !path && AVOIDABLE.includes(code),
  );
  const neverFinds = [...new Set(troubles.map(({ code }) => code))];
  if (neverFinds.length + rubric.length > 0)
    return { ...(neverFinds.length > 0 && { neverFinds }), ...(rubric.length > 0 && { judge: rubric }) };
  const used = new Set(
    steps.flatMap(({ calls }) => calls.flatMap(({ call, result }) => (result?.observation.ok ? call.tool : []))),
  );
  used.delete(READ_RESULT_TOOL);
  return { calls: Array.from(used, (tool) => ({ tool })) };
}

/** One item of a YAML list, so that it can be added to the end of a file of cases. */
export function caseText(made: AnyCase, runId: string): string {
  const document = new Document([made], { aliasDuplicateObjects: false });
  document.commentBefore = ` From the run ${runId}. Say in \`expect\` what a good run does.`;
  return document.toString({ lineWidth: 120 });
}
