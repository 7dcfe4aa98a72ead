// The kinds of turn that are measured. Each gives a function that takes one more turn on the same thread.
import { randomBytes, randomUUID } from "node:crypto";
import { Agent, type AgentOptions, type Model, type RunResult, tool } from "glassloop";
import { createHandler } from "glassloop/server";
import { z } from "zod";

export interface Scene {
  /** Turns that fill the window. */
  readonly young: number;
  /** Enough to take in several compactions and snapshots. */
  readonly measured: number;
  /** Whether it is measured without long-term memory, with it, or both ways. */
  readonly memory: readonly boolean[];
  open(options: AgentOptions): Promise<Player>;
}

interface Player {
  turn(): Promise<unknown>;
  close?(): Promise<void>;
}

type Call = { readonly tool: string; readonly input: object };

const PHOTO_BYTES = 2_000_000;
const THREAD = { threadId: "thread", userId: "ann" };
const TEXT = { young: 100, measured: 150, memory: [false] };

/** Words from a vocabulary of 5,000, the common ones more often, so that turns recall each other as real ones do. */
function sentence(words: number): string {
  return Array.from({ length: words }, () => `w${Math.floor(5000 ** Math.random()).toString(36)}x`).join(" ");
}

/** Its model makes the calls that are queued, and otherwise talks. Not `scriptedModel`, which keeps every request. */
function agentOf(options: AgentOptions, queued: Call[] = []): Agent {
  const model: Model = {
    id: "bench/model",
    contextWindow: 16_000,
    async stream({ tools = [] }) {
      // A request for a summary offers no tools.
      const call = tools.length > 0 ? queued.shift() : undefined;
      if (!call) return { text: sentence(30), calls: [], finish: "stop" };
      return { text: "", calls: [{ name: call.tool, arguments: JSON.stringify(call.input) }], finish: "stop" };
    },
  };
  return new Agent({ name: "bench", model, ...options });
}

function expectStatus({ status, reason, warnings, steps }: RunResult, wanted = "completed"): void {
  const failed = steps.flatMap(({ observations }) => observations).find(({ ok }) => !ok);
  const problem = failed ?? warnings.find(({ code }) => code === "memory_unavailable");
  if (status !== wanted || problem) throw new Error(`A turn is ${status}: ${JSON.stringify(problem ?? reason)}`);
}

function talking(more: () => { type: "image"; url: string }[]): Scene["open"] {
  return async (options) => {
    const agent = agentOf(options);
    return {
      turn: async () => expectStatus(await agent.run([{ type: "text", text: sentence(15) }, ...more()], THREAD)),
    };
  };
}

/** Each turn reads a page with a new link in it, which taints the thread, and then hands that link to a second tool. */
function following(effect: "fetch" | "write"): Scene["open"] {
  return async (options) => {
    let link = "";
    const queued: Call[] = [];
    const input = z.object({ url: z.string() });
    const tools = [
      tool({ name: "search", description: "Search", input: z.object({}), effect: "read", run: () => `See ${link}` }),
      tool({
        name: "use",
        description: "Use a link",
        input,
        effect,
        address: ({ url }) => url,
        run: () => sentence(10),
      }),
    ];
    const agent = agentOf({ ...options, tools }, queued);
    return {
      async turn() {
        link = `https://docs.example/pages/${randomBytes(6).toString("hex")}`;
        queued.push({ tool: "search", input: {} }, { tool: "use", input: { url: link } });
        const result = await agent.run(sentence(15), THREAD);
        if (effect === "fetch") return expectStatus(result);
        expectStatus(result, "waiting");
        expectStatus(await agent.resume(result.runId, { decisions: { "2.1": { type: "approve" } } }));
      },
    };
  };
}

async function remembering(options: AgentOptions): Promise<Player> {
  const queued: Call[] = [];
  const agent = agentOf(options, queued);
  return {
    async turn() {
      const text = sentence(15);
      queued.push({ tool: "remember", input: { text } });
      expectStatus(await agent.run(text, THREAD));
    },
  };
}

/** A client that sends only its new message, so that the request itself does not grow. */
function serving(requestOf: (runId: string) => [path: string, body: object], done: string): Scene["open"] {
  return async (options) => {
    const agent = agentOf(options);
    const handler = await createHandler(agent, { auth: false, defaultUser: "ann", log: false, webDir: false });
    const post = async (path: string, body: object): Promise<string> => {
      const headers = { "content-type": "application/json", "idempotency-key": randomUUID() };
      const request = new Request(`http://localhost${path}`, { method: "POST", headers, body: JSON.stringify(body) });
      return (await handler.fetch(request)).text();
    };
    if ((await agent.store.listRuns({ limit: 1 })).length === 0)
      await post("/chat", { input: "Hello", threadId: THREAD.threadId });
    const [first] = await agent.store.listRuns({ limit: 1 });
    const runId = first?.runId ?? "";
    return {
      async turn() {
        const reply = await post(...requestOf(runId));
        if (!reply.includes(done)) throw new Error(`A turn went wrong: ${reply}`);
      },
      close: () => handler.close(),
    };
  };
}

function useChatRequest(): [string, object] {
  const message = { id: randomUUID(), role: "user", parts: [{ type: "text", text: sentence(15) }] };
  return ["/ai-sdk", { id: THREAD.threadId, messages: [message] }];
}

function agUiRequest(): [string, object] {
  const messages = [
    { id: "system", role: "system", content: "Answer briefly." },
    { id: randomUUID(), role: "user", content: sentence(15) },
  ];
  return ["/ag-ui", { threadId: THREAD.threadId, runId: randomUUID(), messages }];
}

function photo(): { type: "image"; url: string }[] {
  return [{ type: "image", url: `data:image/jpeg;base64,${randomBytes(PHOTO_BYTES).toString("base64")}` }];
}

export const SCENES: Readonly<Record<string, Scene>> = {
  text: { ...TEXT, memory: [false, true], open: talking(() => []) },
  photos: { young: 10, measured: 10, memory: [false, true], open: talking(photo) },
  fetch: { ...TEXT, open: following("fetch") },
  approval: { ...TEXT, open: following("write") },
  remember: { ...TEXT, memory: [true], open: remembering },
  "ai-sdk": { ...TEXT, open: serving(useChatRequest, '"finishReason":"stop"') },
  "ag-ui": { ...TEXT, open: serving(agUiRequest, '"RUN_FINISHED"') },
  keyed: { ...TEXT, open: serving((runId) => [`/runs/${runId}/messages`, { input: sentence(15) }], '"completed"') },
};
