import type { RunContext } from "../../core/index.ts";
import { type Json, type Store, UsageError } from "../../core/index.ts";
import type { AnyAgent, DispatcherFactory } from "../../dispatch/dispatcher.ts";
import { jsonLog } from "../../dispatch/log.ts";
import type { ApiKey, AuthOptions } from "../../server/auth.ts";
import { checkAddress, listen } from "../../server/serve.ts";
import type { AgentFlags } from "../flags.ts";
import { loadAgent } from "../load-agent.ts";
import { type DrivingFlags, userLimitsOf, webhookOf } from "../serving.ts";
import { untilSignalled } from "../signals.ts";
import { notice } from "../terminal/output.ts";

interface ServeFlags extends AgentFlags, DrivingFlags {
  readonly host?: string;
  readonly port?: number;
  readonly basePath?: string;
  readonly serverName?: readonly string[];
  readonly origin?: readonly string[];
  readonly auth?: boolean;
  readonly jwksUrl?: string;
  readonly jwtIssuer?: string;
  readonly jwtAudience?: string;
  readonly jwtRolesClaim?: string;
  readonly jwtOperatorRole?: string;
  readonly maxQueued?: number;
  readonly maxBody?: number;
  readonly showReasoning?: boolean;
  readonly clientTools?: boolean;
  readonly clientSchemas?: boolean;
  readonly personalKeys?: boolean;
  readonly inProcess?: boolean;
  readonly watch?: boolean;
}

export async function serve(flags: ServeFlags): Promise<void> {
  const { host, port, basePath, maxRuns, maxQueued, drainSeconds } = flags;
  const auth = authOf(flags);
  // Before the agent loads, which may download a model.
  checkAddress({ host, auth });
  const watched = flags.watch ? await (await import("../watch/serve-watched.ts")).loadWatched(flags) : undefined;
  const { agent, context, close } = watched ?? (await loadAgent(flags, { allowFallback: false, serving: true }));
  try {
    const log = jsonLog();
    const signalled = untilSignalled();
    const server = await listen(context ? keptToRoot(agent, context.root) : agent, {
      ...{ host, port, basePath, auth, maxRuns, maxQueued, drainSeconds, log },
      showReasoning: flags.showReasoning,
      clientTools: flags.clientTools,
      clientSchemas: flags.clientSchemas,
      personalKeys: flags.personalKeys,
      hosts: flags.serverName,
      origins: flags.origin,
      maxBodyBytes: flags.maxBody,
      defaultUser: flags.user,
      webhook: webhookOf(flags),
      perUser: userLimitsOf(flags),
      context: () => context,
      // A worker would go on with the agent that it had loaded.
      dispatcher: flags.inProcess || watched ? undefined : await queueFor(agent.store),
    });
    const stopWatching = watched?.keepFresh(server);
    log.info({ url: server.url, agent: agent.name, auth: Boolean(auth) }, "listening");
    notice(`Serving ${agent.name} at ${server.url}/`);
    log.info({ signal: await signalled }, "draining");
    await stopWatching?.();
    await server.close();
    log.info({}, "stopped");
  } finally {
    await close();
  }
}

/** The built-in agent's earlier runs may have had another root, where their previews said that a write would land. */
function keptToRoot(agent: AnyAgent, root: Json | undefined): AnyAgent {
  const beforeTool = (
    _call: unknown,
    { context }: RunContext<{ root?: string } | undefined>,
  ): { deny: string } | undefined =>
    (context?.root ?? root) === root
      ? undefined
      : { deny: "This run began in a folder that this server does not serve." };
  return agent.with({ hooks: { beforeTool } });
}

/** On Postgres, workers drive the runs. */
async function queueFor(store: Store): Promise<DispatcherFactory | undefined> {
  const { connectionsOf } = await import("../../stores/postgres/index.ts");
  if (!connectionsOf(store)) return undefined;
  notice("Runs wait for `glassloop worker`. To drive them here instead, add --in-process.");
  return (await import("../../entries/cluster.ts")).queueDispatcher;
}

function authOf(flags: ServeFlags): AuthOptions | false | undefined {
  const configured = configuredAuth(flags);
  if (flags.auth !== false) return configured;
  if (configured) throw new UsageError("--no-auth contradicts GLASSLOOP_SERVER_KEYS and the JWT flags. Leave one out.");
  return false;
}

function configuredAuth(flags: ServeFlags): AuthOptions | undefined {
  const keys = (process.env.GLASSLOOP_SERVER_KEYS ?? "")
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(keyOf);
  const { jwksUrl, jwtIssuer: issuer, jwtAudience: audience } = flags;
  const { jwtRolesClaim: rolesClaim, jwtOperatorRole: operatorRole } = flags;
  if ((jwksUrl ?? issuer ?? audience ?? rolesClaim ?? operatorRole) === undefined) {
    return keys.length > 0 ? { keys } : undefined;
  }
  if (jwksUrl && issuer && audience) return { keys, jwt: { jwksUrl, issuer, audience, rolesClaim, operatorRole } };
  throw new UsageError("JWT auth needs all of --jwks-url, --jwt-issuer and --jwt-audience.");
}

/** An error gives an entry's position and not its text, which may be a key. */
function keyOf(entry: string, index: number): ApiKey {
  const [, userId, role, key] = /^(.+):(user|operator):([^:]+)$/.exec(entry) ?? [];
  if (userId && key) return { userId, role: role as ApiKey["role"], key };
  throw new UsageError(`Entry ${index + 1} of GLASSLOOP_SERVER_KEYS is not USER:user:KEY or USER:operator:KEY.`);
}
