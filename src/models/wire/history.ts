import type { AssistantMessage, Message, Part, ToolCall, ToolMessage } from "../../core/index.ts";
import type { CallIdStyle } from "../dialect.ts";
import { wireCallId } from "./names.ts";
import { serialise } from "./serialise.ts";

/** How one API writes messages. Each method gives the JSON values for one message; none leaves it out. */
export interface HistoryFormat {
  readonly callIds: CallIdStyle;
  user(parts: readonly Part[]): readonly unknown[];
  assistant(message: AssistantMessage, ids: readonly string[]): readonly unknown[];
  tool(message: ToolMessage, id: string): readonly unknown[];
}

export interface Piece {
  readonly role: Message["role"];
  /** JSON values, each with a comma before it. */
  readonly bytes: Buffer;
  /** The wire ids of the calls that it makes or answers. */
  readonly ids: readonly string[];
  /** How many of the bytes are images, which say nothing about tokens. */
  readonly imageBytes: number;
}

const NO_IDS: readonly string[] = [];
const NO_RESULT = "No result was recorded for this call. It may or may not have run.";

/** Renders histories, serialising each message once. Whatever it is given, each call comes out with one result. */
export class HistoryWriter {
  readonly #format: HistoryFormat;
  readonly #rendered = new WeakMap<Message, Piece>();

  constructor(format: HistoryFormat) {
    this.#format = format;
  }

  write(messages: readonly Message[]): Piece[] {
    const pieces: Piece[] = [];
    let taken: Set<string> | undefined;
    for (let index = 0; index < messages.length; index++) {
      const message = messages[index] as Message;
      if (message.role !== "assistant") {
        pieces.push(message.role === "user" ? this.#user(message) : this.#orphan(message));
        continue;
      }
      let piece = this.#rendered.get(message);
      if (!piece) {
        taken ??= idsIn(pieces);
        piece = this.#assistant(message, taken);
      } else if (taken) for (const id of piece.ids) taken.add(id);
      pieces.push(piece);
      index += this.#writeResults(pieces, message.calls, piece.ids, messages, index + 1);
    }
    return pieces;
  }

  /** Returns how many messages it used. */
  #writeResults(
    pieces: Piece[],
    calls: readonly ToolCall[],
    ids: readonly string[],
    messages: readonly Message[],
    from: number,
  ): number {
    let used = 0;
    for (let position = 0; position < calls.length; position++) {
      const call = calls[position] as ToolCall;
      const next = messages[from + used];
      const answers = next?.role === "tool" && next.call.key === call.key;
      if (answers) used++;
      pieces.push(this.#result(answers ? next : missingResult(call), ids[position] as string));
    }
    return used;
  }

  #user(message: Message): Piece {
    const known = this.#rendered.get(message);
    return known ?? this.#keep(message, pieceOf("user", this.#format.user(message.parts), NO_IDS, message.parts));
  }

  #orphan({ call, parts }: ToolMessage): Piece {
    const label: Part = { type: "text", text: `The result of an earlier call to ${call.tool}:` };
    return pieceOf("user", this.#format.user([label, ...parts]), NO_IDS, parts);
  }

  #assistant(message: AssistantMessage, taken: Set<string>): Piece {
    const ids = message.calls.map((call) => wireCallId(call, this.#format.callIds, taken));
    return this.#keep(message, pieceOf("assistant", this.#format.assistant(message, ids), ids));
  }

  #result(message: ToolMessage, id: string): Piece {
    const known = this.#rendered.get(message);
    if (known?.ids[0] === id) return known;
    return this.#keep(message, pieceOf("tool", this.#format.tool(message, id), [id], message.parts));
  }

  #keep(message: Message, piece: Piece): Piece {
    this.#rendered.set(message, piece);
    return piece;
  }
}

function idsIn(pieces: readonly Piece[]): Set<string> {
  const ids = new Set<string>();
  for (const piece of pieces) if (piece.role === "assistant") for (const id of piece.ids) ids.add(id);
  return ids;
}

function missingResult(call: ToolCall): ToolMessage {
  return { role: "tool", call, ok: false, parts: [{ type: "text", text: NO_RESULT }], seq: 0 };
}

function pieceOf(
  role: Piece["role"],
  values: readonly unknown[],
  ids: readonly string[],
  parts?: readonly Part[],
): Piece {
  const bytes = values.length > 0 ? listed(serialise(values)) : Buffer.alloc(0);
  const imageBytes = parts?.reduce((sum, part) => sum + (part.type === "image" ? part.url.length : 0), 0) ?? 0;
  return { role, bytes, ids, imageBytes };
}

/** "[a,b]" as ",a,b". Not from Node's Buffer pool, where it would keep old request bodies in the same slab from being freed. */
function listed(json: string): Buffer {
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(json) - 1);
  bytes.write(json);
  return bytes.fill(",", 0, 1);
}
