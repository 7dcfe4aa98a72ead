import {
  allCalls,
  type CallState,
  counted,
  findCall,
  grouped,
  isOpen,
  type JournalEvent,
  listed,
  type RunState,
} from "../../core/index.ts";
import { dotted, duration } from "../terminal/text.ts";
import type { Row } from "./rows.ts";

/** Below each of the model's calls, between two resumes. */
const FIRST_SHOWN = 8;
const TROUBLED_SHOWN = 4;
/** After these the run waits, and the person must be able to see what for. */
const ASKS = ["approval.requested", "question.asked", "input.requested", "outcome.lost", "tool.diverged"];

/**
 * Chooses which of the calls that tools make get rows, and hangs those rows below their parent's. The first few are
 * shown, then a few that go wrong and any that asks for something. The rest are counted in one row.
 */
export class CallTree {
  readonly #full: boolean;
  readonly #shown = new Set<string>();
  readonly #counted = new Set<string>();
  readonly #troubled = new Set<string>();
  readonly #granted = new Set<string>();
  /** How much of each allowance is used, by the model's call. */
  readonly #used = new Map<string, number>();

  constructor(full = false) {
    this.#full = full;
  }

  isFolded(callId: string): boolean {
    return depthOf(callId) > 0 && !this.#shown.has(callId);
  }

  /** What to print in place of an event's own rows. `run` is the state after it. */
  arrange(event: JournalEvent, run: RunState, rows: readonly Row[]): Row[] {
    if (event.type === "run.resumed") this.#used.clear();
    if (event.type === "step.started" || event.type === "run.started") {
      for (const each of [this.#shown, this.#counted, this.#troubled, this.#granted, this.#used]) each.clear();
    }
    if (event.type === "run.finished")
      return (run.step?.calls ?? []).filter(isOpen).flatMap((call) => this.#rest(call));
    const call = "callId" in event ? findCall(run, event.callId) : undefined;
    if (!call) return [...rows];
    const { id } = call.call;
    if (event.type === "approval.granted") this.#granted.add(id);
    const revealed = this.isFolded(id) && this.#deserves(event, call) ? this.#reveal(run, call) : [];
    if (this.isFolded(id)) return [];
    const ends = !call.parentId && (event.type === "tool.finished" || event.type === "tool.suspended");
    return [...revealed, ...(ends ? this.#rest(call) : []), ...rows.map((row) => below(id, row))];
  }

  #deserves(event: JournalEvent, { call, kind, parentId = "" }: CallState): boolean {
    if (this.#full || ASKS.includes(event.type)) return true;
    if (event.type === "tool.called")
      return kind !== "once" && !this.isFolded(parentId) && this.#take(call.id, "first");
    if (event.type !== "tool.finished" || (event.observation.ok && !event.flagged?.length)) return false;
    this.#troubled.add(call.id);
    return this.#take(call.id, "troubled");
  }

  #take(callId: string, allowance: "first" | "troubled"): boolean {
    const key = `${callId.split(".", 2)} ${allowance}`;
    const used = this.#used.get(key) ?? 0;
    this.#used.set(key, used + 1);
    return used < (allowance === "first" ? FIRST_SHOWN : TROUBLED_SHOWN);
  }

  /** The row that names a call, after those of its parents that had none. */
  #reveal(run: RunState, call: CallState | undefined): Row[] {
    if (!call || !this.isFolded(call.call.id)) return [];
    this.#shown.add(call.call.id);
    const text = `${call.call.id} ${requestText(call)}`;
    return [
      ...this.#reveal(run, findCall(run, call.parentId ?? "")),
      below(call.call.id, { label: "call", colour: "cyan", text, lines: 1 }),
    ];
  }

  /** The finished calls below this one that no row has told of yet. */
  #rest({ call, children }: CallState): Row[] {
    const rest = allCalls(children).filter(
      (each) =>
        !isOpen(each) && each.kind !== "once" && this.isFolded(each.call.id) && !this.#counted.has(each.call.id),
    );
    if (rest.length === 0) return [];
    const byTool = new Map<string, number>();
    for (const each of rest) {
      this.#counted.add(each.call.id);
      byTool.set(each.tool, (byTool.get(each.tool) ?? 0) + 1);
    }
    const failed = rest.filter(({ result }) => !result?.observation.ok).length;
    const flagged = rest.filter((each) => this.#troubled.has(each.call.id)).length - failed;
    const granted = rest.filter((each) => this.#granted.has(each.call.id)).length;
    const text = dotted(
      `${counted(rest.length, "more call")} of ${call.id}: ${listed(Array.from(byTool, ([tool, count]) => `${grouped(count)} × ${tool}`))}`,
      granted > 0 && `${grouped(granted)} approved by a rule`,
      failed > 0 && `${grouped(failed)} failed`,
      flagged > 0 && `${grouped(flagged)} flagged`,
      "--full shows them",
    );
    return [{ label: "folded", text, colour: failed + flagged > 0 ? "red" : undefined, textColour: "dim", depth: 1 }];
  }
}

/** "2.1" is the model's own call, and "2.1.3" is one level below it. */
function depthOf(callId: string): number {
  return callId.split(".").length - 2;
}

function below(callId: string, row: Row): Row {
  const depth = depthOf(callId);
  if (depth === 0) return row;
  return { ...row, depth, ...(row.label === "observation" && { label: "result", lines: 1 }) };
}

function requestText({ kind, call: { tool, input } }: CallState): string {
  if (kind === "sleep") return `sleep ${duration(Number(input.ms))}`;
  return kind ? `${kind} ${input.name}` : `${tool} ${JSON.stringify(input)}`;
}
