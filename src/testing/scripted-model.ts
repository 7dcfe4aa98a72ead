import { setTimeout as sleep } from "node:timers/promises";
import type { Model, ModelDelta, ModelInfo, ModelReply, ModelRequest, RawCall } from "../core/index.ts";
import { argumentsOf, piecesOf, type Script, turnFor } from "./script.ts";

export interface ScriptedModel extends Model {
  /** Every request so far, in order. */
  readonly requests: readonly ModelRequest[];
}

export interface ScriptedModelOptions extends Partial<ModelInfo> {
  /** Lets a run have a cost limit. The script's own `usage` gives the costs. */
  readonly priced?: boolean;
}

/** A model for tests, which says what it is told to. */
export function scriptedModel(
  script: Script<ModelRequest>,
  { priced = false, ...info }: ScriptedModelOptions = {},
): ScriptedModel {
  const requests: ModelRequest[] = [];
  return {
    id: "scripted/model",
    ...info,
    requests,
    hasPrice: async (): Promise<boolean> => priced,
    async stream(request, { signal, onDelta }): Promise<ModelReply> {
      const turn = await turnFor(script, request, requests.push(request) - 1);
      const { text = "", reasoning, finish = "stop", usage, delayMs } = turn;
      const calls = (turn.calls ?? []).map(
        (call): RawCall => ({ providerId: call.id, name: call.tool, arguments: argumentsOf(call) }),
      );
      const deltas: ModelDelta[] = [
        ...piecesOf(reasoning).map((piece) => ({ type: "reasoning" as const, text: piece })),
        ...piecesOf(text).map((piece) => ({ type: "text" as const, text: piece })),
        // The last call comes with the reply itself, so announcing it would start nothing sooner.
        ...calls.slice(0, -1).map((call) => ({ type: "call" as const, call })),
      ];
      for (const delta of [...deltas, undefined]) {
        if (delayMs) await sleep(delayMs, undefined, { signal });
        signal.throwIfAborted();
        if (delta) onDelta(delta);
      }
      return { text, reasoning, calls, finish, usage };
    },
  };
}
