/** One process, one reply to a prompt with every built-in tool: `first-reply.ts INSTRUCTIONS [BASE_URL]`. */
import { Agent, openaiCompatible } from "glassloop";
import { localModel } from "glassloop/local";
import { builtinTools } from "glassloop/tools";

const [instructions, baseURL] = process.argv.slice(2);
const settings = { temperature: 0, maxOutputTokens: 8, protocol: "react" } as const;
const model = baseURL
  ? openaiCompatible({ ...settings, baseURL, model: "smollm2" })
  : localModel("local/smollm2-135m", { ...settings, small: false });
const { usage } = await new Agent({
  model,
  instructions,
  tools: builtinTools({ root: "." }),
  limits: { steps: 1 },
}).run("Hello");
console.log(JSON.stringify(usage));
