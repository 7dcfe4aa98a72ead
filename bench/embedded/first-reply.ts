/** One process, and one short reply to a request with the built-in tools: `first-reply.ts MODEL [BASE_URL]`. */
import { Agent, openaiCompatible } from "glassloop";
import { localModel } from "glassloop/local";
import { builtinTools } from "glassloop/tools";

const [name = "", baseURL] = process.argv.slice(2);
const settings = { temperature: 0, maxOutputTokens: 8 };
const model = baseURL ? openaiCompatible({ ...settings, baseURL, model: name }) : localModel(name, settings);
const stream = new Agent({ model, tools: builtinTools({ root: "." }) }).stream("Hello");
for await (const event of stream) {
  if (event.type === "run.finished") throw new Error(`There was no reply: ${event.reason?.message}`);
  if (event.type !== "model.replied") continue;
  console.log(JSON.stringify(event.usage));
  // A reply that was cut short would be asked for again.
  process.exit();
}
