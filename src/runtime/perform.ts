import type { Effect, NewEvent } from "../core/index.ts";
import { askApproval } from "./call/approve.ts";
import { checkCall } from "./call/check.ts";
import { runCall } from "./call/run.ts";
import type { Session } from "./session.ts";
import { askModel } from "./step/ask.ts";
import { compact } from "./step/compact.ts";
import { handOff } from "./step/hand-off.ts";
import { checkOutput } from "./step/output.ts";
import { prepareStep } from "./step/prepare.ts";
import { repairReply } from "./step/repair.ts";

/** An effect that runs the agent's code or asks a model, as opposed to one that the driver sees to itself. */
export type SlowEffect = Exclude<Effect, { type: "record" | "finish" | "abortCall" | "wait" }>;

/**
 * Performs an effect, and gives the events that end it.
 * Takes the controller, not its signal, because creating a signal is slow and most effects need none.
 */
export function perform(session: Session, effect: SlowEffect, controller: AbortController): Promise<NewEvent[]> {
  switch (effect.type) {
    case "handOff":
      return handOff(session, effect);
    case "prepareStep":
      return prepareStep(session, effect, controller);
    case "askModel":
      return askModel(session, effect, controller);
    case "compact":
      return compact(session, effect, controller.signal);
    case "repairReply":
      return repairReply(session, effect, controller.signal);
    case "checkOutput":
      return checkOutput(session, effect.text);
    case "checkCall":
      return checkCall(session, effect.call, controller);
    case "askApproval":
      return askApproval(session, effect, controller.signal);
    case "runCall":
      return runCall(session, effect, controller.signal);
  }
}
