import type { ModelDelta, ModelInfo, ModelReply, ModelRequest, ProtocolName, Reading } from "../../core/index.ts";
import { readReply } from "../read-reply.ts";
import { LabelStage } from "./label-stage.ts";
import { MarkerStage } from "./marker-stage.ts";
import type { Screen } from "./stage.ts";
import { TextLog } from "./text-log.ts";
import { ThinkingStage } from "./thinking-stage.ts";

export interface ReplyReader {
  /** Takes one of the model's deltas, and passes on what is safe to show. */
  push(delta: ModelDelta): void;
  /** The model has run past a stop sequence, so the stream may be aborted and finished with the text so far. */
  readonly hasEnough: boolean;
  /** Decides from the whole reply alone, and passes on whatever part of an answer was held back. */
  finish(reply: ModelReply): Reading;
}

export class LiveReader implements ReplyReader {
  private readonly protocol: ProtocolName;
  private readonly request: ModelRequest;
  private readonly model: ModelInfo;
  private readonly onDelta: (delta: ModelDelta) => void;
  private stages: { readonly first: ThinkingStage; readonly labels?: LabelStage };
  private shownText = new TextLog();
  private shownReasoning = new TextLog();

  constructor(protocol: ProtocolName, request: ModelRequest, model: ModelInfo, onDelta: (delta: ModelDelta) => void) {
    this.protocol = protocol;
    this.request = request;
    this.model = model;
    this.onDelta = onDelta;
    this.stages = this.newStages();
  }

  get hasEnough(): boolean {
    return this.stages.labels?.ranPastStop ?? false;
  }

  push(delta: ModelDelta): void {
    if (delta.type === "text") this.stages.first.write(delta.text);
    else if (delta.type === "reasoning") {
      if (delta.text) this.stages.first.reasoningCameApart();
      this.showReasoning(delta.text);
    } else if (delta.type === "reset") {
      this.stages = this.newStages();
      this.startOver("");
    } else this.onDelta(delta);
  }

  finish(reply: ModelReply): Reading {
    const reading = readReply(this.protocol, reply, this.request, this.model);
    const { text, calls, fault, reasoning = "" } = reading;
    const isAnswer = calls.length === 0 && !fault;
    const shown = this.shownText.text();
    if (text.startsWith(shown)) {
      // A ReAct thought has been shown already, as reasoning.
      if (isAnswer || (this.protocol === "native" && !fault)) this.showText(text.slice(shown.length));
    } else if (isAnswer && shown.trim() !== text.trim()) {
      this.startOver(reasoning);
      this.showText(text);
    }
    return reading;
  }

  private newStages(): LiveReader["stages"] {
    const screen: Screen = { text: (text) => this.showText(text), reasoning: (text) => this.showReasoning(text) };
    const startsInReasoning = this.model.startsInReasoning === true;
    const answer = new MarkerStage(screen.text, this.request.tools.length > 0);
    if (this.protocol === "native") return { first: new ThinkingStage(screen, answer, startsInReasoning) };
    const thought = new MarkerStage(screen.reasoning, false);
    const labels = new LabelStage(answer, thought, () =>
      this.startOver(this.shownReasoning.text() + this.shownText.text()),
    );
    return { first: new ThinkingStage(screen, labels, startsInReasoning), labels };
  }

  private startOver(reasoning: string): void {
    this.shownText = new TextLog();
    this.shownReasoning = new TextLog();
    this.onDelta({ type: "reset" });
    this.showReasoning(reasoning);
  }

  private showText(text: string): void {
    if (!text) return;
    this.shownText.add(text);
    this.onDelta({ type: "text", text });
  }

  private showReasoning(text: string): void {
    if (!text) return;
    this.shownReasoning.add(text);
    this.onDelta({ type: "reasoning", text });
  }
}
