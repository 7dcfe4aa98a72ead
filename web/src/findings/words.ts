import type { Finding } from "../api/shapes.ts";
import { FINDINGS_ZH } from "../i18n/findings-zh.ts";
import { language } from "../preferences.ts";

export const TONES = { cause: "bad", warning: "wait", note: "plain" } as const;

/** What happened and what to change, in the reader's language. */
export function wordsOf({ code, facts, path = [], message, fix }: Finding): readonly [string, string] {
  const chinese = language.value === "zh-CN" && FINDINGS_ZH[code]?.(facts);
  if (!chinese) return [message, fix];
  const within = path.slice(0, path.findLastIndex(({ runId }) => runId) + 1);
  if (within.length === 0) return chinese;
  const place = within.map(({ tool, callId }) => `${tool}（调用 ${callId}）`).join(" › ");
  return [
    `在 ${place}中：${chinese[0]}`,
    code === "limit" ? `提高该子智能体的 \`limits.${facts.limit}\`。` : chinese[1],
  ];
}
