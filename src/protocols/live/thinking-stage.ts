import { LEADING_TAGS, leadingTag, THINK_END } from "../thinking.ts";
import { type Screen, type Stage, TagWatch } from "./stage.ts";
import { TextLog } from "./text-log.ts";

const watches = new Map<string, TagWatch>();

/** Shows a leading reasoning block as reasoning, and hands the rest on. */
export class ThinkingStage implements Stage {
  private readonly screen: Screen;
  private readonly next: Stage;
  /** The closer of a block that the chat template opened. */
  private assumedCloser: string | undefined;
  private closer: TagWatch | undefined;
  private inBody = false;
  private sawTag = false;
  private readonly indent = new TextLog();
  private held = "";

  constructor(screen: Screen, next: Stage, startsInReasoning: boolean) {
    this.screen = screen;
    this.next = next;
    this.assumedCloser = startsInReasoning ? THINK_END : undefined;
  }

  /** The server parts the reasoning from the text itself. */
  reasoningCameApart(): void {
    this.assumedCloser = undefined;
  }

  write(text: string): void {
    if (this.inBody) {
      this.next.write(text);
      return;
    }
    let rest = this.held + text;
    this.held = "";
    while (rest) rest = this.closer ? this.readBlock(rest, this.closer) : this.readStart(rest);
  }

  private readBlock(text: string, closer: TagWatch): string {
    const { at, tag } = closer.find(text);
    this.screen.reasoning(text.slice(0, at));
    if (tag) this.closer = undefined;
    else this.held = text.slice(at);
    return tag ? text.slice(at + tag.length) : "";
  }

  private readStart(text: string): string {
    const start = text.trimStart();
    if (!this.sawTag) this.indent.add(text.slice(0, text.length - start.length));
    if (!start) return "";
    const tag = leadingTag(start);
    if (tag === undefined && [...LEADING_TAGS.keys()].some((whole) => whole.startsWith(start))) {
      this.held = start;
      return "";
    }
    if (tag === undefined && !this.assumedCloser) {
      this.inBody = true;
      this.next.write(this.sawTag ? start : this.indent.text() + start);
      return "";
    }
    const closer = tag === undefined ? this.assumedCloser : LEADING_TAGS.get(tag);
    if (closer) this.closer = watchFor(closer);
    this.assumedCloser = undefined;
    this.sawTag = true;
    return start.slice(tag?.length);
  }
}

function watchFor(closer: string): TagWatch {
  const watch = watches.get(closer) ?? new TagWatch([closer]);
  watches.set(closer, watch);
  return watch;
}
