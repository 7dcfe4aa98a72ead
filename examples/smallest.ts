// The smallest agent: one tool, one task. With DEEPSEEK_API_KEY set:
//   GLASSLOOP_MODEL=deepseek/deepseek-flash npm run script -- examples/smallest.ts
import { Agent } from "glassloop";
import { calculator } from "glassloop/tools";

const result = await new Agent({ tools: [calculator()] }).run("What is 1234 * 5678?");
console.log(result.output ?? result.reason?.message);
