import { eachMatch, type Finder, spanOf } from "./finder.ts";

const ID_NUMBER = /(?<!\d\.?)\d{6}[ -]?\d{8}[ -]?\d{3}[\dXx](?!\d)/g;
const PROVINCE = /^(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])/;
const ID_WEIGHTS = [7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2];

/** Chinese resident ID numbers: a province, a real date of birth and the check character. */
export const findIdNumbers: Finder = (text, _path, spans, range) => {
  if (text.length < 18) return;
  eachMatch(ID_NUMBER, text, range, (match) => {
    const id = match[0].replace(/[ -]/g, "").toUpperCase();
    const sum = ID_WEIGHTS.reduce((total, weight, index) => total + weight * Number(id[index]), 0);
    if (id[17] === "10X98765432"[sum % 11] && PROVINCE.test(id) && isBirthDate(id.slice(6, 14))) {
      spans.push(spanOf(match, "id_number"));
    }
  });
};

function isBirthDate(digits: string): boolean {
  const [year, month, day] = [Number(digits.slice(0, 4)), Number(digits.slice(4, 6)), Number(digits.slice(6))];
  return year >= 1900 && year < 2100 && new Date(Date.UTC(year, month - 1, day)).getUTCMonth() === month - 1;
}

const CARD = /(?<!\d[.-]?)[2-69]\d{3}(?:\d{9,15}|([ -])(?:\d{4}\1\d{4}\1\d{4}(\1\d{1,3})?|\d{6}\1\d{4,5}))(?!\.?\d)/g;
/** By issuer: UnionPay, Visa, Mastercard, American Express, JCB, Diners, Discover, and older Chinese debit cards. */
const ISSUED_CARD =
  /^(?:62\d{14,17}|4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|35\d{14}|3[068]\d{12}|6[045]\d{14,17}|955\d{13,16})$/;
const CARD_WORD = /card(?!i)|visa|amex|unionpay|debit|(?<![a-z])(?:pan|cc)(?![a-z])|bank.?acc|卡|银联|[账帐][号户]/gi;
const OTHER_WORD = /order|invoice|tracking|serial|transaction|trade|timestamp|订单|单号|流水|编号|交易号|时间戳/gi;
const WORD_REACH = 32;
const ROW_REACH = 500;

/** One number in ten passes the checksum, so a card must also be grouped like one or be called one. */
export const findBankCards: Finder = (text, path, spans, range) => {
  if (text.length < 14) return;
  eachMatch(CARD, text, range, (match) => {
    const [whole, separator, tail = ""] = match;
    // What looks like a fifth group may be the month of expiry.
    const card = [whole, whole.slice(0, whole.length - tail.length)].find(isCardNumber);
    if (!card) return;
    const start = match.index;
    const end = start + card.length;
    const isCard =
      namesCard(columnHeading(text, start)) ??
      namesCard(text.slice(Math.max(0, start - WORD_REACH), start)) ??
      namesCard(path.slice(-2).join(" ").slice(-WORD_REACH)) ??
      (separator !== undefined || namesCard(/^[^\n,，。;；]*/.exec(text.slice(end, end + WORD_REACH / 2))?.[0] ?? ""));
    if (isCard) spans.push({ start, end, kind: "bank_card" });
  });
};

function isCardNumber(written: string): boolean {
  const digits = written.replace(/[ -]/g, "");
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const value = Number(digits[digits.length - 1 - place]) * (1 + (place % 2));
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 === 0 && ISSUED_CARD.test(digits);
}

/** The last keyword before the number decides: in "paid by card, order 62…" the number is an order's. */
function namesCard(label: string): boolean | undefined {
  const last = (words: RegExp): number => {
    let at = -1;
    eachMatch(words, label, undefined, ({ index }) => {
      at = index;
    });
    return at;
  };
  const [card, other] = [last(CARD_WORD), last(OTHER_WORD)];
  return card === other ? undefined : card > other;
}

/** In CSV or a Markdown table the word that names a number stands in the first line. */
function columnHeading(text: string, at: number): string {
  const before = text.slice(Math.max(0, at - ROW_REACH), at);
  if (!before.includes("\n")) return "";
  const [heading = ""] = text.slice(0, ROW_REACH).split("\n", 1);
  const delimiter = /[,\t|;]/.exec(heading)?.[0];
  if (!delimiter || heading.includes(":")) return "";
  const row = before.slice(before.lastIndexOf("\n") + 1).replace(/"[^"]*"/g, "");
  const name = heading.split(delimiter)[row.split(delimiter).length - 1] ?? "";
  return name.length <= WORD_REACH ? name : "";
}

const PHONE = new RegExp(
  [
    /(?:\+?86[ -]?)?1[3-9]\d([ -]?)\d{4}\1\d{4}/,
    /0\d{2,3}-[2-9]\d{6,7}/,
    /\+[1-9]\d{0,2}[ -]?(?:\(\d{1,4}\)[ -]?)?\d(?:[ -]?\d){6,11}/,
    /(?:\([2-9]\d\d\) ?|[2-9]\d\d-)\d{3}-\d{4}/,
  ]
    .map(({ source }) => String.raw`(?<!(?<!\\)[A-Za-z]|\d[.-]?)${source}(?![A-Za-z]|[.-]?\d)`)
    .join("|"),
  "g",
);

export const findPhones: Finder = (text, path, spans, range) => {
  eachMatch(PHONE, text, range, (match) => {
    const label = match.index === 0 ? (path.at(-1) ?? "") : text.slice(Math.max(0, match.index - 12), match.index);
    const isOrder = label.search(OTHER_WORD) >= 0 && !/phone|tel|mobile|电话|手机/i.test(label);
    if (!isOrder) spans.push(spanOf(match, "phone"));
  });
};

/** Anchored on the @, so that text without one costs a single scan. */
const EMAIL = /@(?<=((?<!\\)[\w.+-]{1,64})@)(?!\dx\.)(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}/g;

export const findEmails: Finder = (text, _path, spans, range) => {
  eachMatch(EMAIL, text, range, (match) =>
    spans.push(spanOf(match, "email", match[0].length + (match[1]?.length ?? 0))),
  );
};
