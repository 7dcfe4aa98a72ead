const CODES = `USD EUR GBP CNY JPY HKD TWD MOP KRW SGD MYR THB VND IDR PHP INR AUD NZD CAD CHF SEK NOK DKK PLN CZK HUF
  RUB UAH TRY ILS AED SAR ZAR BRL MXN ARS BTC ETH USDT`.split(/\s+/);
const SPELLINGS: Readonly<Record<string, string>> = {
  USD: "US$ 美元 美金",
  EUR: "€ 欧元",
  GBP: "£ 英镑",
  CNY: "RMB CN¥ 人民币 元",
  JPY: "JP¥ 円 日元",
  HKD: "HK$ 港币 港元",
  TWD: "NT$ 新台币",
  KRW: "₩ 韩元",
  SGD: "S$ 新加坡元",
  INR: "₹",
  AUD: "A$ AU$ 澳元",
  NZD: "NZ$",
  CAD: "C$ CA$ 加元",
  PLN: "zł",
  BRL: "R$",
};
const CODE_OF = new Map([
  ...CODES.map((code) => [code, code] as const),
  ...Object.entries(SPELLINGS).flatMap(([code, all]) => all.split(" ").map((spelling) => [spelling, code] as const)),
]);
/** Signs that several currencies share, and which of those each may stand for when it is found beside it. */
const SHARED = new Map([
  ["$", ["USD"]],
  ["¥", ["CNY", "JPY"]],
  ["kr", ["SEK", "NOK", "DKK"]],
]);
const NAMES = [...CODE_OF.keys(), "kr"].sort((a, b) => b.length - a.length).join("|");

/** A currency's sign, code or Chinese name, in text that is in Unicode's NFKC form. */
export const CURRENCY: RegExp = new RegExp(`(?<![a-zA-Z])(?:${NAMES.replaceAll("$", "\\$")})(?![a-zA-Z])|\\p{Sc}`, "u");

export function isCurrency(text: string): boolean {
  return CODE_OF.has(text) || CODE_OF.has(text.toUpperCase()) || /^\p{Sc}$/u.test(text);
}

export function isSharedSign(spelling: string): boolean {
  return SHARED.has(spelling);
}

/** For each spelling, the first of them that means the same currency. */
export function sameCurrencies(spellings: readonly string[]): Map<string, string> {
  const codeOf = (spelling: string): string => CODE_OF.get(spelling) ?? CODE_OF.get(spelling.toUpperCase()) ?? spelling;
  const named = new Set(spellings.map(codeOf));
  const firsts = new Map<string, string>();
  return new Map(
    spellings.map((spelling) => {
      const meanings = SHARED.get(spelling)?.filter((code) => named.has(code)) ?? [];
      const code = (meanings.length === 1 && meanings[0]) || codeOf(spelling);
      if (!firsts.has(code)) firsts.set(code, spelling);
      return [spelling, firsts.get(code) as string];
    }),
  );
}

/** The different currencies that a text names. */
export function currenciesIn(text: string): string[] {
  const spellings = text.normalize("NFKC").match(new RegExp(CURRENCY, "gu")) ?? [];
  return [...new Set(sameCurrencies(spellings).values())];
}
