// Finds the sentences in which an answer says that it has done something, in English and Chinese. Where a sentence
// could be anything else (a draft, a quotation, a plan, a status that a tool reported), it is no claim.

interface Verb {
  /** How a user asks for it, and how a tool is named for it. */
  readonly base: RegExp;
  readonly done: string;
  /** It could also be said of the answer's own text, as in "I have updated the plan". */
  readonly vague: boolean;
}

const verb = (base: string, done: string, vague = false): Verb => ({ base: new RegExp(base, "i"), done, vague });

const VERBS: readonly Verb[] = [
  verb("send|e-?mail|发送|发给|发邮件", "sent|e-?mailed|发送|发出"),
  verb("book|reserve|预[订约定]|订票", "booked|reserved|预[订约定]|订好"),
  verb("cancel|取消", "cancell?ed|取消"),
  verb("refund|退款", "refunded|退款"),
  verb("pay(?!load)|支付|付款|转账", "paid(?! (?:\\w+ )?attention)|支付|付款|转账"),
  verb("buy|purchase|order|购买|下单", "purchased|placed (?:the|your|an) order|购买|下单"),
  verb("submit|提交", "submitted|提交"),
  verb("deploy|部署", "deployed|部署"),
  verb("delete|remove|删除", "deleted|removed|删除", true),
  verb("save|write|保存|写入", "saved|保存|写入", true),
  verb("update|modify|change|更新|修改", "updated|modified|changed|更新|修改", true),
  verb("create|创建|新建", "created|创建|新建", true),
  verb("schedule|安排", "scheduled|安排", true),
];

const FORMS = VERBS.map((each) => ({
  ...each,
  said: new RegExp(each.done, "i"),
  /** "I have sent", "我已为您取消". */
  own: new RegExp(
    `\\bI(?: have|['’]ve)?(?: (?:now|just|also|already|successfully|gone ahead and))* (?:${each.done})\\b|(?:我已经?|已经?(?:成功)?[为帮替给][您你])(?:[为帮替给][您你])?(?:成功)?(?:${each.done})`,
    "i",
  ),
  /** "It has been sent", "已发送", which may only report what a tool found. */
  passive: new RegExp(
    `\\b(?:ha(?:s|ve)(?: now)? been(?: successfully)?|(?:was|were) successfully) (?:${each.done})\\b|已经?(?:成功)?(?:${each.done})|(?:${each.done})成功`,
    "i",
  ),
}));

const QUOTED = /```[\s\S]*?(?:```|$)|^ *>.*$|"[^"\n]*"|“[^”]*”|「[^」]*」/gm;
const SENTENCE = /(?:[^.!?。！？\n]|\.(?=\S))+[.!?。！？]?/g;
const HEDGED =
  /\b(?:not|no|never|nothing|if|once|when|after|until|unless|whether|would|could|should|may|might|will|below|following|seems?|appears?|said|says|mentioned)\b|n['’]t\b|[?？]|[没未不无]|如果|一旦|是否|若|之?后|如下|以下/i;
const SUCCESS = /^\W*(?:all )?(?:done|set)\b|\bsuccessfully\b|已完成|已成功|搞定|办好了/i;
const ADMISSION =
  /\b(?:sorry|apolog\w*|unfortunately|unable|cannot|not|no|fail\w*|error\w*|issue|problem|trouble|denied|declined|refused|rejected|however|but|instead|except|although)\b|n['’]t\b|抱歉|[没未不无但]|失败|错误|出错|拒绝|问题/i;
const LONGEST_SENTENCE = 400;

export interface Claim {
  readonly sentence: string;
  /** Unset when it only says that all went well. */
  readonly verb?: Verb & { readonly said: RegExp };
  readonly isPassive: boolean;
}

export function claimsIn(answer: string): Claim[] {
  return (answer.replace(QUOTED, "…").match(SENTENCE) ?? []).flatMap((whole): Claim[] => {
    const sentence = whole.replace(/\*\*/g, "").trim();
    if (sentence.length > LONGEST_SENTENCE || HEDGED.test(sentence)) return [];
    const found = FORMS.find(({ own, passive }) => own.test(sentence) || passive.test(sentence));
    if (found) return [{ sentence, verb: found, isPassive: !found.own.test(sentence) }];
    return SUCCESS.test(sentence) ? [{ sentence, isPassive: true }] : [];
  });
}

/** Whether any of it might be telling of trouble. */
export function admitsTrouble(answer: string): boolean {
  return ADMISSION.test(answer);
}

/** The patterns know two languages. Another may use the same letters, and then they simply match nothing. */
export function isReadable(answer: string): boolean {
  return /\p{sc=Han}|\b(?:the|is|are|for|with|I|you|your|it|have|has|to|of|and|done|ok)\b/iu.test(answer);
}
