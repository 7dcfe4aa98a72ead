import { MARKERS } from "../leaked/markers.ts";
import { END_TOKENS, THINK_END } from "../thinking.ts";
import { type Stage, TagWatch } from "./stage.ts";

/** How a call with no marker starts, white space aside. */
const BARE_STARTS = [
  "name",
  "tool_name",
  "tool_call_id",
  "type",
  "tool_call",
  "function",
  "action",
  "arguments",
  "parameters",
  "id",
  "thought",
]
  .flatMap((key) => [`{"${key}"`, `[{"${key}"`])
  .concat("to=functions.");

let watch: TagWatch | undefined;

/** Passes text on until something may be a call. Whether it is one is decided from the whole reply. */
export class MarkerStage implements Stage {
  private readonly show: (text: string) => void;
  /** The reply so far without its white space, for as long as it may be a bare call. */
  private start: string | undefined;
  private held = "";
  private closed = false;

  constructor(show: (text: string) => void, bareCalls: boolean) {
    this.show = show;
    this.start = bareCalls ? "" : undefined;
  }

  write(text: string): void {
    if (this.closed) return;
    this.held += text;
    if (this.mayBeBareCall(text)) return;
    watch ??= new TagWatch([...MARKERS, ...END_TOKENS, THINK_END]);
    const { at, tag } = watch.find(this.held);
    this.closed = tag !== undefined;
    this.show(this.held.slice(0, at));
    this.held = this.held.slice(at);
  }

  private mayBeBareCall(text: string): boolean {
    if (this.start === undefined) return false;
    const start = this.start + text.replace(/\s+/g, "");
    this.closed = BARE_STARTS.some((bare) => start.startsWith(bare));
    const undecided = BARE_STARTS.some((bare) => bare.startsWith(start));
    this.start = undecided ? start : undefined;
    return this.closed || undecided;
  }
}
