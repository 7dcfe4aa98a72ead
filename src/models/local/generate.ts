import { randomInt } from "node:crypto";
import type { ModelReply, ModelRequest, Part, StreamOptions } from "../../core/index.ts";
import { forcedChoice } from "../wire/tool-choice.ts";
import type { Sampling } from "./catalog.ts";
import type { ChatModel } from "./chat-model.ts";
import type { GrammarState, Sequence, TokenBias } from "./engine-api.ts";
import type { CallFormat } from "./format/call-format.ts";
import { answerGrammar, callGrammar } from "./format/call-grammar.ts";
import { callOpeners, readCalls } from "./format/read-calls.ts";
import { ReplyText } from "./format/reply-text.ts";
import { isLooping } from "./repetition.ts";

export interface Generation {
  readonly request: ModelRequest;
  readonly prompt: string;
  /** The sequence holds all of these but the last. */
  readonly promptTokens: readonly number[];
  readonly sampling: Sampling;
  readonly maxTokens: number;
  readonly thinkingTokens: number;
}

/** How far back the presence penalty looks. */
const PENALISED_TOKENS = 64;
/** A file that is being written may well have equal lines. */
const ARGUMENT_PATIENCE = 8;
const LONG_ARGUMENT_CHARS = 200;

/** Generates one reply: free reasoning and text, then calls that a grammar holds to their tools' schemas. */
export async function generate(
  chatModel: ChatModel,
  sequence: Sequence,
  { request, prompt, promptTokens, sampling, maxTokens, thinkingTokens }: Generation,
  { signal, onDelta }: StreamOptions,
): Promise<Omit<ModelReply, "usage"> & { outputTokens: number }> {
  const { api, model, template, vocabulary } = chatModel;
  const { outputSchema, stop = [] } = request;
  const demanded = forcedChoice(request);
  const tools = request.tools.filter(({ name }) => typeof demanded !== "object" || name === demanded.tool);
  const mayCall = tools.length > 0 && request.toolChoice !== "none";
  const format = mayCall ? template.callFormat : undefined;
  const said = new ReplyText(prompt, { callOpeners: format ? callOpeners(format, tools) : [], stop }, onDelta);
  const decode = vocabulary.decoder(promptTokens);
  const generated: number[] = [];

  let grammar: GrammarState | undefined;
  const holdTo = async (text: string | undefined): Promise<void> => {
    if (!text) return;
    grammar = new api.LlamaGrammarEvaluationState({
      model,
      grammar: await model.llama.createGrammar({ grammar: text }),
    });
  };
  const answer = outputSchema && !mayCall ? answerGrammar(outputSchema) : undefined;
  const whole = demanded && format ? callGrammar(format, tools, "") : answer;
  if (said.phase === "start" && !(template.mayThink && thinkingTokens > 0)) await holdTo(whole);

  const { presencePenalty, ...choice } = sampling;
  const tokens = sequence.evaluate(promptTokens.slice(-1), {
    ...choice,
    seed: randomInt(2 ** 31),
    // Calls are spared: a penalty spoils the copying of paths and numbers.
    repeatPenalty: presencePenalty
      ? { penalty: 1, presencePenalty, punishTokens: () => (grammar ? [] : generated.slice(-PENALISED_TOKENS)) }
      : undefined,
    tokenBias: tools.length > 0 && !mayCall ? againstCalls(chatModel) : undefined,
    grammarEvaluationState: () => grammar,
  });

  let finish: ModelReply["finish"] = "stop";
  try {
    for (let next = await tokens.next(); !next.done; ) {
      signal.throwIfAborted();
      const before = said.phase;
      generated.push(next.value);
      said.write(decode(next.value));
      const looping = isLooping(generated, promptTokens, isInLongArgument(said, format) ? ARGUMENT_PATIENCE : 1);
      let forced: number[] | undefined;
      // Reasoning that has used its budget, or goes round in circles, is closed for the model, which then answers.
      if (said.phase === "reasoning" && (looping || generated.length >= thinkingTokens)) {
        const closing = `\n${said.closer}\n\n`;
        forced = [next.value, ...model.tokenize(closing, true, "trimLeadingSpace")];
        generated.push(...forced.slice(1));
        said.write(closing);
      } else if (looping) finish = "repeating";
      if (finish === "stop" && said.phase !== "stopped" && generated.length >= maxTokens) finish = "length";
      if (finish !== "stop" || said.phase === "stopped") break;
      if (format && said.phase === "calls" && before !== "calls") await holdTo(callGrammar(format, tools, said.calls));
      if (before === "reasoning" && said.phase === "text" && !said.text) await holdTo(whole);
      next = await tokens.next(forced);
    }
  } finally {
    await tokens.return();
  }
  said.end();

  const outputTokens = generated.length;
  if (finish === "repeating") {
    onDelta({ type: "reset" });
    return { text: "", calls: [], finish, outputTokens };
  }
  const isPlain = format && said.calls && finish === "stop" && !mayBeQuoted(said, format, request);
  const calls = isPlain ? readCalls(said.calls, format, tools) : undefined;
  // What is in doubt stays in the text, where the protocol looks for calls in any form and knows a quotation.
  const text = (said.text + (calls ? "" : said.calls)).trimEnd();
  return { text, reasoning: said.reasoning.trimEnd() || undefined, calls: calls ?? [], finish, outputTokens };
}

function isInLongArgument({ calls }: ReplyText, format: CallFormat | undefined): boolean {
  const start = format?.between ? calls.lastIndexOf(format.between) : 0;
  return calls.length - start > LONG_ARGUMENT_CHARS;
}

/** Calls inside a code block, or in a thread where a stranger's text has shown some. */
function mayBeQuoted({ text }: ReplyText, { start }: CallFormat, { messages }: ModelRequest): boolean {
  const shows = (part: Part): boolean => part.type === "text" && part.untrusted === true && part.text.includes(start);
  return (text.match(/^ *```/gm)?.length ?? 0) % 2 === 1 || messages.some(({ parts }) => parts.some(shows));
}

/** Rules out the token that opens a call, where the model has one for that alone. */
function againstCalls({ api, model, template }: ChatModel): TokenBias | undefined {
  const tag = /^(?:<[^<>]+>|\[[A-Z_]+\])/.exec(template.callFormat?.start ?? "")?.[0];
  const [token, ...more] = tag ? model.tokenize(tag, true, "trimLeadingSpace") : [];
  return token === undefined || more.length > 0 ? undefined : api.TokenBias.for(model).set(token, "never");
}
