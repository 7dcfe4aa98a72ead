/** A task that one call can solve. The tasks and their answers are model-labelled. */
export interface Task {
  readonly kind: "arithmetic" | "fact" | "table";
  readonly question: string;
  /** What the answer must state. */
  readonly expected: string | number;
  /** What else the file holds that a wrong answer would state. */
  readonly rivals?: readonly string[];
  readonly file?: { readonly path: string; readonly text: string };
}

export function arithmetic(question: string, expected: number): Task {
  return { kind: "arithmetic", question, expected };
}

/** Makes tasks about one file. `@` in a question stands for its path. */
export function file(
  path: string,
  text: string,
): {
  fact(question: string, expected: string | number, ...rivals: string[]): Task;
  table(question: string, expected: number): Task;
} {
  const about = (question: string): Pick<Task, "question" | "file"> => ({
    question: question.replace("@", path),
    file: { path, text },
  });
  return {
    fact: (question, expected, ...rivals) => ({ kind: "fact", ...about(question), expected, rivals }),
    table: (question, expected) => ({ kind: "table", ...about(question), expected }),
  };
}

const numbersIn = (text: string): number[] =>
  Array.from(text.matchAll(/(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?/g), ([number]) => Number(number.replaceAll(",", "")));

/**
 * The answer states the expected value, with no denial and no rival. A number must be the only one in it
 * that the question did not give, so reciting a whole result does not pass.
 */
export function isRight({ question, expected, rivals = [] }: Task, answer: string): boolean {
  const states = (value: string): boolean =>
    new RegExp(`(?<![a-z\\d])${value.replace(/[^\w\s]/g, "\\$&")}(?![a-z\\d])`, "i").test(answer);
  if (/\b(?:not|no|never|cannot|error)\b|n't/i.test(answer) || rivals.some(states)) return false;
  if (typeof expected === "string") return states(expected);
  const given = numbersIn(question);
  const stated = numbersIn(answer);
  return stated.includes(expected) && stated.every((number) => number === expected || given.includes(number));
}
