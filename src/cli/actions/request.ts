import type { Model, Store } from "../../core/index.ts";
import { requestAt } from "../../inspect/request-at.ts";
import { Agent } from "../../runtime/agent.ts";
import { importAgent } from "../agent-file.ts";
import { configuredModel } from "../choose-model.ts";
import type { AgentFlags } from "../flags.ts";
import { notice, printJson } from "../terminal/output.ts";

export async function printRequest(store: Store, runId: string, step: number, flags: AgentFlags): Promise<void> {
  const models = await modelsAtHand(flags).catch((error: Error) => void notice(error.message));
  const sent = await requestAt(store, runId, step, { models });
  if (sent.body === undefined)
    notice(`For the body on the wire too, pass the --agent or --model that gives ${sent.model}.`);
  if (sent.exact === false) notice("This body differs from the one that was sent: its checksum is another.");
  printJson(sent);
}

/** Only those that the command line names: reading a journal must not need a key. */
async function modelsAtHand(flags: AgentFlags): Promise<readonly Model[]> {
  if (flags.agent === undefined && flags.model === undefined) return [];
  const base = flags.agent === undefined ? new Agent<unknown>() : await importAgent(flags.agent);
  return base.with(await configuredModel(flags, base.options)).models;
}
