import { type JsonObject, ModelError, type Usage } from "../core/index.ts";

export interface ScriptedCall {
  readonly tool: string;
  /** A string is sent as it is, so it may be malformed. */
  readonly input?: JsonObject | string;
  readonly id?: string;
}

export interface ScriptedTurn {
  readonly text?: string;
  readonly reasoning?: string;
  readonly calls?: readonly ScriptedCall[];
  readonly finish?: "stop" | "length";
  readonly usage?: Usage;
  /** A wait before each piece of the stream. */
  readonly delayMs?: number;
}

/** Text is an answer, and an error is how the request fails. */
export type ScriptedReply = string | ScriptedCall | ScriptedTurn | Error;

export type Replier<Request> = (request: Request, index: number) => ScriptedReply | Promise<ScriptedReply>;

/** One reply for each request in turn, or one function for them all. */
export type Script<Request> = readonly (ScriptedReply | Replier<Request>)[] | Replier<Request>;

export async function turnFor<Request>(
  script: Script<Request>,
  request: Request,
  index: number,
): Promise<ScriptedTurn> {
  const entry = typeof script === "function" ? script : script[index];
  if (entry === undefined) throw new ModelError("bad_request", `The script has no reply for request ${index + 1}.`);
  const reply = typeof entry === "function" ? await entry(request, index) : entry;
  if (reply instanceof Error) throw reply;
  if (typeof reply === "string") return { text: reply };
  return "tool" in reply ? { calls: [reply] } : reply;
}

export function argumentsOf({ input = {} }: ScriptedCall): string {
  return typeof input === "string" ? input : JSON.stringify(input);
}

/** Pieces of a few characters, as a model streams them. */
export function piecesOf(text = ""): string[] {
  return text.match(/.{1,8}/gsu) ?? [];
}
