import type { JsonObject } from "../core.ts";

type Sentences = Readonly<Record<string, string | ((facts: JsonObject) => string)>>;

const tools = ({ tools }: JsonObject): string => [tools ?? "同一个工具"].flat().join("、");
const limit = ({ value }: JsonObject): string =>
  `已达到上限${value === undefined ? "" : ` ${value}`}。调高后可以继续运行。`;

const problem =
  (otherwise: string) =>
  (facts: JsonObject): string =>
    inChinese("problems", String(facts.problem), facts) ?? otherwise;

/** The journal words things in English, and gives a code and facts from which other languages word their own. */
export const RUNTIME_ZH = {
  /** Why a run or a request to a model ended. */
  reasons: {
    ...Object.fromEntries(
      ["steps", "callsPerStep", "childCalls", "tokens", "cost", "costUsd", "seconds"].map((name) => [name, limit]),
    ),
    approval: (facts) => `${tools(facts)} 需要批准。`,
    question: "正在等待回答。",
    input: "正在等待输入。",
    sleep: "有工具正在休眠，到时间后会继续运行。",
    unknown_outcome: "不清楚调用是否已经生效。",
    code_changed: "调用开始之后，工具的代码有了变更。",
    loop: (facts) => `模型反复调用 ${tools(facts)} 且结果相同，提醒之后仍未改变。`,
    handoff_loop: "几个智能体在来回转交，没有进展。",
    unreadable_reply: "模型连续多次给出无法使用的回复。",
    invalid_output: "回答始终不符合输出格式。",
    cancelled: "运行已被取消。",
    superseded: "此会话开始了新的运行。",
    paused: "运行在结束前被搁置，可以继续。",
    crash_loop: "运行多次使进程崩溃，已被搁置。",
    journal: "模型的回复未能写入日志。",
    auth: "服务商不接受这个 API 密钥。",
    billing: "账户余额或配额不足。",
    not_found: "服务商找不到这个模型或地址。",
    bad_request: "服务商拒绝了这个请求。",
    rate_limit: "请求过于频繁，被服务商限流。",
    unavailable: "无法连接模型服务，或服务出错。",
    timeout: "模型没有在时限内回复。",
    retried: "有人要求立即重试。",
    context_overflow: "请求超出了模型的上下文长度。",
    content_filtered: "内容被服务商的审核拒绝。",
    reply_too_large: "模型的回复过长。",
    image_refused: "服务商拒收了其中的图片。",
    tools_unsupported: "这个模型服务不支持工具调用。",
    error: "运行时出现了意外错误。",
  },
  /** Why a call failed. The code `failed` is not here, since its words are the tool's own. */
  failures: {
    unknown_tool: "没有这个工具。",
    invalid_input: "参数不符合工具的要求。",
    invalid_output: "结果不符合工具声明的格式。",
    not_allowed: "这次运行不允许使用这个工具。",
    out_of_order: "必须先调用另一个工具。",
    denied: ({ reason }) => (reason ? `理由：${reason}` : "这次调用被拒绝，没有执行。"),
    not_run: "这次调用没有执行。",
    unavailable: "工具近期多次失败，暂时停用。",
    timeout: "工具没有在时限内完成。",
    expired: "在期限内没有等到批准或输入。",
    cancelled: "调用在完成前被取消。",
    outcome_unknown: "不清楚这次写入是否已经生效。",
  },
  faults: {
    empty: "回复是空的。",
    cut_off: "回复在结束前被截断。",
    unparsed: "无法解析回复中的调用。",
    invented_result: "模型自己编写了工具的结果。",
    no_answer: "回复中既没有调用，也没有回答。",
    repeating: "回复在不断重复自己。",
  },
  repairs: {
    json_repaired: "修正了参数的 JSON 格式。",
    double_encoded: "参数被编码了两次，已还原。",
    types_converted: "已把文本转换为参数要求的类型。",
    name_cleaned: "修正了工具名称。",
    name_restored: "还原了工具的本名。",
    action_repaired: "修正了行动的写法。",
    call_recovered: "从回复的正文中读出了调用。",
    text_dropped: "丢弃了调用之外的多余文本。",
    reasoning_split: "从正文中分离出了推理内容。",
    restated: "由模型重述了无法解析的回复。",
  },
  /** By the event's type. */
  notes: {
    "loop.noticed": (facts) => `已提醒模型：它在反复调用 ${tools(facts)}，结果都相同。`,
    "protocol.switched": "这个模型服务不支持原生工具调用。",
  },
  /** A request that the server refused, by the error's code. */
  refusals: {
    invalid: problem("请求的内容有误。"),
    unsupported_type: problem("服务器不支持这种格式。"),
    conflict: "情况已经变了，例如别人已经处理过。",
    forbidden: "你的角色不能执行这个操作。",
    not_found: "它不存在，或属于其他用户。",
    overloaded: "进行中的运行太多，请稍后再试。",
    draining: "请稍后再试。",
  },
  /** What was wrong with a refused request, by the `problem` of its facts. */
  problems: {
    field: ({ field }) => `${field} 缺失，或不符合要求。`,
    input: ({ name }) => `输入不符合 ${name} 的要求。`,
    decision: "这个决定不适用于该调用，或填写的内容不符合要求。",
    empty: "内容不能为空。",
    too_long: ({ length, most }) => `内容有 ${length} 个字符，上限是 ${most} 个。`,
    fork_step: ({ step }) => `无法从第 ${step} 步分叉。`,
    left_window: ({ step }) => `那时这个结果已不在上下文中。要修改它，请从第 ${step} 步分叉。`,
    file_type: ({ name }) =>
      `不支持 ${name} 的格式。请发送 PDF、Word、Excel、UTF-8 文本，或 PNG、JPEG、GIF、WebP 图片。`,
    too_large: ({ name }) => `${name} 过大。`,
    encrypted: ({ name }) => `${name} 已加密。请另存一份没有密码的副本。`,
    old_format: ({ name }) => `${name} 是旧版 Office 格式。请另存为 .docx 或 .xlsx。`,
    damaged: ({ name }) => `${name} 已损坏或不完整。`,
    scanned: ({ name }) => `${name} 是扫描件或只有图片，需要先做文字识别（OCR）。`,
    empty_file: ({ name }) => `${name} 是空的。`,
  },
  /** How a tool's code left its earlier path. */
  divergences: {
    differs: ({ childId, was, now }) =>
      was === now
        ? `调用 ${childId}（${was}）的参数与之前不同。`
        : `调用 ${childId} 原来是 ${was}，现在变成了 ${now}。`,
    missing: ({ childId, was }) => `之前发起过调用 ${childId}（${was}），这次没有再发起。`,
    unknown_tool: "调用只完成了一部分，而这个工具已不存在。",
    invalid_input: "调用只完成了一部分，而它的参数这次没有通过检查。",
  },
} satisfies Record<string, Sentences>;

export function inChinese(kind: keyof typeof RUNTIME_ZH, code: string, facts: JsonObject = {}): string | undefined {
  const sentences: Sentences = RUNTIME_ZH[kind];
  const sentence = Object.hasOwn(sentences, code) ? sentences[code] : undefined;
  return typeof sentence === "function" ? sentence(facts) : sentence;
}
