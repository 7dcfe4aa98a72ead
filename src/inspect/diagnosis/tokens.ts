import {
  type Chain,
  fold,
  type Message,
  type RunningThread,
  totalTokens,
  type Usage,
  usageOf,
} from "../../core/index.ts";
import { exampleMessages } from "../../protocols/index.ts";
import { offeredTools } from "../../runtime/step/request.ts";
import { toolView } from "../../tools/search/view.ts";
import { countMessage } from "../../window/count.ts";
import { estimateRequest, estimateTokens } from "../../window/index.ts";
import { ofType } from "../history.ts";
import type { Case } from "./case.ts";
import type { InputShare, TokensSpent } from "./types.ts";

/** Tokens by part, or for results by "results " and the tool's name. */
type Tally = Map<string, number>;

const RESULTS = "results ";

export async function tokensSpent(run: Case): Promise<TokensSpent> {
  const { events, steps, thread } = run;
  const sum = (usages: readonly (Usage | undefined)[]): number =>
    usages.reduce((total, usage) => total + (usage ? totalTokens(usage) : 0), 0);
  const asides = (purpose: string): (Usage | undefined)[] =>
    ofType(events, "aside.finished").map((each) => (each.purpose === purpose ? each.usage : undefined));
  return {
    total: usageOf(thread.run),
    summaries: sum([...asides("summary"), ...ofType(events, "context.compacted").map(({ usage }) => usage)]),
    repairs: sum([...asides("repair"), ...ofType(events, "model.replied").map(({ repairUsage }) => repairUsage)]),
    subAgents: sum([thread.run.delegated]),
    byStep: steps.map(({ number, usage: { inputTokens, outputTokens } }) => ({
      step: number,
      inputTokens,
      outputTokens,
    })),
    input: await inputShares(run),
  };
}

/** Shares out each step's reported input among its parts, in proportion to their estimated sizes. */
async function inputShares({ before, events }: Case): Promise<InputShare[]> {
  const total: Tally = new Map();
  const tallyOf = historyCounter();
  let thread = before;
  for (const event of events) {
    if (event.type === "model.replied") {
      const parts = [...fixedParts(thread as RunningThread), ...tallyOf(thread.history)];
      const scale = event.usage.inputTokens / parts.reduce((sum, [, tokens]) => sum + tokens, 0);
      for (const [part, tokens] of parts) add(total, part, tokens * scale);
    }
    thread = fold(thread, event);
  }
  return Array.from(total, ([part, tokens]) => ({
    ...(part.startsWith(RESULTS) ? { part: "results", tool: part.slice(RESULTS.length) } : { part }),
    tokens: Math.round(tokens),
  }))
    .filter((share): share is InputShare => share.tokens > 0)
    .sort((left, right) => right.tokens - left.tokens);
}

/** Examples count as instructions. */
function fixedParts({ config, run }: RunningThread): [string, number][] {
  const instructions = config?.instructions ?? "";
  const tools = toolView(offeredTools(config?.tools ?? [], run.policy), run.asking?.control).sent;
  const messages = exampleMessages(run.examples ?? []);
  const taught = estimateRequest({ instructions, tools: [], messages });
  return [
    ["instructions", taught],
    ["definitions", estimateRequest({ instructions, tools, messages }) - taught],
  ];
}

/** Counts only what a history has gained since the last one, unless a compaction has rebuilt it. */
function historyCounter(): (history: Chain<Message>) => Tally {
  let counted: Chain<Message>;
  let tally: Tally = new Map();
  return (history) => {
    const gained: Message[] = [];
    let link = history;
    for (; link && link !== counted; link = link.rest) gained.push(link.last);
    if (!link) tally = new Map();
    for (const message of gained) {
      const part =
        message.role === "tool" ? RESULTS + message.call.tool : message.role === "user" ? "messages" : "replies";
      add(tally, part, countMessage(message, estimateTokens));
    }
    counted = history;
    return tally;
  };
}

function add(tally: Tally, part: string, tokens: number): void {
  tally.set(part, (tally.get(part) ?? 0) + tokens);
}
