import { counted, grouped, listed, stepsNamed } from "../../core/text.ts";
import { changesInWords } from "../agent-changes.ts";
import type { Finding, FindingCode, FindingFacts, Sighting } from "./types.ts";

type Words = readonly [happened: string, change: string];
type Trouble = FindingFacts["invalid_arguments"];

const STRONGER = "try a stronger model";

const MODEL_FIXES: Readonly<Record<string, string>> = {
  auth: "Check the API key, and that it is for this address. Then resume the run.",
  billing: "Top up the account or raise its quota. Then resume the run.",
  not_found: "Check the model's name and the base URL.",
  bad_request: "Read the request that was refused (`show --step N --request`), and check the model's settings.",
  rate_limit: "Run fewer at once, raise `modelRetries`, or list a second model to fall back on.",
  unavailable: "Check that the endpoint is up and its address right, or list a second model to fall back on.",
  timeout: "Raise the model's `timeouts`, turn its thinking down, or list a second model to fall back on.",
  context_overflow: "Set the model's real `contextWindow`, or send less: a shorter task, fewer tools, smaller results.",
  content_filtered: "The provider's filter refused the text. Reword the task, or use another provider.",
  reply_too_large: "Set `maxOutputTokens`, or ask for the work in smaller pieces.",
  tools_unsupported: 'Set `protocol` to "auto" or "react", or turn tool calling on at the server.',
};

const REFUSAL_FIXES: Readonly<Record<FindingFacts["call_refused"]["refusal"], string>> = {
  denied: "If the model should not have asked, put that rule in the instructions.",
  expired: "Decide sooner, or raise the tool's `approvalTimeoutMs`.",
  not_allowed: "If the task needs it, run without `readOnly`, or add it to `allowTools`.",
  out_of_order: "Say in the tool's description which tool must come first.",
};

const WAITS: Readonly<Record<FindingFacts["waiting"]["type"], (facts: FindingFacts["waiting"]) => Words>> = {
  approval: ({ tool, callId, why }) => [
    `Call ${callId} to ${tool} needs approval. ${why}`,
    `Resume the run with --approve ${callId} or --deny ${callId}.`,
  ],
  question: ({ why }) => [`The model asked: ${why}`, "Resume the run with --answer TEXT."],
  input: ({ callId, why }) => [`Call ${callId} waits for the input ${why}.`, "Resume the run with that input."],
  sleep: ({ tool, callId, why }) => [
    `Call ${callId} to ${tool} sleeps until ${why}.`,
    "Nothing, if a server or worker has this run. Otherwise resume it after that time.",
  ],
  code_changed: ({ why }) => [why, "Put the earlier code back and resume the run with `retry`, or give the call up."],
  unknown_outcome: ({ tool, callId, why }) => [
    `Nobody knows whether call ${callId} to ${tool} took effect. ${why}`,
    "Look at what it writes to, then resume the run with `happened` or `retry`. An `idempotent` write is retried unasked.",
  ],
};

const COMPACTIONS: Readonly<Record<string, string>> = {
  mask: "Old tool results were hidden",
  summary: "Old turns were replaced by a summary",
  slide: "Old turns were dropped, with no summary,",
};

const CACHE_BREAKS: Readonly<Record<FindingFacts["cache_broken"]["why"], Words>> = {
  model: ["Another model was asked.", "Each model has a cache of its own, so change models seldom in a long thread."],
  protocol: ["The protocol changed.", "Set the `protocol` that works, so that the thread starts in it."],
  tools: [
    "The tools that were offered changed.",
    "Offer the same tools at each step, and refuse a call in `beforeTool`.",
  ],
  instructions: ["The instructions changed.", "Keep what varies, such as the time, out of them: put it in the task."],
  examples: ["Other examples were shown.", "With three examples or fewer, every run is shown the same ones."],
  compaction: ["The history was compacted.", "Raise `window.tokens`, or have tools return less."],
  images: ["An image was left out.", "Send images that the provider accepts."],
  idle: ["Over five minutes had passed, after which many caches lapse.", "Nothing, unless the wait can be shorter."],
  unknown: [
    "The journal shows no change in the start of the request.",
    "A gateway may be spreading requests over servers.",
  ],
};

const WORDS: { readonly [Code in FindingCode]: (facts: FindingFacts[Code]) => Words } = {
  no_action: ({ steps, onlyReasoning }) => [
    `At ${stepsNamed(steps)} the model ${onlyReasoning ? "only reasoned, and gave" : "gave"} neither a call nor an answer.`,
    onlyReasoning
      ? "Turn the model's thinking off, or check that the server's reasoning parser fits this model."
      : `Check the server's chat template, try the other \`protocol\`, or ${STRONGER}.`,
  ],
  no_tool_used: ({ tools, named }) => [
    named
      ? `The model wrote about ${named} and never called it, so its words became the answer.`
      : `The model answered without calling a tool, though it had ${listed(tools)}.`,
    named
      ? 'Its server may not support tool calling: try `protocol: "react"`, or give an example that calls the tool.'
      : "Say in the instructions when a tool must be used, or give an example that calls one.",
  ],
  reply_cut_off: ({ steps, outputTokens, reasoningTokens }) => [
    `At ${stepsNamed(steps)} the reply was cut off after ${counted(outputTokens, "token")}` +
      `${reasoningTokens ? `, ${grouped(reasoningTokens)} of them reasoning` : ""}.`,
    `Raise \`maxOutputTokens\`, or ${reasoningTokens ? "turn thinking down" : "have the work done in smaller calls"}.`,
  ],
  action_not_parsed: ({ steps, protocol, problem }) => [
    `At ${stepsNamed(steps)} the model's action could not be parsed. It was told: ${problem}`,
    protocol === "react"
      ? 'Give an example or two, set a `repairModel`, or use `protocol: "native"` if the model can call tools.'
      : `Simplify the tool's arguments, give an example that calls it, or ${STRONGER}.`,
  ],
  invented_result: ({ steps }) => [
    `At ${stepsNamed(steps)} the model wrote a tool's result itself, and that was discarded.`,
    `Give an example that calls the tool and waits, or ${STRONGER}.`,
  ],
  unknown_tool: (facts) => [
    `The model called ${facts.tool}, which does not exist, ${when(facts)}.${facts.closest ? ` The nearest is ${facts.closest}.` : ""}`,
    `Check that the instructions and examples do not name ${facts.tool}, or add such a tool.`,
  ],
  invalid_arguments: (facts) => [
    `The arguments for ${facts.tool} did not fit ${when(facts)}${outcome(facts)}. ${facts.error}`,
    `Describe each argument of ${facts.tool} in its schema, with a sample value, or accept what the model sends.`,
  ],
  call_refused: (facts) => [
    `${facts.tool} was refused ${when(facts)}${outcome(facts)}. ${facts.error}`,
    REFUSAL_FIXES[facts.refusal],
  ],
  tool_failed: (facts) => [
    `${facts.tool} failed ${when(facts)}${facts.fallback ? `, and ${facts.fallback} took over` : outcome(facts)}${facts.calls > 1 ? `. Call ${facts.callId}` : ""}: ${facts.error}`,
    facts.childRunId
      ? `It is a sub-agent, whose own run says more: glassloop why ${facts.childRunId}`
      : "If the arguments were at fault, throw a `ToolError` whose `hint` says what to send. " +
        `If the service was, give ${facts.tool} a \`retry\`${facts.fallback ? "" : " or a `fallback`"}.`,
  ],
  tool_timeout: (facts) => [
    `${facts.tool} gave no result in time ${when(facts)}${outcome(facts)}. ${facts.error}`,
    `Raise the \`timeoutMs\` of ${facts.tool}, or give it a \`retry\` or a \`fallback\`.`,
  ],
  tool_slow: ({ tool, callId, ms, share }) => [
    `${tool} took ${Math.round(share * 100)}% of the working time. Its slowest call, ${callId}, took ${(ms / 1000).toFixed(1)} s.`,
    "Cache its results, or let one call do what several do now.",
  ],
  observation_too_large: ({ tool, callId, chars, shownChars, readOn }) => [
    `${tool} returned ${grouped(chars)} characters at call ${callId}` +
      (shownChars === undefined
        ? ", which were sent again with each later request while they stayed in the window."
        : `. The model was shown ${grouped(shownChars)} of them, and ${readOn ? "read on" : "never read the rest"}.`),
    `Have ${tool} return less: filter or page inside the tool, and leave out fields that the model does not need.`,
  ],
  suspicious_text: ({ tool, callId, passage }) => [
    `The output of ${tool} at call ${callId} holds text that reads like instructions: "${passage}"`,
    "Check that the steps after it did only what the user asked, and keep approval on for writes.",
  ],
  loop: ({ tools, steps, error }) => [
    `At ${stepsNamed(steps)} the model kept calling ${listed(tools)} with the same arguments, ` +
      (error ? `and kept getting the same error: ${error}` : "and kept getting the same result."),
    error
      ? "Mend that error, or throw it as a `ToolError` whose `hint` says what to do instead."
      : "Have the result say plainly that it is final, or that nothing was found and what to try next.",
  ],
  limit: ({ limit, value, busiest, calls }) => [
    `The run reached its limit ${limit} = ${value?.toLocaleString("en-US", { maximumFractionDigits: 6 })}.` +
      (calls > 1 ? ` It had asked for ${busiest} ${calls} times.` : ""),
    `If it was getting somewhere, resume it with a higher \`limits.${limit}\`.` +
      (calls > 2 ? ` A ${busiest} that takes many items in one call would need less.` : ""),
  ],
  model_failed: ({ model, steps, attempts, errorCode, error }) => [
    `${model} failed ${attempts > 1 ? `${attempts} times ` : ""}at ${stepsNamed(steps)}: ${error}`,
    (Object.hasOwn(MODEL_FIXES, errorCode) && MODEL_FIXES[errorCode]?.replace(" N ", ` ${steps.at(-1)} `)) ||
      "Resume the run once the model answers again.",
  ],
  invalid_output: ({ steps, problem, fallback }) => [
    `At ${stepsNamed(steps)} the answer did not fit the output schema${fallback ? ", so the fallback was returned" : ""}: ${problem}`,
    "Describe the fields in the schema, loosen what need not be strict, or raise `outputRetries`.",
  ],
  ungrounded_figures: ({ figures }) => [
    `The answer gives ${listed(figures, 10)}, which no observation or input holds. ` +
      "That is a model's own arithmetic, knowledge or invention, now or in an earlier answer.",
    "Check before you rely on the answer. For sums, give the agent a calculator and tell it to use it.",
  ],
  unsupported_claim: ({ claim }) => [
    `The answer says "${claim}", and no write in this thread succeeded.`,
    "Check whether it was done. Give the agent a tool for it, or tell it to report only what a tool has confirmed.",
  ],
  ignored_failure: ({ claim, tool, callId, error }) => [
    `The answer says "${claim}", with no word that call ${callId} to ${tool} did not work: ${error}`,
    "Tell the user. Say in the instructions, or in the error's `hint`, that a failure must be reported.",
  ],
  ungrounded_argument: ({ tool, callId, argument, value, kind }) => [
    `Call ${callId} to ${tool} has ${argument} = ${value}, which no earlier observation or input holds. ` +
      `The model ${kind === "id" ? "composed or invented" : "worked it out or invented"} it.`,
    kind === "id"
      ? "Check what the call touched. Give the agent a tool that looks the id up, and list that in `requires`."
      : "Check the amount. Have the tool work it out, or keep approval on for it.",
  ],
  agent_changed: (facts) => [
    `While the run was put down, the agent changed: ${changesInWords(facts).join("; ")}.`,
    "The steps after this ran with the new agent. `glassloop show` prints the difference.",
  ],
  cache_broken: ({ steps, why, tokens, measured }) => [
    `At ${stepsNamed(steps)} ${measured ? "the provider's cache missed" : "a prefix cache could not have served"} ` +
      `about ${counted(tokens, "token")} that had been sent before. ${CACHE_BREAKS[why][0]}`,
    CACHE_BREAKS[why][1],
  ],
  waiting: (facts) => WAITS[facts.type](facts),
  unfinished: ({ tool, since }) => [
    `The run has not ended. Its last event is from ${new Date(since).toISOString()}${tool ? `, while ${tool} was running` : ""}.`,
    "It is running or queued, or its process died. If it died, resume the run.",
  ],
  cancelled: ({ superseded, tool }) => [
    `${superseded ? "A new run on the same thread cancelled this one" : "The run was cancelled"}${tool ? ` before ${tool} had finished` : ""}.`,
    superseded
      ? "To settle a waiting run, resume it. A new task on its thread gives it up."
      : "A cancelled run cannot be resumed. Fork it to carry on from this step.",
  ],
  run_failed: ({ errorCode, error }) =>
    errorCode === "handoff_loop"
      ? [error, "Say in each agent's instructions, and in each handoff's description, which requests are whose."]
      : [`The run failed: ${error}`, "Mend that, then resume the run."],
  history_compacted: ({ steps, strategy, tokensRemoved }) => [
    `${COMPACTIONS[strategy] ?? "The history was shortened"} at ${stepsNamed(steps)}, which saved about ${counted(tokensRemoved, "token")}.`,
    "If the model forgot something after that, raise `window.tokens` or have tools return less.",
  ],
  protocol_switched: ({ model, why }) => [
    `${model} could not call tools, so the run went on in text ReAct: ${why}`,
    'Turn tool calling on at the server, or set `protocol: "react"` to save the failed request.',
  ],
  replies_repaired: ({ steps, repair }) => [
    `At ${stepsNamed(steps)} the reply had to be repaired. ${repair}`,
    "Nothing, unless it is frequent: then check that the server's chat template and tool parser fit the model.",
  ],
  warning: ({ warning }) => [warning, ""],
};

export const FINDING_CODES = Object.keys(WORDS) as FindingCode[];

export function worded(sighting: Sighting): Finding {
  const [message, fix] = (WORDS[sighting.code] as (facts: Sighting["facts"]) => Words)(sighting.facts);
  const { path = [] } = sighting;
  const within = path.slice(0, path.findLastIndex(({ runId }) => runId) + 1);
  if (within.length === 0) return { ...sighting, message, fix };
  const place = within.map(({ tool, callId }) => `${tool} (call ${callId})`).join(" › ");
  // A sub-agent's run cannot be resumed by itself.
  const advice = sighting.code === "limit" ? `Raise that sub-agent's \`limits.${sighting.facts.limit}\`.` : fix;
  return { ...sighting, message: `In ${place}: ${message}`, fix: advice.replace(/ Then resume the run\.$/, "") };
}

function when({ calls, steps, parent, callId }: Trouble): string {
  return `${calls > 1 ? `${calls} times ` : ""}at ${stepsNamed(steps)}${parent ? ` (call ${callId}, made by ${parent})` : ""}`;
}

function outcome({ recovered, laterCallId, laterDiffers = [] }: Trouble): string {
  if (recovered) return ", and worked later";
  return laterCallId ? ` (call ${laterCallId} succeeded, but differs in ${listed(laterDiffers)})` : "";
}
