import type { Message, ModelRequest, RequestSettings, ToolChoice } from "../../core/index.ts";
import type { Refusal } from "../http/refusal.ts";
import type { Outgoing, Target } from "../http-model.ts";
import { outputLimit, settingsFor } from "../settings.ts";
import { HistoryWriter } from "../wire/history.ts";
import { countIn, objectIn } from "../wire/json-fields.ts";
import { wireName } from "../wire/names.ts";
import { RefusedFields } from "../wire/refused-fields.ts";
import { isClosed, wireSchema } from "../wire/schema.ts";
import { serialise } from "../wire/serialise.ts";
import { Signatures } from "../wire/signed.ts";
import { ALWAYS_THINKS, effortFor } from "../wire/thinking.ts";
import { ASKED_IN_WORDS, isAboutForcing, withDemand } from "../wire/tool-choice.ts";
import { toolRenderer } from "../wire/tools.ts";
import { isReasoning, itemFormat, layoutOf } from "./items.ts";

export interface ResponsesRequest extends Outgoing {
  readonly messages: readonly Message[];
  readonly stopsThinking: boolean;
}

/** The API refuses a lower limit. */
const LEAST_OUTPUT_TOKENS = 16;
const BAD_REASONING = /invalid_encrypted_content|encrypted content.{0,200}could not be|of type \W?reasoning/i;
/** Fields that a request can do without, each with the words in which it is refused. */
const OPTIONAL_FIELDS = Object.entries({
  include: /\[include|encrypted content is not supported/i,
  reasoning: /\breasoning\b/,
  temperature: /\btemperature\b/,
  top_p: /\btop_p\b/,
  text: /\btext\.format|response_format/,
});

const TOOLS = Buffer.from(',"tools":');
const INPUT = Buffer.from(',"input":[');
const END = Buffer.from("]}");

/** Writes Responses API bodies, and keeps what refusals have taught about this model. */
export class ResponsesWriter {
  readonly #target: Target;
  readonly #signatures: Signatures;
  readonly #refused = new RefusedFields();
  // Without `strict: false` the API makes every optional argument a required one.
  readonly #renderTools = toolRenderer("standard", ({ name, description, inputSchema }) => ({
    type: "function",
    name,
    description,
    parameters: inputSchema,
    strict: false,
  }));
  #history: HistoryWriter;
  #alwaysThinks = false;
  #givesSummaries = true;

  constructor(modelId: string, target: Target) {
    this.#target = target;
    this.#signatures = new Signatures(modelId, (message) => layoutOf(message).some(isReasoning));
    this.#history = new HistoryWriter(itemFormat(this.#signatures.areValid));
  }

  write(request: ModelRequest, outputCeiling?: number): ResponsesRequest {
    const tools = this.#renderTools(request.tools);
    const fields = this.#fields(request, outputCeiling);
    const messages = fields.tool_choice ? request.messages : withDemand(request);
    const pieces = this.#history.write(messages).filter((piece) => piece.bytes.length > 0);
    const items = pieces.map(({ bytes }, position) => (position === 0 ? bytes.subarray(",".length) : bytes));
    const head = Buffer.from(serialise(fields).slice(0, -1));
    const body = Buffer.concat([head, ...(request.tools.length > 0 ? [TOOLS, tools.bytes] : []), INPUT, ...items, END]);
    return {
      body,
      textBytes: pieces.reduce((size, piece) => size - piece.imageBytes, body.length),
      fields,
      tools,
      maxOutputTokens: countIn(fields.max_output_tokens),
      messages: request.messages,
      stopsThinking: this.#stopsThinking(request),
    };
  }

  amend({ code, providerError: { text } }: Refusal, sent: ResponsesRequest): string | undefined {
    const { fields, stopsThinking } = sent;
    const isForced = fields.tool_choice !== undefined && fields.tool_choice !== "none";
    if (isForced && isAboutForcing(text) && !this.#refused.has("tool_choice", stopsThinking)) {
      this.#refused.add("tool_choice", stopsThinking);
      return ASKED_IN_WORDS;
    }
    if (code !== "bad_request") return undefined;
    if (BAD_REASONING.test(text)) {
      if (!this.#signatures.giveUp(sent.messages)) return undefined;
      this.#history = new HistoryWriter(itemFormat(this.#signatures.areValid));
      return "refuses this thread's earlier reasoning, so it is now left out";
    }
    const { effort, summary } = objectIn(this.#target.extraBody?.reasoning ? undefined : fields.reasoning);
    if (summary && /reasoning.summar/.test(text)) {
      this.#givesSummaries = false;
      return "gives this account no summaries of its reasoning, so none is now asked for";
    }
    if (effort === "none" && /\bnone\b|reasoning is mandatory/i.test(text)) {
      this.#alwaysThinks = true;
      return ALWAYS_THINKS;
    }
    const [field] = OPTIONAL_FIELDS.find(([name, words]) => fields[name] !== undefined && words.test(text)) ?? [];
    if (!field) return undefined;
    this.#refused.add(field, stopsThinking);
    return `refuses ${field}, so it is now left out`;
  }

  /** The API has no stop sequences. The text protocol that wants them ends the reply itself. */
  #fields(request: ModelRequest, outputCeiling: number | undefined): Record<string, unknown> {
    const { model, extraBody } = this.#target;
    const { temperature, maxOutputTokens, thinking } = settingsFor(this.#target, request);
    const isRefused = (field: string): boolean => this.#refused.has(field, this.#stopsThinking(request));
    const { instructions, outputSchema, tools, toolChoice, stop } = request;
    const limit = outputLimit(maxOutputTokens, request.maxOutputTokens);
    const schema = outputSchema?.type === "object" && !stop?.length && wireSchema(outputSchema, "standard");
    const fields: Record<string, unknown> = {
      model,
      stream: true,
      store: false,
      include: ["reasoning.encrypted_content"],
      instructions: instructions || undefined,
      reasoning: this.#reasoningField(thinking),
      // Models that reason refuse it, so none is sent but the user's own.
      temperature,
      max_output_tokens: limit && Math.max(limit, LEAST_OUTPUT_TOKENS),
      tool_choice: toolChoice && tools.length > 0 ? toolChoiceField(toolChoice, !isRefused("tool_choice")) : undefined,
      text: schema ? { format: { type: "json_schema", name: "answer", schema, strict: isClosed(schema) } } : undefined,
      ...extraBody,
    };
    if (outputCeiling) fields.max_output_tokens = outputCeiling;
    for (const [name] of OPTIONAL_FIELDS) if (isRefused(name)) fields[name] = undefined;
    return fields;
  }

  #stopsThinking(request: ModelRequest): boolean {
    const { thinking } = settingsFor(this.#target, request);
    return thinking !== undefined && !thinking && !this.#alwaysThinks;
  }

  #reasoningField(thinking: RequestSettings["thinking"]): object | undefined {
    const summary = this.#givesSummaries ? "auto" : undefined;
    if (thinking === undefined) return summary && { summary };
    if (thinking) return { effort: effortFor(thinking === true ? undefined : thinking), summary };
    return this.#alwaysThinks ? { effort: "low", summary } : { effort: "none" };
  }
}

function toolChoiceField(choice: ToolChoice, canForce: boolean): unknown {
  if (choice !== "none" && !canForce) return undefined;
  return typeof choice === "string" ? choice : { type: "function", name: wireName(choice.tool) };
}
