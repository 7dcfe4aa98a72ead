import { ModelError, type ModelReply, type ModelRequest } from "../../core/index.ts";
import { fewestInMessages, fewestTokens, wordsOf } from "./fewest-tokens.ts";
import { PADDING_TOKENS, padded, type Recount } from "./recount.ts";

const BYTES_PER_TOKEN = 4;
const FRAME_TOKENS = 5;
/** What a template may add of its own, such as a date. */
const PREAMBLE_TOKENS = 40;

/**
 * Finds out when a server takes tools that its chat template never shows to the model. The proof is that the prompt
 * without them, and with a few more words, counts just those words more.
 */
export class DroppedToolsCheck {
  #toolsArrive = false;

  /** `isLlamaCpp`: it drops tools without a word, behind a template that may be too long for the count to show it. */
  async review(request: ModelRequest, reply: ModelReply, isLlamaCpp: boolean, recount: Recount): Promise<void> {
    if (reply.calls.length > 0) this.#toolsArrive = true;
    const counted = reply.usage?.inputTokens;
    // Under any choice the prompt may differ from the bare one by more than its tools.
    if (this.#toolsArrive || !counted || request.tools.length === 0 || request.toolChoice) return;
    if (!isLlamaCpp && !fitsMessagesAlone(counted, request)) return;
    // It may be a call that the server left in the text.
    if (request.tools.some(({ name }) => reply.text.includes(name))) return;

    const bare = padded({ ...request, tools: [], outputSchema: undefined });
    const again = await recount(bare, `counted ${counted} tokens, which may not include the tools`);
    const growth = (again ?? counted) - counted;
    if (growth >= PADDING_TOKENS.least && growth <= PADDING_TOKENS.most) {
      const proof = `the prompt is ${counted} tokens with or without them`;
      throw new ModelError("tools_unsupported", `The server takes tools but never shows them to the model: ${proof}.`);
    }
    this.#toolsArrive = true;
  }
}

function fitsMessagesAlone(counted: number, { instructions, messages, tools }: ModelRequest): boolean {
  const tokensIn = (text: string): number => Buffer.byteLength(text) / BYTES_PER_TOKEN + FRAME_TOKENS;
  const inMessages = messages.reduce((sum, message) => sum + tokensIn(wordsOf(message)), tokensIn(instructions));
  const inTools = tokensIn(
    JSON.stringify(tools.map(({ name, description, inputSchema }) => [name, description, inputSchema])),
  );
  const most = inMessages * 1.2 + Math.min(inTools / 2, PREAMBLE_TOKENS);
  return counted < most && counted >= fewestTokens(instructions) + fewestInMessages(messages);
}
