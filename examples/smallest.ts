// The smallest agent: one tool, one task. GLASSLOOP_MODEL picks the model, as in "deepseek/deepseek-chat".
import { Agent } from "glassloop";
import { calculator } from "glassloop/tools";

const result = await new Agent({ tools: [calculator()] }).run("What is 1234 * 5678?");
console.log(result.output ?? result.reason?.message);
