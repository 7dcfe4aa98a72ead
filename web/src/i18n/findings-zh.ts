import type { Finding } from "../api/shapes.ts";
import { named } from "./named.ts";

type Facts = Finding["facts"];
type Words = readonly [happened: string, change: string];

const list = (items: Facts[string]): string => [items].flat().join("、");
const at = ({ steps, parent, callId }: Facts): string => {
  const all = [steps].flat();
  const by = parent ? `（${parent} 发起的调用 ${callId}）` : "";
  return (all.length > 6 ? `第 ${all[0]} 至 ${all.at(-1)} 步中的 ${all.length} 步` : `第 ${list(steps)} 步`) + by;
};
const later = (f: Facts): string =>
  f.recovered
    ? "，之后已成功"
    : f.laterCallId
      ? `（调用 ${f.laterCallId} 成功了，但 ${list(f.laterDiffers)} 不同）`
      : "";

const AGENT_PARTS = {
  instructions: "指令",
  model: "模型",
  protocol: "协议",
  output: "输出结构",
  allowHosts: "允许的主机",
};

function changed({ parts, altered, added, removed }: Facts): string {
  const own = [parts ?? []].flat().map((part) => named(AGENT_PARTS, `${part}`));
  const phrases = [
    ["修改了", list(own)],
    ["修改了 ", list(altered)],
    ["新增了 ", list(added)],
    ["移除了 ", list(removed)],
  ];
  return phrases.flatMap(([verb, names]) => (names ? `${verb}${names}` : [])).join("；");
}

const CACHE_BREAKS: Readonly<Record<string, Words>> = {
  model: ["换用了另一个模型。", "每个模型的缓存是独立的，长会话中尽量少换模型。"],
  protocol: ["协议改变了。", "直接设置可用的 `protocol`，让会话从一开始就使用它。"],
  tools: ["提供的工具改变了。", "每一步提供相同的工具，需要限制时在 `beforeTool` 中拒绝调用。"],
  instructions: ["指令改变了。", "不要把时间等会变的内容写进指令，把它们放进任务。"],
  examples: ["展示了不同的示例。", "示例不超过三个时，每次运行看到的都相同。"],
  compaction: ["历史被压缩了。", "提高 `window.tokens`，或让工具少返回一些。"],
  images: ["有图片被略去。", "发送服务商能接受的图片。"],
  idle: ["间隔超过了五分钟，许多缓存届时会过期。", "除非能缩短等待，否则无需处理。"],
  unknown: ["日志显示请求的开头没有变化。", "可能是网关把请求分发到了不同的服务器。"],
};

const MODEL_FIXES = {
  auth: "检查 API 密钥，并确认它属于这个地址，然后继续运行。",
  billing: "为账户充值或提高配额，然后继续运行。",
  not_found: "检查模型名称和 base URL。",
  bad_request: "查看被拒绝的原始请求，并检查模型设置。",
  rate_limit: "降低并发、提高 `modelRetries`，或配置一个备用模型。",
  unavailable: "确认服务在线且地址正确，或配置一个备用模型。",
  timeout: "提高模型的 `timeouts`、降低思考强度，或配置一个备用模型。",
  context_overflow: "设置模型真实的 `contextWindow`，或精简任务、工具和结果。",
  content_filtered: "内容被服务商过滤。换一种说法，或改用其他服务商。",
  reply_too_large: "设置 `maxOutputTokens`，或把工作拆小。",
  tools_unsupported: "把 `protocol` 设为 auto 或 react，或在服务端开启工具调用。",
};

const REFUSAL_FIXES = {
  denied: "如果模型本不该发起这个调用，请把规则写进指令。",
  expired: "请尽早处理，或提高该工具的 `approvalTimeoutMs`。",
  not_allowed: "如果任务需要它，请去掉 `readOnly`，或把它加入 `allowTools`。",
  out_of_order: "在工具描述中写明必须先调用哪个工具。",
};

const WAITS = {
  input: "在等待输入",
  code_changed: "的代码已改变",
  approval: "需要批准",
  question: "在等待回答",
  unknown_outcome: "是否生效尚不清楚",
};

/** The server words a finding in English, and gives the facts from which other languages word their own. */
export const FINDINGS_ZH: Readonly<Record<string, (facts: Facts) => Words>> = {
  no_action: (f) => [
    `${at(f)}，模型既没有调用工具，也没有给出回答。`,
    f.onlyReasoning
      ? "关闭模型的思考，或检查服务端的推理解析器是否适配此模型。"
      : "检查服务端的对话模板，换一种 `protocol`，或换更强的模型。",
  ],
  no_tool_used: (f) =>
    f.named
      ? [
          `模型提到了 ${f.named} 却没有调用它，这段话就成了回答。`,
          "服务端可能不支持工具调用：把 `protocol` 设为 react，或给一个调用示例。",
        ]
      : [
          `模型没有调用工具就作答了，而它本可以使用 ${list(f.tools)}。`,
          "在指令中写明何时必须使用工具，或给一个调用示例。",
        ],
  reply_cut_off: (f) => [
    `${at(f)}，回复在 ${f.outputTokens} 个 token 后被截断。`,
    `提高 \`maxOutputTokens\`，或${f.reasoningTokens ? "降低思考强度" : "把工作拆成更小的调用"}。`,
  ],
  action_not_parsed: (f) => [
    `${at(f)}，模型的行动无法解析：${f.problem}`,
    f.protocol === "react"
      ? "给一两个示例、设置 `repairModel`，或改用原生工具调用。"
      : "简化工具参数、给一个调用示例，或换更强的模型。",
  ],
  invented_result: (f) => [
    `${at(f)}，模型自己编写了工具结果，已被丢弃。`,
    "给一个调用工具后等待结果的示例，或换更强的模型。",
  ],
  unknown_tool: (f) => [
    `${at(f)}，模型调用了不存在的 ${f.tool}。${f.closest ? `最接近的是 ${f.closest}。` : ""}`,
    "检查指令和示例是否提到了它，或添加这个工具。",
  ],
  invalid_arguments: (f) => [
    `${at(f)}，${f.tool} 的参数不符合要求${later(f)}：${f.error}`,
    "在 schema 中说明每个参数并给出示例值，或放宽要求。",
  ],
  call_refused: (f) => [`${at(f)}，${f.tool} 被拒绝${later(f)}：${f.error}`, named(REFUSAL_FIXES, `${f.refusal}`, "")],
  tool_failed: (f) => [
    `${at(f)}，${f.tool} 失败${f.fallback ? `，由 ${f.fallback} 接替` : later(f)}${Number(f.calls) > 1 ? `（共 ${f.calls} 次）。调用 ${f.callId}` : ""}：${f.error}`,
    f.childRunId
      ? "它是子智能体，请查看它自己的诊断。"
      : "若是参数问题，抛出带 `hint` 的 `ToolError`；若是服务问题，配置 `retry` 或 `fallback`。",
  ],
  tool_timeout: (f) => [
    `${at(f)}，${f.tool} 超时${later(f)}：${f.error}`,
    "提高它的 `timeoutMs`，或配置 `retry` 或 `fallback`。",
  ],
  tool_slow: (f) => [
    `${f.tool} 占了 ${Math.round(Number(f.share) * 100)}% 的工作时间，最慢的调用 ${f.callId} 用了 ${(Number(f.ms) / 1000).toFixed(1)} 秒。`,
    "缓存它的结果，或把多次调用合并为一次。",
  ],
  observation_too_large: (f) => [
    `${f.tool} 在调用 ${f.callId} 返回了 ${f.chars} 个字符${f.shownChars === undefined ? "，留在窗口期间每次请求都会重发" : `，模型只看到 ${f.shownChars} 个，${f.readOn ? "随后继续读取" : "其余从未读取"}`}。`,
    "让工具少返回一些：在工具内过滤或分页，去掉模型用不到的字段。",
  ],
  suspicious_text: (f) => [
    `${f.tool} 在调用 ${f.callId} 的输出中有疑似指令的文本：“${f.passage}”`,
    "确认之后的步骤只做了用户要求的事，并保持写入需要批准。",
  ],
  loop: (f) => [
    `${at(f)}，模型用相同的参数反复调用 ${list(f.tools)}，${f.error ? `每次都得到同一个错误：${f.error}` : "每次结果都相同。"}`,
    f.error
      ? "修复该错误，或用带 `hint` 的 `ToolError` 告诉模型该怎么做。"
      : "让结果明确说明这已是最终结果，或没有找到以及下一步该试什么。",
  ],
  limit: (f) => [
    `运行达到上限 ${f.limit} = ${f.value}。${Number(f.calls) > 1 ? `它调用了 ${f.busiest} ${f.calls} 次。` : ""}`,
    `如果仍有进展，提高 \`limits.${f.limit}\` 后继续运行。`,
  ],
  model_failed: (f) => [
    `${at(f)}，${f.model} 失败了 ${f.attempts} 次：${f.error}`,
    named(MODEL_FIXES, `${f.errorCode}`, "等模型恢复后继续运行。"),
  ],
  invalid_output: (f) => [
    `${at(f)}，回答不符合输出结构${f.fallback ? "，因此返回了兜底值" : ""}：${f.problem}`,
    "在 schema 中说明各字段、放宽不必要的限制，或提高 `outputRetries`。",
  ],
  ungrounded_figures: (f) => [
    `回答中的 ${list(f.figures)} 没有出现在任何观察或输入里，可能是模型在这次或之前的回答中推算、已知或编造的。`,
    "使用前请核实。涉及计算时，给智能体一个计算器并要求它使用。",
  ],
  unsupported_claim: (f) => [
    `回答称“${f.claim}”，但这个会话中没有任何写入成功过。`,
    "请核实是否真的做了。给智能体相应的工具，或要求它只报告工具确认过的事。",
  ],
  ignored_failure: (f) => [
    `回答称“${f.claim}”，却没有提到对 ${f.tool} 的调用 ${f.callId} 并未成功：${f.error}`,
    "请告知用户。在指令或错误的 `hint` 中写明失败必须如实报告。",
  ],
  ungrounded_argument: (f) => [
    `对 ${f.tool} 的调用 ${f.callId} 使用了 ${f.argument} = ${f.value}，此前的观察和输入里都没有它，是模型${f.kind === "id" ? "拼凑" : "推算"}或编造的。`,
    f.kind === "id"
      ? "检查这次调用影响了什么。给智能体一个查询编号的工具，并把它列入 `requires`。"
      : "核对金额。让工具自己计算，或保持这个工具需要批准。",
  ],
  agent_changed: (f) => [
    `运行暂停期间智能体发生了变化：${changed(f)}。`,
    "之后的步骤由新的智能体执行。`glassloop show` 会列出差异。",
  ],
  cache_broken: (f) => {
    const [why, fix] = CACHE_BREAKS[`${f.why}`] ?? ["", ""];
    return [
      `${at(f)}，约 ${f.tokens} 个已发送过的 token ${f.measured ? "未命中服务商的缓存" : "无法使用前缀缓存"}。${why}`,
      fix,
    ];
  },
  waiting: (f) =>
    f.type === "sleep"
      ? [`对 ${f.tool} 的调用 ${f.callId} 将休眠到 ${f.why}。`, "服务器会按时继续运行，无需处理。"]
      : [`对 ${f.tool} 的调用 ${f.callId} ${named(WAITS, `${f.type}`)}。`, "在“步骤”页的卡片上处理它。"],
  unfinished: (f) => [
    `运行尚未结束${f.tool ? `，最后在执行 ${f.tool}` : ""}。`,
    "它正在运行或排队，也可能进程已退出；若已退出，请继续运行。",
  ],
  cancelled: (f) => [
    f.superseded ? "同一会话中的新运行取消了它。" : "运行已被取消。",
    "已取消的运行无法继续，可以从这一步分叉。",
  ],
  run_failed: (f) =>
    f.errorCode === "handoff_loop"
      ? ["几个智能体在来回转交，没有进展。", "在各自的指令中写明何时转交、何时自己作答。"]
      : [`运行失败：${f.error}`, "修复后继续运行。"],
  history_compacted: (f) => [
    `${at(f)}，历史被压缩，节省约 ${f.tokensRemoved} 个 token。`,
    "如果模型之后忘了什么，提高 `window.tokens`，或让工具少返回一些。",
  ],
  protocol_switched: (f) => [
    `${f.model} 无法调用工具，已改用文本 ReAct：${f.why}`,
    "在服务端开启工具调用，或直接把 `protocol` 设为 react。",
  ],
  replies_repaired: (f) => [
    `${at(f)}，回复经过了修复：${f.repair}`,
    "偶尔出现无需处理；若很频繁，检查服务端的对话模板和工具解析器。",
  ],
  warning: (f) => [`${f.warning}`, ""],
};
