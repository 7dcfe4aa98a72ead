import { omittedImagesOf, type RunningThread, sameJson, type ToolDefinition } from "../../core/index.ts";
import { offeredTools } from "../../runtime/step/request.ts";
import { toolView } from "../../tools/search/view.ts";
import { type Answered, groupsOf, type Rule } from "./case.ts";
import type { FindingFacts } from "./types.ts";

type Why = FindingFacts["cache_broken"]["why"];

/** Few providers cache less. */
const LEAST_TOKENS = 1024;
const IDLE_MS = 300_000;

/** Requests that could not be served from the cache of the one before. */
export const brokenCache: Rule = ({ requests }) => {
  const breaks = requests.slice(1).flatMap((request, index) => {
    const last = requests[index] as Answered;
    const [was, is] = [last.reply.usage, request.reply.usage];
    const reusable = Math.min(was.inputTokens, is.inputTokens);
    const measured = is.cachedTokens !== undefined;
    const tokens = reusable - (is.cachedTokens ?? 0);
    if (tokens < LEAST_TOKENS || tokens < reusable / 2) return [];
    const change = changeBetween(last, request);
    // Some providers never cache, so a miss with no cause counts only where the cache had been working.
    const wasCaching = (was.cachedTokens ?? 0) + (was.cacheWriteTokens ?? 0) >= was.inputTokens / 2;
    // A compaction has a finding of its own, and how much of the start it left alone is known only if it was measured.
    if (change ? !measured && (change === "compaction" || change === "images") : !(measured && wasCaching)) return [];
    const why: Why = change ?? (request.thread.run.updatedAt - last.reply.at > IDLE_MS ? "idle" : "unknown");
    return [{ why, tokens, measured, step: request.thread.run.asking?.number ?? 0 }];
  });
  return groupsOf(breaks, ({ why, measured }) => `${why} ${measured}`).map(
    ({ all, first: { why, measured, step } }) => ({
      code: "cache_broken",
      severity: "note",
      step,
      phase: "reasoning",
      facts: {
        steps: all.map((each) => each.step),
        why,
        measured,
        tokens: all.reduce((sum, each) => sum + each.tokens, 0),
      },
    }),
  );
};

/** The first thing that differs, in the order in which a prompt holds them. */
function changeBetween({ thread: was }: Answered, { thread: is, compacted }: Answered): Why | undefined {
  const parts: [Why, (thread: RunningThread) => unknown][] = [
    ["model", ({ run }) => run.asking?.model],
    ["protocol", ({ run }) => run.asking?.protocol],
    ["tools", definitionsOf],
    ["instructions", ({ config }) => config?.instructions],
    ["examples", ({ run }) => run.examples ?? []],
  ];
  const [changed] = parts.find(([, partOf]) => !sameJson(partOf(was), partOf(is))) ?? [];
  if (changed || compacted) return changed ?? "compaction";
  return sameJson(omittedImagesOf(was), omittedImagesOf(is)) ? undefined : "images";
}

function definitionsOf({ config, run }: RunningThread): ToolDefinition[] {
  const { sent } = toolView(offeredTools(config?.tools ?? [], run.policy), run.asking?.control);
  return sent.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
}
