import type { Embedder } from "../core/index.ts";
import { localEmbedder } from "../models/local/index.ts";
import { isLocalEmbedder, localStatus, prepareLocalEmbedder } from "../models/local/setup.ts";
import { resolveEmbedder } from "../models/resolve.ts";
import type { Agent } from "../runtime/agent.ts";
import { fetching } from "./choose-model.ts";
import { envFor } from "./env-file.ts";
import type { AgentFlags } from "./flags.ts";
import { isLocal } from "./model-choice.ts";

/** The one that is configured, else the best that is on this machine already. Undefined means keywords alone. */
export async function chooseEmbedder(flags: AgentFlags, agent?: Agent<unknown>): Promise<Embedder | undefined> {
  if (flags.embedder === undefined && agent?.options.embedder) return agent.options.embedder;
  const name = flags.embedder ?? (process.env.GLASSLOOP_EMBEDDER || fetchedEmbedder());
  if (name === undefined || name === "none") return undefined;
  if (isLocal(name) || isLocalEmbedder(name)) return localEmbedder(await prepareLocalEmbedder(name, fetching(false)));
  const baseURL = process.env.GLASSLOOP_EMBEDDER_URL || undefined;
  return resolveEmbedder(name, { baseURL }, baseURL ? envFor(["GLASSLOOP_EMBEDDER_URL"]) : process.env);
}

function fetchedEmbedder(): string | undefined {
  const { engine, models } = localStatus();
  return engine && models.find(({ kind, file }) => kind === "embedder" && file)?.name;
}
