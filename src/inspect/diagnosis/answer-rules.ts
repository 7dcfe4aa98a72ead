import { READ_RESULT_TOOL, type StepState } from "../../core/index.ts";
import { excerpt } from "../../core/text.ts";
import { offeredTools } from "../../runtime/step/request.ts";
import { ofType } from "../history.ts";
import { failuresOf } from "./call-rules.ts";
import type { Case } from "./case.ts";
import { admitsTrouble, type Claim, claimsIn } from "./claims.ts";
import { DIGIT, ungroundedFigures } from "./figures.ts";
import type { Pace } from "./read-cases.ts";
import { effectOf } from "./sources.ts";
import type { Sighting } from "./types.ts";

const MOST_FIGURES = 20;
/** Then "I have sent it" may be a line of the text that was asked for. */
const WANTS_TEXT =
  /\b(?:draft|translate|rewrite|rephrase|proofread|compose|template|example|role-?play|pretend)|\bwrite (?:me )?an? (?:\w+ )?(?:e-?mail|letter|message|reply|note|story)|翻译|草稿|起草|润色|改写|写一[封段篇]|模板|扮演/;

/** The step whose text is the run's answer. A tool's direct result and a fallback are no model's words. */
export function answerStep({ thread, steps }: Case): StepState | undefined {
  const { output, fallback } = thread.run.ending ?? {};
  const last = steps.at(-1);
  return output === undefined || fallback || last?.calls.length ? undefined : last;
}

function toolsOf({ thread }: Case): string[] {
  const offered = offeredTools(thread.config?.tools ?? [], thread.run.policy);
  return offered.map(({ name }) => name).filter((name) => name !== READ_RESULT_TOOL);
}

/** An answer that does not rest on what the run observed. */
export async function unfoundedAnswer(run: Case, pace: Pace): Promise<Sighting[]> {
  const { calls, sources } = run;
  const last = answerStep(run);
  if (!last) return [];
  const tools = toolsOf(run);
  const figures = sources.sawImage || !DIGIT.test(last.text) ? [] : await figuresFromNowhere(run, pace);
  const found: Sighting[] = [];
  // Only a name that is no everyday word shows that the model meant the tool. Several names are a list of what it can do.
  const mentioned = tools.filter((name) => /[_-]|[a-z][A-Z]/.test(name) && last.text.includes(name));
  const named =
    mentioned.length === 1 && !sources.holds(/\btools?\b|工具/, { kind: "task" }) ? mentioned[0] : undefined;
  if (calls.length === 0 && sources.calledTools.size === 0 && tools.length > 0 && (named || figures.length > 0)) {
    const facts = { tools, named };
    found.push({ code: "no_tool_used", severity: "warning", step: last.number, phase: "reasoning", facts });
  }
  if (figures.length > 0) {
    // An agent with no tools has nothing but its model's knowledge to answer from.
    const severity = tools.length > 0 || sources.calledTools.size > 0 ? "warning" : "note";
    const facts = { figures: figures.slice(0, MOST_FIGURES).map((figure) => excerpt(figure, 40)) };
    found.push({ code: "ungrounded_figures", severity, step: last.number, phase: "final", facts });
  }
  return found;
}

async function figuresFromNowhere({ thread, events, sources }: Case, pace: Pace): Promise<string[]> {
  const given = [
    thread.run.ending?.output ?? "",
    await sources.numbers(pace),
    ofType(events, "run.started")[0]?.today,
  ] as const;
  // The arguments of a long thread are many, and most answers need none of them.
  if (ungroundedFigures(...given).length === 0) return [];
  return ungroundedFigures(
    ...given,
    sources.deeds.map(({ input }) => input),
  );
}

/** An answer that says more was done than the calls show. */
export function falseClaims(run: Case): Sighting[] {
  const last = answerStep(run);
  // In a dry run the model is told to go on as if it had written.
  if (!last || typeof run.thread.run.ending?.output !== "string" || run.thread.run.policy.dryRun) return [];
  const claims = claimsIn(last.text);
  if (claims.length === 0) return [];
  const common = { severity: "warning", step: last.number, phase: "final" } as const;
  const ignored = admitsTrouble(last.text) ? undefined : ignoredFailure(run, claims);
  if (ignored) return [{ ...common, code: "ignored_failure", facts: ignored }];
  const unsupported = claims.find((claim) => isUnsupported(run, claim));
  return unsupported ? [{ ...common, code: "unsupported_claim", facts: { claim: excerpt(unsupported.sentence) } }] : [];
}

function ignoredFailure(
  run: Case,
  claims: readonly Claim[],
): Extract<Sighting, { code: "ignored_failure" }>["facts"] | undefined {
  const lastChange = run.sources.deeds.reduce(
    (last, { seq, effect }) => (effect === "read" ? last : Math.max(last, seq)),
    0,
  );
  const startedAt = run.events[0]?.seq ?? 0;
  for (const { call, failure } of failuresOf(run).reverse()) {
    const effect = effectOf(run.thread, call);
    // Another write may have done the job, and a write that timed out may have worked.
    if (lastChange > (call.result?.seq ?? 0) || failure.code === "timeout" || failure.code === "invalid_output")
      continue;
    const wasDoneBefore = run.sources.deeds.some(({ tool }) => tool === call.tool);
    const isAboutIt = ({ verb }: Claim): boolean =>
      verb?.base.test(call.tool)
        ? effect !== "read" && (!wasDoneBefore || lastChange > startedAt)
        : effect === "write" && lastChange < startedAt;
    const claim = claims.find(isAboutIt);
    if (claim)
      return { claim: excerpt(claim.sentence), tool: call.tool, callId: call.call.id, error: excerpt(failure.error) };
  }
  return undefined;
}

function isUnsupported(run: Case, { verb, isPassive }: Claim): boolean {
  const { sources, thread } = run;
  if (!verb || sources.deeds.some(({ effect, tool }) => effect !== "read" || verb.base.test(tool))) return false;
  // It may be repeating what it was told.
  if (sources.holds(verb.said, { kind: "result" }) || sources.holds(WANTS_TEXT, { kind: "task" })) return false;
  const hasTool = (thread.config?.tools ?? []).some(({ name, effect }) => effect === "write" && verb.base.test(name));
  const wasAsked = sources.holds(verb.base, { kind: "task" });
  if (verb.vague) return hasTool && wasAsked && !answerStep(run)?.text.includes("\n");
  // A status may come from a result that words it otherwise, or from the user.
  const mayBeStatus =
    isPassive &&
    (sources.deeds.length > 0 || sources.holds(new RegExp(`(?:was|been|is|got|已经?|被) ?(?:${verb.done})`)));
  return wasAsked && !mayBeStatus && toolsOf(run).length > 0;
}
