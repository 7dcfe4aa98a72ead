import { existsSync } from "node:fs";
import { type Model, messageOf } from "../../core/index.ts";
import { PROXY_VARIABLES } from "../../http/index.ts";
import { localStatus } from "../../models/local/setup.ts";
import { KEY_VARIABLES } from "../../models/resolve.ts";
import { Agent } from "../../runtime/agent.ts";
import { reachableTools } from "../../runtime/agent-tree.ts";
import { databasePlace, isPostgres } from "../../server/database.ts";
import { ownVersion } from "../../tools/own-version.embed.ts";
import { importAgent } from "../agent-file.ts";
import { configuredModel } from "../choose-model.ts";
import { withStore } from "../database.ts";
import { EXIT } from "../exit.ts";
import type { AgentFlags } from "../flags.ts";
import { openMcp } from "../mcp-tools.ts";
import { withoutPassword } from "../resume-command.ts";
import { print, printJson } from "../terminal/output.ts";
import { dotted, duration, safeLine } from "../terminal/text.ts";
import { placeOf } from "../thread-model.ts";

interface Finding {
  readonly subject: string;
  /** Unset for a plain fact. */
  readonly ok?: boolean;
  readonly detail: string;
}

const ENDPOINT_VARIABLE = /_BASE_URL$|^HF_ENDPOINT$|^OTEL_.*ENDPOINT$|^GLASSLOOP_EMBEDDER_URL$/;
const TIMEOUT_MS = 60_000;
const DAMAGE_SHOWN = 3;

export async function doctor(flags: AgentFlags & { readonly json?: boolean }): Promise<number> {
  const findings: Finding[] = [];
  for await (const finding of examine(flags)) {
    findings.push(finding);
    const mark = finding.ok === undefined ? " " : finding.ok ? "✓" : "✗";
    if (!flags.json) print(`${mark} ${finding.subject.padEnd(10)}${safeLine(finding.detail)}`);
  }
  if (flags.json) printJson(findings);
  return findings.some(({ ok }) => ok === false) ? EXIT.failed : EXIT.completed;
}

async function* examine(flags: AgentFlags): AsyncGenerator<Finding> {
  yield* environmentFindings();
  let agent = new Agent<unknown>();
  if (flags.agent !== undefined) {
    const file = flags.agent;
    const loading = await check("agent", async () => {
      agent = await importAgent(file);
      return dotted(agent.name, agent.tools.map(({ spec }) => spec.name).join(", ") || "no tools");
    });
    yield loading;
    if (!loading.ok) return;
  }
  if (flags.mcp !== undefined) yield await check("mcp", () => describeMcp(flags.mcp));
  yield await check("database", () => describeDatabase(flags, agent));
  for (const { spec, healthCheck } of reachableTools(agent.tools)) {
    if (!healthCheck) continue;
    yield await check(
      "tool",
      () => healthCheck(AbortSignal.timeout(TIMEOUT_MS)).then(() => `${spec.name} is up`),
      spec.name,
    );
  }
  yield* examineModels(flags, agent);
}

function environmentFindings(): Finding[] {
  const version = ownVersion();
  const { engine, gpu, models, cacheFolder } = localStatus();
  const fetched = models.flatMap(({ name, file }) => (file ? [name] : [])).join(", ");
  const local = dotted(engine ? "engine installed" : "no engine yet", gpu ? "GPU" : "CPU", fetched || "no models yet");
  const addresses = (names: readonly string[]): string =>
    names
      .flatMap((name) =>
        process.env[name] ? [`${name}=${process.env[name].replace(/[^/]*@/, "***@").replace(/\?.*/, "")}`] : [],
      )
      .join(" ");
  return [
    {
      subject: "versions",
      detail: dotted(`glassloop ${version}`, `Node ${process.versions.node}`, `${process.platform} ${process.arch}`),
    },
    { subject: "proxy", detail: addresses(PROXY_VARIABLES) || "none" },
    {
      subject: "endpoints",
      detail: addresses(Object.keys(process.env).filter((name) => ENDPOINT_VARIABLE.test(name))) || "the usual ones",
    },
    {
      subject: "keys",
      detail: KEY_VARIABLES.filter((name) => process.env[name]?.trim()).join(", ") || "none set",
    },
    { subject: "local", detail: dotted(local, cacheFolder) },
  ];
}

async function describeMcp(file: string | undefined): Promise<string> {
  const mcp = await openMcp(file);
  await mcp?.close();
  return mcp?.tools.map(({ spec }) => spec.name).join(", ") || "no tools";
}

async function describeDatabase(flags: AgentFlags, agent: Agent<unknown>): Promise<string> {
  const own = flags.db ? undefined : agent.options.store;
  // Read-only first, because opening it to write may migrate it.
  const damage = await (own
    ? own.findDamage?.()
    : withStore(flags, async (store) => store.findDamage?.(), { readOnly: true }));
  if (damage?.length) {
    const advice = "`glassloop export --all -o saved.jsonl` saves what is readable.";
    throw new Error(`It is damaged: ${damage.slice(0, DAMAGE_SHOWN).join("; ")}. ${advice}`);
  }
  await withStore(flags, async (store) => {
    await store.listRuns({ limit: 1 });
    await store.check?.();
  });
  if (own) return "the agent file's own";
  const place = databasePlace(flags.db);
  return isPostgres(place) || existsSync(place) ? withoutPassword(place) : `${place} (the first run creates it)`;
}

async function* examineModels(flags: AgentFlags, agent: Agent<unknown>): AsyncGenerator<Finding> {
  try {
    const choice = await configuredModel(flags, agent.options);
    const { defaultModel, models } = localStatus();
    const isFetched = models.some(({ name, file }) => file && `local/${name}` === defaultModel);
    if (!choice.model && !isFetched) {
      yield {
        subject: "model",
        detail: `none is chosen, so \`run\` fetches ${defaultModel}. Choose one with --model or GLASSLOOP_MODEL.`,
      };
      return;
    }
    for (const model of agent.with(choice).models) yield await check("model", () => probeModel(model), model.id);
  } catch (error) {
    yield { subject: "model", ok: false, detail: messageOf(error) };
  }
}

/** A real request of a few tokens, because a list of models is served with a wrong key or no credit too. */
async function probeModel(model: Model): Promise<string> {
  const startedAt = Date.now();
  const messages = [{ role: "user", parts: [{ type: "text", text: "Say OK." }], seq: 0 }] as const;
  const request = { instructions: "Answer in one word.", messages, tools: [], maxOutputTokens: 16 };
  try {
    await model.stream(request, { signal: AbortSignal.timeout(TIMEOUT_MS), onDelta: () => {} });
  } catch (cause) {
    const secrets = model.secrets?.() ?? [];
    throw new Error(secrets.reduce((text, secret) => text.replaceAll(secret, "***"), messageOf(cause)));
  }
  return `${placeOf(model)} answered in ${duration(Date.now() - startedAt)}`;
}

async function check(subject: string, attempt: () => Promise<string>, name?: string): Promise<Finding> {
  return attempt().then(
    (detail) => ({ subject, ok: true, detail }),
    (error) => ({ subject, ok: false, detail: name ? `${name}: ${messageOf(error)}` : messageOf(error) }),
  );
}
