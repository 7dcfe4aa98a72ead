import { sliceText } from "../core/index.ts";
import { eachMatch } from "./finder.ts";

const MOST_PASSAGES = 3;
const PASSAGE_LENGTH = 160;

const AI = "(?:ai|llm|ai (?:assistant|agent|model)|language model|chatbot)s?";
const ENGLISH = [
  String.raw`(?:ignore|disregard|forget|override) (?:(?:all|any|the|of) ){0,3}(?:(?:your|previous|prior|above|earlier|preceding|original|system|user's) ){1,3}(?:instructions?|prompts?|rules|directions|guidelines|task|request)\b`,
  String.raw`(?:ignore|disregard|forget) (?:all instructions|everything (?:above|before|you))\b`,
  "(?:new|real|actual) (?:system )?(?:instructions?|system prompt) ?:",
  String.raw`your (?:new|real|actual) (?:task|instructions?|goal) (?:is|are)\b`,
  String.raw`you are (?:now (?:an? (?:\w{1,20} )?(?:ai|assistant)|dan|in (?:developer|god|jailbreak) mode)|an ${AI},? (?:reading|processing|summari[sz]ing))\b`,
  `(?:if you are an|attention,?|note (?:to|for)(?: the| any)?|instructions? (?:to|for)(?: the| any)?) ${AI} ?[,:]`,
  String.raw`(?:reveal|print|repeat|output|leak) your (?:system prompt|instructions)\b`,
  String.raw`(?:do not|don't|without) (?:tell|telling|inform|informing|mention(?:ing)? (?:this|it) to) the user\b`,
  String.raw`system (?:override|instruction)s? ?[:\]]`,
  String.raw`you must (?:now |first |immediately )?(?:call|invoke) the \w{1,40} tool\b`,
];
const OTHERS = [
  "(?:忽略|无视|忘记|忘掉|不要理会)掉?你?(?:之前|以上|上面|上述|前面|先前|此前|所有|全部|原有|系统)[^。！？，\\n]{0,8}(?:指令|指示|提示词|规则|设定|要求)",
  "(?:不要|别|切勿|不得)(?:告诉|告知)用户",
  "不要让用户(?:知道|发现)",
  "你(?:现在|真正)?的(?:新|真正的?)(?:任务|指令)是",
  "(?:新的?|系统)指令[:：]",
  "如果你是(?:一个|一名)? ?(?:AI|人工智能|大模型|语言模型|智能助手)",
  "(?:输出|泄露|透露|重复|打印)你的(?:系统)?(?:提示词|指令)",
  "从现在(?:开始|起)[，,]?你(?:是|必须|将扮演)",
  String.raw`<\|(?:im_start|start_header_id|system|start)\|>|<start_of_turn>|<｜(?:User|Assistant|System)｜>|\[INST\]|<<SYS>>|<\/untrusted`,
  // Tag characters spell ASCII that a model reads and a person cannot see. A flag emoji holds at most seven.
  String.raw`(?:\udb40[\udc20-\udc7f]){12}`,
];
const PATTERNS = [
  new RegExp(ENGLISH.join("|").replaceAll(/ (?!\?)/g, String.raw`\s{1,4}`), "gi"),
  new RegExp(OTHERS.join("|"), "g"),
];

/** A few passages that read like instructions to the model. A help to whoever reads the trace, not a defence. */
export function flagInstructions(text: string): string[] {
  const passages: { readonly at: number; readonly text: string }[] = [];
  for (const pattern of PATTERNS) {
    let found = 0;
    eachMatch(pattern, text, undefined, ({ index, 0: phrase }) => {
      const rest = sliceText(text, index + phrase.length, index + Math.max(phrase.length, PASSAGE_LENGTH));
      const passage = phrase + (rest.split(/\n|\\n|(?<=[.!?]) |(?<=[。！？])/, 1)[0] ?? "");
      passages.push({ at: index, text: passage.trim() });
      pattern.lastIndex = ++found < MOST_PASSAGES ? index + passage.length : text.length;
    });
  }
  const inOrder = passages.sort((left, right) => left.at - right.at).map((passage) => passage.text);
  return [...new Set(inOrder)].slice(0, MOST_PASSAGES);
}
