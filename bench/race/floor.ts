import { Agent, request } from "node:http";
import type { Contestant, Track } from "./contestant.ts";

interface Delta {
  readonly content?: string;
  readonly tool_calls?: readonly { readonly id?: string; readonly function: { readonly arguments?: string } }[];
}

/** The least that the work can cost: no validation and no journal, and each message is serialised only once. */
export function enter({ baseURL, model, lookup }: Track): Contestant {
  const agent = new Agent({ keepAlive: true });
  const end = Buffer.from("]}");

  const ask = (messages: readonly Buffer[]): Promise<string> =>
    new Promise((resolve, reject) => {
      const body = Buffer.concat([...messages, end]);
      const options = { method: "POST", agent, headers: { "content-length": body.length } };
      const asking = request(`${baseURL}/chat/completions`, options, (response) => {
        const pieces: string[] = [];
        response.setEncoding("utf8").on("data", (piece: string) => pieces.push(piece));
        response.on("end", () => resolve(pieces.join("")));
      });
      asking.on("error", reject).end(body);
    });

  return {
    async run(): Promise<string> {
      const messages = [Buffer.from(`{"model":"${model}","stream":true,"messages":[{"role":"user","content":"go"}`)];
      for (;;) {
        const reply = { content: "", id: "", input: "" };
        for (const event of (await ask(messages)).split("\n\n")) {
          const delta: Delta | undefined = event[6] === "{" ? JSON.parse(event.slice(6)).choices[0]?.delta : undefined;
          reply.content += delta?.content ?? "";
          reply.id ||= delta?.tool_calls?.[0]?.id ?? "";
          reply.input += delta?.tool_calls?.[0]?.function.arguments ?? "";
        }
        const { content, id, input } = reply;
        if (!id) return content;
        const said = {
          role: "assistant",
          content,
          tool_calls: [{ id, type: "function", function: { name: "lookup", arguments: input } }],
        };
        const result = { role: "tool", tool_call_id: id, content: await lookup(JSON.parse(input)) };
        messages.push(Buffer.from(`,${JSON.stringify([said, result]).slice(1, -1)}`));
      }
    },
  };
}
