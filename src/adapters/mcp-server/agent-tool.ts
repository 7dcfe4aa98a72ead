import { randomUUID } from "node:crypto";
import type * as Sdk from "@modelcontextprotocol/server";
import {
  type Decision,
  excerpt,
  isJournalled,
  messageOf,
  type Pending,
  type RunEvent,
  type RunResult,
  UsageError,
} from "../../core/index.ts";
import type { Agent } from "../../runtime/agent.ts";
import type { DriveOptions } from "../../runtime/options.ts";
import { type AgentToolOptions, resultText, startOptionsOf } from "../agent-as-tool.ts";
import { decisionFrom, formFor } from "./forms.ts";

export interface McpToolOptions<Context = unknown> extends AgentToolOptions<Context> {
  /** Tells the user how to carry on a run that waits or stopped. It is added to the tool's result. */
  readonly howToResume?: (result: RunResult<unknown>) => string;
}

export interface TaskArguments {
  readonly task: string;
  readonly thread_id?: string;
}

type Reply = Sdk.CallToolResult | Sdk.InputRequiredResult;

const MOST_OPEN_FORMS = 1_000;
const PROGRESS_CHARS = 200;

/** @internal Answers the calls of one MCP tool by running an agent. The calling model cannot approve anything through it. */
export class AgentTool {
  readonly #sdk: typeof Sdk;
  readonly #agent: Agent<unknown>;
  readonly #options: McpToolOptions;
  /** The store may hold other people's threads, so a caller may go on only with these. Each has its latest run's id. */
  readonly #threads = new Map<string, string>();
  /** Waiting runs, by the random token that went out with their forms. A token is good once. */
  readonly #asked = new Map<string, Pick<RunResult, "runId" | "pending">>();

  constructor(sdk: typeof Sdk, agent: Agent<unknown>, options: McpToolOptions) {
    this.#sdk = sdk;
    this.#agent = agent;
    this.#options = options;
  }

  async call(input: TaskArguments, { mcpReq }: Sdk.ServerContext, canAsk: boolean): Promise<Reply> {
    const driving = { signal: mcpReq.signal, locals: this.#options.locals, onEvent: progressReporter(mcpReq) };
    const token = mcpReq.requestState<string>();
    if (token === undefined) return this.#reply(await this.#start(input, mcpReq._meta?.traceparent, driving), canAsk);

    const asked = this.#asked.get(token);
    this.#asked.delete(token);
    const now = asked && (await this.#agent.result(asked.runId));
    if (!asked || !now) throw new UsageError("That form is no longer open, so nothing was decided.");
    const decisions: Record<string, Decision> = {};
    let dismissed = false;
    asked.pending.forEach((pending, at) => {
      const decision = decisionFrom(pending, this.#sdk.inputResponse(mcpReq.inputResponses, keyAt(at)));
      // Someone may have settled it elsewhere meanwhile, and the same call may be asking something new.
      const isSame = ({ id, request }: Pending): boolean => id === pending.id && request === pending.request;
      if (!decision) dismissed = true;
      else if (now.pending.some(isSame)) decisions[pending.id] = decision;
    });
    if (Object.keys(decisions).length === 0) return this.#reply(now, canAsk && !dismissed);
    try {
      const resumed = await this.#agent.resume(asked.runId, { ...driving, decisions, by: "the MCP client's user" });
      return this.#reply(resumed, canAsk && !dismissed);
    } catch (error) {
      // The person who typed input that does not fit can mend it. The calling model cannot.
      const isMisfit =
        Object(error).code === "invalid" && Object.values(decisions).some(({ type }) => type === "input");
      if (!isMisfit) throw error;
      return this.#reply(now, canAsk, messageOf(error));
    }
  }

  async #start(
    { task, thread_id }: TaskArguments,
    parent: unknown,
    driving: DriveOptions,
  ): Promise<RunResult<unknown>> {
    // Models often fill an optional argument with "".
    const threadId = thread_id || undefined;
    if (threadId && !this.#threads.has(threadId)) {
      throw new UsageError("That thread_id was not given out since this server started. Leave it out.");
    }
    const waiting = threadId && (await this.#stillWaiting(threadId, driving));
    if (waiting) {
      const refusal =
        "This task was not started, since it would cancel what the thread waits for. Send it again later.";
      throw new UsageError([refusal, resultText(waiting), this.#options.howToResume?.(waiting)].join("\n").trim());
    }
    const traceparent = typeof parent === "string" ? parent : undefined;
    const options = { ...startOptionsOf(this.#options), ...driving, threadId, traceparent };
    const result = await this.#agent.run(task, options);
    this.#threads.set(result.threadId, result.runId);
    return result;
  }

  /** Nothing else here wakes a run whose time has come. */
  async #stillWaiting(threadId: string, driving: DriveOptions): Promise<RunResult<unknown> | undefined> {
    const runId = this.#threads.get(threadId) ?? "";
    let result = await this.#agent.result(runId);
    if ((result?.wakeAt ?? Infinity) <= Date.now()) result = await this.#agent.resume(runId, driving);
    return result?.status === "waiting" ? result : undefined;
  }

  #reply(result: RunResult<unknown>, ask: boolean, problem?: string): Reply {
    const { runId, threadId, status, pending, wakeAt } = result;
    if (ask && status === "waiting" && pending.length > 0) {
      const requestState = randomUUID();
      this.#asked.set(requestState, { runId, pending });
      if (this.#asked.size > MOST_OPEN_FORMS) this.#asked.delete(this.#asked.keys().next().value as string);
      const forms = pending.map((each, at) => [
        keyAt(at),
        this.#sdk.inputRequired.elicit(formFor(each, runId, problem)),
      ]);
      return this.#sdk.inputRequired({ inputRequests: Object.fromEntries(forms), requestState });
    }
    const advice = status === "completed" ? undefined : this.#options.howToResume?.(result);
    const texts = [resultText(result), advice, `thread_id: ${threadId}`];
    return {
      content: texts.flatMap((text) => (text ? [{ type: "text" as const, text }] : [])),
      isError: status !== "completed" && status !== "waiting",
      _meta: { "glassloop/run": { runId, threadId, status, wakeAt } },
    };
  }
}

function keyAt(position: number): string {
  return `pending-${position + 1}`;
}

/** Progress keeps a client's time-out from ending a long run. It must grow, across a call's rounds too, as `seq` does. */
function progressReporter({ _meta, notify }: Sdk.ServerContext["mcpReq"]): (event: RunEvent) => void {
  const progressToken = _meta?.progressToken;
  let seq = 0;
  let sinceStored = 0;
  return (event) => {
    if (isJournalled(event)) [seq, sinceStored] = [event.seq, 0];
    const message = progressToken === undefined ? undefined : describeProgress(event);
    if (message === undefined) return;
    const progress = isJournalled(event) ? seq : seq + 1 - 1 / (++sinceStored + 1);
    notify({ method: "notifications/progress", params: { progressToken, progress, message } }).catch(() => {});
  };
}

function describeProgress(event: RunEvent): string | undefined {
  switch (event.type) {
    case "step.started":
      return `Step ${event.step}`;
    case "tool.progressed":
      return excerpt(typeof event.data === "string" ? event.data : JSON.stringify(event.data), PROGRESS_CHARS);
    case "tool.finished":
      return `${event.observation.tool} finished`;
    case "agent.handedOff":
      return `Passed to ${event.to}`;
    default:
      return undefined;
  }
}
