const ONES =
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety";
const VALUES = new Map<string, number>([
  ...ONES.split(" ").map((word, at) => [word, at] as const),
  ...TENS.split(" ").map((word, at) => [word, (at + 2) * 10] as const),
  ...[..."零一二三四五六七八九"].map((word, at) => [word, at] as const),
  ["两", 2],
]);
const SCALES = new Map(
  Object.entries({ dozen: 12, hundred: 100, thousand: 1e3, million: 1e6, 十: 10, 百: 100, 千: 1e3, 万: 1e4, 亿: 1e8 }),
);
/** These multiply all that stands before them, as in "two hundred thousand". */
const GROUPING = ["thousand", "million", "万", "亿"];

const ENGLISH = `(?:${[...VALUES.keys(), ...SCALES.keys()].filter((word) => word.length > 1).join("|")})\\b`;
const PHRASE = new RegExp(
  `\\b${ENGLISH}(?:(?:[ -]| and )${ENGLISH}){0,9}|[零一二两三四五六七八九十百千万亿]{1,20}`,
  "gi",
);

/** The numbers that a text spells out, in English or Chinese, such as "two hundred and fifty" and "两百五". */
export function numbersInWords(text: string): number[] {
  return [...text.matchAll(PHRASE)].flatMap(([phrase]) => {
    const words = phrase.toLowerCase().match(/[a-z]+|[^ -]/g) ?? [];
    let [total, group, last, scale] = [0, 0, 0, 1];
    for (const word of words) {
      const by = SCALES.get(word);
      if (by === undefined) last += VALUES.get(word) ?? 0;
      else if (GROUPING.includes(word)) [total, group, last] = [total + (group + last || 1) * by, 0, 0];
      else [group, last] = [group + (last || 1) * by, 0];
      scale = by ?? (word === "零" ? 1 : scale);
    }
    // In Chinese a last digit may stand for the next lower place: 两百五 is 250.
    const isShortened = !/[a-z]/i.test(phrase) && scale > 10;
    return [
      total + group + (isShortened ? (last * scale) / 10 : last),
      ...words.flatMap((word) => VALUES.get(word) ?? []),
    ];
  });
}
