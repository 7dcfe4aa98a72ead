import { createHash } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import {
  type CallContext,
  type CallState,
  type ChildCall,
  cloneJson,
  isJsonObject,
  isRepeatable,
  type Json,
  type RuntimeAccess,
  refuseUnknown,
  SHORT_SLEEP_MS,
  type Tool,
  type ToolContext,
  ToolError,
  type ToolSpec,
} from "../../core/index.ts";
import type { Redactor } from "../../safety/index.ts";
import { toJsonSchema, validatorOf } from "../../tools/schema.ts";
import { toJson } from "../../tools/to-json.ts";
import type { Session } from "../session.ts";
import type { AttemptControl } from "./attempt.ts";
import type { Children } from "./children.ts";

type Operations = Omit<ToolContext, keyof CallContext | "progress">;

/** About a hundred years, so that the time is still a date. */
const LONGEST_WAIT_MS = 2 ** 42;

/** `call`, `once`, `sleep` and `waitFor`. Each checks what it is given, and then is one child of the call. */
export function operationsOf(
  { secrets, redactor }: Session,
  { spec }: Tool,
  children: () => Children,
  { signal }: AttemptControl,
): Operations {
  const requireSuspendable = (what: string): void => {
    if (isRepeatable(spec)) return;
    const problem = `${spec.name} cannot ${what}: its code would run again, and it is a write that is not idempotent.`;
    throw new ToolError(problem, { hint: "It may have done part of its work. Do not call it again." });
  };
  return {
    call: rejecting((tool, given, options) => {
      refuseUnknown(options, { key: 1 }, "call()");
      return children().ask({ ...requestFor(spec, tool?.spec?.name, given), key: keyIn(redactor, options) }, dataOf);
    }),

    once: rejecting((name, make) => {
      const request = {
        kind: "once",
        tool: "once",
        input: { name },
        key: keyIn(redactor, { key: name ?? null }),
      } as const;
      return children().ask({ ...request, make: async () => toJson(await make()) }, async (child) => {
        const { input } = await secrets.reveal({ value: dataOf(child) }, false, child.own);
        return input.value;
      });
    }),

    sleep: rejecting((ms) => {
      if (!(typeof ms === "number" && ms < LONGEST_WAIT_MS)) throw new ToolError("sleep() takes milliseconds.");
      if (!isRepeatable(spec) && ms <= SHORT_SLEEP_MS) return delay(ms, undefined, { signal });
      requireSuspendable(`sleep for over ${SHORT_SLEEP_MS / 1000} s`);
      const input = { ms: Math.max(0, Math.ceil(ms)) };
      return children().ask({ kind: "sleep", tool: "sleep", input }, (child) => void dataOf(child));
    }),

    waitFor: rejecting((name, options = {}) => {
      refuseUnknown(options, { schema: 1, timeoutMs: 1, key: 1 }, "waitFor()");
      const { schema, timeoutMs } = options;
      if (typeof name !== "string" || name === "") throw new ToolError("waitFor() needs a name.");
      if (timeoutMs !== undefined && !(timeoutMs < LONGEST_WAIT_MS))
        throw new ToolError("timeoutMs takes milliseconds.");
      if (schema) toJsonSchema(schema, `The schema of ${name}`);
      requireSuspendable("wait for input");
      const request = {
        kind: "waitFor",
        tool: "waitFor",
        input: { name, timeoutMs },
        key: keyIn(redactor, options),
      } as const;
      return children().ask({ ...request, schema }, async (child) => {
        const data = dataOf(child);
        // The input did fit. With a placeholder in it, it may not, and then is given as it is.
        const checked = schema && (await validatorOf(schema)(cloneJson(data)).catch(() => undefined));
        return checked?.ok ? checked.value : data;
      });
    }),
  } as Operations;
}

/** `waitFor` for a tool that passes a person's answer on, and so needs it as it was given. */
export function askOf({ secrets }: Session, children: () => Children): RuntimeAccess["ask"] {
  return rejecting((name, { schema, key }) =>
    children().ask({ kind: "waitFor", tool: "waitFor", input: { name }, key, schema }, async (child) => {
      const { input } = await secrets.reveal({ data: dataOf(child) }, true);
      return input.data;
    }),
  );
}

export function requestFor({ name: parent, uses }: ToolSpec, tool: string, given: unknown): ChildCall {
  if (!uses?.includes(tool)) throw new ToolError(`${parent} calls ${tool}, which is not among its \`uses\`.`);
  const input = toJson(given ?? {});
  if (!isJsonObject(input)) throw new ToolError(`The input of ${tool} must be an object.`);
  return { tool, input };
}

/** Not an async function, whose own `await` would hide whether the tool's code is waiting for the promise. */
function rejecting<Given extends unknown[]>(
  operation: (...given: Given) => Promise<unknown>,
): (...given: Given) => Promise<never> {
  return (...given) => {
    try {
      return operation(...given) as Promise<never>;
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

/** A key is journalled and only ever compared, so one that holds a secret is kept as its digest. */
function keyIn(redactor: Redactor, { key }: { readonly key?: unknown } = {}): string | undefined {
  if (key === undefined) return undefined;
  if (typeof key !== "string" || key === "") throw new ToolError("A key or a name must be text.");
  return redactor.locate(key).length === 0 ? key : createHash("sha256").update(key).digest("base64url");
}

/** A copy of the journalled value, the first time too, so that the code cannot tell one run from the next. */
function dataOf({ result }: CallState): Json {
  const observation = result?.observation;
  if (observation?.ok) return cloneJson(observation.data);
  throw new ToolError(observation?.error ?? "", { code: observation?.code, hint: observation?.hint });
}
