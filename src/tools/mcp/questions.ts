import { setTimeout as sleep } from "node:timers/promises";
import type * as Sdk from "@modelcontextprotocol/client";
import { type CallState, findCall, type JsonObject, sameJson, type ToolContext, ToolError } from "../../core/index.ts";
import { outsideSchema } from "../schema.ts";
import { type Connection, type ToolCall, versionOf } from "./connection.ts";
import type { Exchange, Question } from "./exchange.ts";

/** What a server asked at one time, as the journal keeps it. */
interface Round {
  readonly questions: Readonly<Record<string, Question>>;
  /** The server holds the request open for the answer. Otherwise the request ended, and is made again with it. */
  readonly isHeld?: boolean;
  readonly requestState?: string;
  /** Of the tool's definition. */
  readonly version: string;
}

interface Answered extends Round {
  readonly answers: Readonly<Record<string, Sdk.ElicitResult>>;
}

export interface Called {
  readonly result: Sdk.CallToolResult;
  /** The server stopped waiting before the user's answer came. */
  readonly missedAnswer: boolean;
}

const MOST_ROUNDS = 50;
const POLL_MS = 250;
const LONGEST_MESSAGE = 2_000;

/**
 * Makes a call, and turns each of the server's questions into a wait. This code runs again after a wait, so each round
 * is journalled first, and it goes on from the last one: nothing that was sent is sent again unasked.
 */
export async function callWithQuestions(
  server: Connection,
  call: ToolCall,
  context: ToolContext,
  isRepeatable: boolean,
): Promise<Called> {
  const journal = new Rounds(server.name, context);
  const version = versionOf(call.tool);
  const earlier = await journal.replay();
  let last = earlier.at(-1);
  let exchange = last?.isHeld ? server.release(context.idempotencyKey) : undefined;
  /** Answers for a call that starts afresh, in case it asks the same again. */
  let ready: Answered[] = [];
  if (last && !exchange) {
    if (last.version !== version) throw new ToolError(`${call.tool.name} changed while it waited, so it was given up.`);
    if (last.isHeld) {
      if (!isRepeatable) await journal.requireRetry(last);
      [ready, last] = [earlier, undefined];
    }
  }
  let missedAnswer = false;
  for (let turns = 0; turns < MOST_ROUNDS; turns++) {
    if (exchange && last && !giveAnswer(exchange, last)) missedAnswer = true;
    exchange ??= server.start({ ...call, ...continuationOf(last) }, context.userId);
    const move = await exchange.next(context);
    let round: Round;
    if ("question" in move) round = { questions: { held: move.question }, isHeld: true, version };
    else if (move.reply.resultType !== "input_required")
      return { result: move.reply as Sdk.CallToolResult, missedAnswer };
    else round = { ...roundOf(move.reply as Sdk.InputRequiredResult), version };
    if (!round.isHeld) exchange = undefined;
    const known = ready.find(({ questions }) => sameJson(questions, round.questions));
    ready = ready.filter((each) => each !== known);
    if (Object.keys(round.questions).length === 0) await sleep(POLL_MS, undefined, { signal: context.signal });
    if (known || Object.keys(round.questions).length === 0) {
      last = { ...round, answers: known?.answers ?? {} };
      continue;
    }
    if (exchange) server.hold(context.idempotencyKey, exchange);
    last = await journal.ask(round);
    server.release(context.idempotencyKey);
  }
  exchange?.abandon();
  throw new ToolError(`The MCP server "${server.name}" asked over ${MOST_ROUNDS} times.`, { outcomeUnknown: true });
}

function giveAnswer(exchange: Exchange, { questions, answers }: Answered): boolean {
  return Boolean(questions.held && answers.held && exchange.answer(questions.held, answers.held));
}

function continuationOf(last: Answered | undefined): Partial<ToolCall> {
  if (!last) return {};
  const { answers, requestState } = last;
  return { requestState, ...(Object.keys(answers).length > 0 && { inputResponses: answers }) };
}

function roundOf({ inputRequests = {}, requestState }: Sdk.InputRequiredResult): Omit<Round, "version"> {
  const questions = Object.entries(inputRequests).map(([id, request]) => {
    if (request.method !== "elicitation/create" || !("requestedSchema" in request.params)) {
      throw new ToolError(`The server needs something that is not offered here (${request.method}).`);
    }
    return [id, { message: request.params.message, schema: request.params.requestedSchema }];
  });
  return { questions: Object.fromEntries(questions), requestState };
}

/** A call's rounds and their answers, kept as its children. */
class Rounds {
  readonly #server: string;
  readonly #context: ToolContext;
  /** Those of the times that this code ran before. */
  readonly #children: readonly CallState[];
  #count = 0;

  constructor(server: string, context: ToolContext) {
    const call = context.runtime && findCall(context.runtime.thread.run, context.callId);
    this.#server = server;
    this.#context = context;
    this.#children = call?.children.slice(call.firstChild) ?? [];
  }

  async replay(): Promise<Answered[]> {
    const rounds: Answered[] = [];
    while (this.#child(`round ${this.#count + 1}`)) rounds.push(await this.ask());
    return rounds;
  }

  /** Without a round, it takes the next from the journal. */
  async ask(given?: Round): Promise<Answered> {
    const name = `round ${++this.#count}`;
    const round = (await this.#context.once(name, () => given as unknown)) as Round;
    const answers: [string, Sdk.ElicitResult][] = [];
    for (const [id, question] of Object.entries(round.questions)) {
      answers.push([id, await this.#answerTo(question, `${name}: ${answers.length + 1}`)]);
    }
    return { ...round, answers: Object.fromEntries(answers) };
  }

  /** A write whose open request is gone may have done part of its work, so only a person can have it made again. */
  async requireRetry({ answers }: Answered): Promise<void> {
    const ended = `The call to the MCP server "${this.#server}" ended while it waited for the answer, which it never got.`;
    if (answers.held?.action !== "accept") throw new ToolError(`${ended} What it did before it asked is not undone.`);
    const name = `lost ${this.#count}`;
    if (this.#child(name)) return;
    await this.#context.once(name, () => true);
    const advice = "It may have done part of its work. A retry starts it again, and gives it the answer.";
    throw new ToolError(`${ended} ${advice}`, { outcomeUnknown: true });
  }

  async #answerTo({ message, schema }: Question, key: string): Promise<Sdk.ElicitResult> {
    // The journal's own name for a wait may have been redacted, and must be repeated exactly.
    const name = String(this.#child(key)?.input.name ?? `${this.#server} asks: ${message.slice(0, LONGEST_MESSAGE)}`);
    try {
      const content = (await this.#context.runtime.ask?.(name, { schema: outsideSchema(schema), key })) as JsonObject;
      return { action: "accept", content: content as Sdk.ElicitResult["content"] };
    } catch (error) {
      if ((error as ToolError).code === "denied") return { action: "decline" };
      throw error;
    }
  }

  #child(key: string): CallState | undefined {
    return this.#children.find((child) => child.key === key);
  }
}
