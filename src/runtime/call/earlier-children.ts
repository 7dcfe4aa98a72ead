import { type CallState, type ChildCall, excerpt, mayWrite, sameJson, specOf } from "../../core/index.ts";
import type { Session } from "../session.ts";
import type { Difference } from "./attempt.ts";

/** What the journal has for a request: the same child, another in its place, or nothing. */
export type Match = { readonly child: CallState } | { readonly differs: Difference } | undefined;

/** The children that a call's code made when it ran before, and has yet to ask for again. */
export class EarlierChildren {
  readonly #session: Session;
  readonly #left: CallState[];

  constructor(session: Session, parent: CallState | undefined) {
    this.#session = session;
    this.#left = parent?.children.slice(parent.firstChild) ?? [];
  }

  /** Finds a request by its key, or else by its position among those that have none. */
  async take(request: ChildCall): Promise<Match> {
    const { key, kind } = request;
    const at = this.#left.findIndex((each) => each.key === key && (key === undefined || each.kind === kind));
    const [child] = at < 0 ? [] : this.#left.splice(at, 1);
    if (!child) return undefined;
    if (await this.#isSame(child, request)) return { child };
    const { value: now } = await this.#session.secrets.redact(this.#session.redactor, request.input);
    return {
      differs: {
        why: `Its call ${child.call.id} was ${named(child.call)}, and would now be ${named({ ...request, input: now })}.`,
        facts: { change: "differs", childId: child.call.id, was: child.call.tool, now: request.tool },
      },
    };
  }

  /** Whether a new write must wait, because it may be an earlier one under another key. */
  holdsBack({ tool, kind }: ChildCall): boolean {
    const writes = (name: string): boolean => mayWrite(specOf(this.#session.journal.thread, name));
    return (
      !kind && writes(tool) && this.#left.some((each) => each.repeatable === false || (!each.kind && writes(each.tool)))
    );
  }

  /** Why the code cannot be the one that made these children, if it stops here. A value that is no longer kept is no harm. */
  get missing(): Difference | undefined {
    const child = this.#left.find(({ kind }) => kind !== "once");
    return (
      child && {
        why: `It had made the call ${child.call.id}, ${named(child.call)}, and did not make it again.`,
        facts: { change: "missing", childId: child.call.id, was: child.call.tool },
      }
    );
  }

  /** As the code gave it, before hooks and edits. The length of a wait may come from a clock, and is not compared. */
  async #isSame({ call, kind, own }: CallState, request: ChildCall): Promise<boolean> {
    if (kind !== request.kind || call.tool !== request.tool) return false;
    if (kind) return call.input.name === request.input.name;
    const { secrets, redactor } = this.#session;
    const [then, now] = [call.input, redactor.scrubJson(request.input)];
    if (!own) return sameJson(then, now);
    return sameJson((await secrets.reveal(then, false, own)).input, now);
  }
}

function named({ tool, input }: Pick<ChildCall, "tool" | "input">): string {
  return `${tool} ${excerpt(JSON.stringify(input))}`;
}
