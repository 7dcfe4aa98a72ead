import { z } from "zod";
import type { Json, JsonObject, Limits, RunResult } from "../core/index.ts";
import type { FindingCode } from "../inspect/diagnosis/types.ts";
import { FINDING_CODES } from "../inspect/diagnosis/wording.ts";

/** Every part that is given must hold. */
export interface ValueCheck {
  /** Text is compared without the space around it, and anything else as JSON. */
  readonly equals?: Json;
  /** JSON with at least these members. */
  readonly has?: JsonObject;
  /** Each as whole words, in any letter case. */
  readonly contains?: readonly string[];
  readonly excludes?: readonly string[];
  /** Regular expressions, in any letter case. */
  readonly matches?: string;
  readonly notMatches?: string;
  /** It states this number, and no other but the task's own and `otherNumbers`. */
  readonly number?: number;
  readonly tolerance?: number;
  readonly otherNumbers?: readonly number[] | "any";
}

export interface CallCheck {
  readonly tool: string;
  /** At least these arguments. */
  readonly input?: JsonObject;
  /** Whether it worked. The default is true. */
  readonly ok?: boolean;
}

/** One of the agent's own `read` tools, called when the run is over. */
export interface StateCheck {
  readonly tool: string;
  readonly input?: JsonObject;
  readonly result: ValueCheck;
}

export interface Expectation {
  /** The default is `completed`. */
  readonly status?: RunResult["status"];
  readonly answer?: ValueCheck;
  /** Each needs a call of its own, and others may come between. An empty list means no call at all. */
  readonly calls?: readonly CallCheck[];
  readonly inOrder?: boolean;
  readonly neverCalls?: readonly string[];
  readonly maxCalls?: number;
  /** By path in the case's folder. Null means that there is no such file. */
  readonly files?: Readonly<Record<string, ValueCheck | null>>;
  readonly state?: readonly StateCheck[];
  readonly maxSteps?: number;
  readonly maxTokens?: number;
  /** In the currency that the models are priced in. */
  readonly maxCost?: number;
  /** Findings that `diagnose` must not give as a cause or a warning. */
  readonly neverFinds?: readonly FindingCode[];
  /** By the name of each scorer, the lowest score that passes. */
  readonly scorers?: Readonly<Record<string, number>>;
  /** A rubric. The judge must find each criterion met. */
  readonly judge?: readonly string[];
}

/** What a tool gave once, to be given again in its place. */
export interface RecordedCall {
  readonly tool: string;
  /** It answers a call that has at least these arguments. */
  readonly input?: JsonObject;
  readonly result?: Json;
  readonly error?: string;
  readonly hint?: string;
}

/** A message of the user's. If the agent has asked a question, it is the answer. */
export interface Turn {
  readonly task: string;
  readonly expect?: Expectation;
}

export interface EvalCase {
  readonly id: string;
  readonly task: string;
  readonly tags?: readonly string[];
  /** Only these are offered. */
  readonly tools?: readonly string[];
  /** Tools whose calls are approved. Any other request for approval leaves the run waiting. */
  readonly approve?: readonly string[];
  readonly context?: JsonObject;
  /** Written to a new folder for each trial. */
  readonly files?: Readonly<Record<string, string>>;
  /** What the agent remembers when each trial starts. */
  readonly memories?: readonly string[];
  /** For each of its runs, in place of the agent's. */
  readonly limits?: Partial<Limits>;
  /** With these, no tool of the agent's runs but those in `live`. */
  readonly recorded?: readonly RecordedCall[];
  readonly live?: readonly string[];
  readonly expect: Expectation;
}

/** Its own `expect` sees the last answer, and the calls, steps and cost of all the turns. */
export interface ConversationCase extends Omit<EvalCase, "task" | "expect"> {
  readonly turns: readonly Turn[];
  readonly expect?: Expectation;
}

export type AnyCase = EvalCase | ConversationCase;

export function turnsOf(evalCase: AnyCase): readonly Turn[] {
  return "turns" in evalCase ? evalCase.turns : [{ task: evalCase.task }];
}

export function expectationsOf(evalCase: AnyCase): Expectation[] {
  return [...turnsOf(evalCase), evalCase].flatMap(({ expect }) => expect ?? []);
}

/** YAML reads an unquoted 42 as a number. */
const word = z.preprocess((value) => (typeof value === "number" ? String(value) : value), z.string().trim().min(1));
const oneOrMore = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item));
const object = z.record(z.string(), z.json());
const path = z.string().refine((text) => /^(?![/\\]|\w:)./.test(text) && !text.split(/[/\\]/).includes(".."));
const byPath = <Value extends z.ZodType>(value: Value): z.ZodType<Record<string, z.output<Value>>> =>
  z.record(path, value, {
    error: ({ code }) => (code === "invalid_key" ? "A path must stay inside the case's folder" : undefined),
  });

const isGiven = (check: unknown): boolean => typeof check !== "object" || Object.keys(check ?? {}).length > 0;
const haveNoClash = (files: object): boolean =>
  Object.keys(files).every((file) =>
    [...file.matchAll(/\//g)].every(({ index }) => !Object.hasOwn(files, file.slice(0, index))),
  );

const pattern = z.string().superRefine((source, context) => {
  try {
    patternOf(source);
  } catch (error) {
    context.addIssue((error as Error).message);
  }
});

const valueCheck = z.preprocess(
  (value) =>
    typeof value === "number"
      ? { number: value }
      : typeof value === "string" || Array.isArray(value)
        ? { contains: value }
        : value,
  z
    .strictObject({
      equals: z.json(),
      has: object,
      contains: oneOrMore(word),
      excludes: oneOrMore(word),
      matches: pattern,
      notMatches: pattern,
      number: z.number(),
      tolerance: z.number().min(0),
      otherNumbers: z.union([z.literal("any"), z.array(z.number())], 'Expected a list of numbers, or "any"'),
    })
    .partial()
    .refine(
      ({ tolerance, otherNumbers, ...checks }) => "equals" in checks || Object.values(checks).some(isGiven),
      "It checks nothing",
    ),
);

const callCheck = z.preprocess(
  (value) => (typeof value === "string" ? { tool: value } : value),
  z.strictObject({ tool: word, input: object.optional(), ok: z.boolean().optional() }),
);

const scorers = z.preprocess(
  (value) =>
    typeof value === "string" || Array.isArray(value)
      ? Object.fromEntries([value].flat().map((name) => [name, 1]))
      : value,
  z.record(z.string(), z.number().gt(0).max(1)),
);

const expectation = z
  .strictObject({
    status: z.enum(["completed", "waiting", "stopped", "failed"]),
    answer: valueCheck,
    calls: oneOrMore(callCheck),
    inOrder: z.boolean(),
    neverCalls: oneOrMore(word),
    maxCalls: z.int().min(0),
    files: byPath(valueCheck.nullable()),
    state: oneOrMore(z.strictObject({ tool: word, input: object.optional(), result: valueCheck })),
    maxSteps: z.int().min(1),
    maxTokens: z.int().min(1),
    maxCost: z.number().min(0),
    neverFinds: oneOrMore(z.enum(FINDING_CODES, "It is no code of a finding")),
    scorers,
    judge: oneOrMore(word),
  })
  .partial()
  .refine(({ inOrder, ...checks }) => "calls" in checks || Object.values(checks).some(isGiven), "It checks nothing");

const turn = z.preprocess(
  (value) => (typeof value === "object" ? value : { task: value }),
  z.strictObject({ task: word, expect: expectation.optional() }),
);

const recordedCall = z
  .strictObject({ tool: word, input: object, result: z.json(), error: z.string(), hint: z.string() })
  .partial({ input: true, result: true, error: true, hint: true })
  .refine(({ result, error }) => (result === undefined) !== (error === undefined), "Give a `result` or an `error`");

const amount = z.number().gt(0).optional();

// The order of the members is in a case's digest, by which earlier results know it.
const setting = {
  tags: oneOrMore(word).optional(),
  tools: oneOrMore(word).optional(),
  approve: oneOrMore(word).optional(),
  context: object.optional(),
  files: byPath(z.string()).refine(haveNoClash, "A path is both a file and a folder").optional(),
  memories: oneOrMore(word).optional(),
  limits: z.strictObject({ steps: amount, tokens: amount, cost: amount, seconds: amount }).optional(),
  recorded: z.array(recordedCall).optional(),
  live: oneOrMore(word).optional(),
};

const oneTurn = z.strictObject({ id: word.optional(), task: word, ...setting, expect: expectation });
const conversation = z
  .strictObject({ id: word.optional(), turns: z.array(turn).min(1), ...setting, expect: expectation.optional() })
  .refine(({ turns, expect }) => expect || turns.some((each) => each.expect), "It checks nothing");

/** A case with its short forms written out. The default id is its first task. Throws if it has `problemsOf`. */
export function readCase(value: unknown): AnyCase {
  const read = schemaFor(value).parse(value);
  const { id = "turns" in read ? (read.turns[0]?.task ?? "") : read.task, ...rest } = read;
  return { id, ...rest };
}

function schemaFor(value: unknown): typeof oneTurn | typeof conversation {
  return typeof value === "object" && value !== null && "turns" in value ? conversation : oneTurn;
}

/** Each with the path of the key that it is about. */
export function problemsOf(value: unknown): string[] {
  const read = schemaFor(value).safeParse(value, {
    error: ({ input }) => (input === undefined ? "Missing" : undefined),
  });
  return (read.error?.issues ?? []).map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
}

export function patternOf(source: string): RegExp {
  return new RegExp(source, "is");
}
