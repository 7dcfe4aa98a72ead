import {
  type CallState,
  EARLIER_REPLY,
  type EarlierMessage,
  findCall,
  isJsonObject,
  type JournalEvent,
  type Json,
  type Observation,
  type Part,
  READ_RESULT_TOOL,
  type RunningThread,
  specOf,
  type ToolEffect,
} from "../../core/index.ts";
import { isAnswer } from "../../memory/quoting.ts";
import { fromShown } from "../../runtime/memory/shown.ts";
import { KnownNumbers, textsOf } from "./figures.ts";
import { numbersInWords } from "./number-words.ts";

interface Source {
  readonly seq: number;
  readonly content: Json;
  readonly kind: "task" | "setup" | "result";
  /** In lower case. Made when it is first searched. */
  text?: string;
}

/** A call that succeeded, or may have. */
export interface Deed {
  readonly seq: number;
  readonly tool: string;
  readonly input: Json;
  /** Unset when the journal does not say. */
  readonly effect?: ToolEffect;
}

/** A recalled memory that a model wrote. */
export interface Saved {
  readonly seq: number;
  readonly text: string;
  readonly savedIn: string;
}

/** After these, nobody can say that the call did nothing. */
const MAY_HAVE_WORKED = ["outcome_unknown", "invalid_output", "timeout", "cancelled"];

/** All that a thread was told by anyone but a model, and all that it did. Examples are left out: a copy from one is wrong. */
export class Sources {
  readonly deeds: Deed[] = [];
  /** Those that have yet to be given to `addSaved`. */
  readonly saved: Saved[] = [];
  readonly calledTools = new Set<string>();
  /** No rule can tell what a model read in an image. */
  sawImage = false;
  readonly #all: Source[] = [];
  readonly #numbers = new KnownNumbers();
  readonly #origins = new Set<Sources>();
  #numbered = 0;

  /** `thread` is the state after the event. */
  add(event: JournalEvent, thread: RunningThread): void {
    const { seq } = event;
    switch (event.type) {
      case "agent.configured": {
        const { instructions, tools } = event.config;
        const definitions = tools.map(({ description, inputSchema }) => [description, inputSchema as Json]);
        this.#keep(seq, "setup", [instructions, definitions]);
        break;
      }
      case "run.started":
      case "message.received":
        this.#addParts(seq, event.input);
        break;
      case "history.added":
        this.#addEarlier(seq, event.message);
        break;
      case "memory.recalled":
        this.#keep(seq, "setup", this.#withoutModelsWords(seq, event.memories as unknown as Json));
        break;
      case "hint.added":
      case "note.added":
        this.#keep(seq, "setup", event.text);
        break;
      case "decision.made":
        this.#keep(seq, "setup", (event.decision.type === "approve" && event.decision.input) || "");
        break;
      case "tool.finished":
      case "tool.reported": {
        const call = findCall(thread.run, event.callId);
        if (call && !call.kind) this.#addCall(seq, call, event.observation, effectOf(thread, call));
        else this.#addResult(seq, event.observation);
      }
    }
  }

  /** A sub-agent's answer is a model's words. What it read and did counts in their place. */
  addSubagent({ tool, input, result }: CallState, child: Sources | undefined): void {
    if (!result) return;
    const { seq, observation } = result;
    if (!child) {
      // With its thread gone, its word has to be taken.
      this.#addResult(seq, observation);
      this.deeds.push({ seq, tool, input });
      return;
    }
    // Its first source is its task, which this thread's model wrote.
    for (const { kind, content } of child.#all.slice(1)) this.#keep(seq, kind, content);
    for (const deed of child.deeds) this.deeds.push({ ...deed, seq });
    this.sawImage ||= child.sawImage;
  }

  /** What the thread that saved a memory had been told counts in its place. With that thread gone, its word is taken. */
  addSaved({ seq, text }: Saved, origin: Sources | undefined): void {
    if (!origin) this.#keep(seq, "setup", text);
    else if (!this.#origins.has(origin)) {
      this.#origins.add(origin);
      this.#keep(
        seq,
        "setup",
        origin.#all.map(({ kind, content }) =>
          kind === "task" ? [content, numbersInWords(String(content))] : content,
        ),
      );
    }
  }

  /** Reads the numbers of what has been added. `pace` lets other work in between two sources. */
  async numbers(pace: () => Promise<void> | undefined): Promise<KnownNumbers> {
    for (; this.#numbered < this.#all.length; this.#numbered++) {
      const { seq, kind, content } = this.#all[this.#numbered] as Source;
      this.#numbers.add(kind === "task" ? [content, numbersInWords(String(content))] : content, seq);
      await pace();
    }
    return this.#numbers;
  }

  /** Whether a source has this text, in any letter case. */
  holds(
    wanted: string | RegExp,
    { before = Infinity, kind }: { before?: number; kind?: Source["kind"] } = {},
  ): boolean {
    const lower = typeof wanted === "string" ? wanted.toLowerCase() : wanted;
    return this.#all.some((source) => {
      if (source.seq >= before || (kind && source.kind !== kind)) return false;
      source.text ??= [...textsOf(source.content, true)].join("\n").normalize("NFKC").toLowerCase();
      return typeof lower === "string" ? source.text.includes(lower) : lower.test(source.text);
    });
  }

  #keep(seq: number, kind: Source["kind"], content: Json): void {
    this.#all.push({ seq, kind, content });
  }

  #addParts(seq: number, parts: readonly Part[]): void {
    for (const part of parts) {
      if (part.type === "image") this.sawImage = true;
      else if (part.source !== EARLIER_REPLY) this.#keep(seq, part.untrusted ? "result" : "task", part.text);
    }
  }

  #addEarlier(seq: number, message: EarlierMessage): void {
    if ("parts" in message) this.#addParts(seq, message.parts);
    else if (message.role === "tool") this.#addResult(seq, message.observation);
    else {
      for (const { tool, input } of message.calls) {
        this.calledTools.add(tool);
        this.deeds.push({ seq, tool, input });
      }
    }
  }

  #addCall(seq: number, call: CallState, observation: Observation, effect: Deed["effect"]): void {
    const { tool, input, subagent, settledBy, result } = call;
    this.calledTools.add(tool);
    const mayHaveWorked = observation.ok || MAY_HAVE_WORKED.includes(observation.code);
    if (mayHaveWorked && !result?.rehearsed) this.deeds.push({ seq, tool, input, effect });
    if (settledBy?.type === "answer") this.#keep(seq, "task", settledBy.text);
    else if (!subagent) this.#addResult(seq, observation);
  }

  #addResult(seq: number, observation: Observation): void {
    // It gives back an earlier result, which may be a sub-agent's words.
    if (observation.tool === READ_RESULT_TOOL) return;
    if (!observation.ok) {
      if (observation.code !== "invalid_input") this.#keep(seq, "result", [observation.error, observation.hint ?? ""]);
      return;
    }
    const { tool, data, hint = "", attachments = [] } = observation;
    // Its result may give the model's own text back.
    if (tool === "remember" && isJsonObject(data) && data.remembered)
      return void this.#keep(seq, "result", data.remembered);
    this.sawImage ||= attachments.some(({ mediaType }) => mediaType.startsWith("image/"));
    this.#keep(seq, "result", [tool === "recall" ? this.#withoutModelsWords(seq, data) : data, hint]);
  }

  /** Of a list of memories. An earlier answer or a saved fact grounds nothing, though its id and day were given. */
  #withoutModelsWords(seq: number, memories: Json): Json {
    if (!Array.isArray(memories)) return memories;
    return memories.map((memory: Json) => {
      if (!isJsonObject(memory) || typeof memory.text !== "string") return memory;
      const { id = "", text, savedIn } = memory;
      if (typeof savedIn === "string") this.saved.push({ seq, text, savedIn });
      else if (!isAnswer(fromShown(text))) return memory;
      return [id, text.split(" ", 1)];
    });
  }
}

/** Unset where the journal does not know the tool, as in another program's log. */
export function effectOf(thread: RunningThread, { tool, repeatable }: CallState): ToolEffect | undefined {
  if (thread.run.imported) return undefined;
  return repeatable === false ? "write" : specOf(thread, tool)?.effect;
}
