// Two lookups, a comparison and advice, with every step printed. It needs a capable model and its key:
//   GLASSLOOP_MODEL=deepseek/deepseek-flash npm run script -- examples/outdoor.ts
import { Agent } from "glassloop";
import { getWeather } from "glassloop/tools";

const agent = new Agent({ tools: [getWeather()] });
const stream = agent.stream("明天要在北京户外活动，帮我看看北京和上海的天气，选一个更适合户外活动的城市，并给出建议");

for await (const event of stream) {
  if (event.type === "model.replied" && event.calls.length > 0) {
    console.log("思考", JSON.stringify(event.text));
    for (const call of event.calls) console.log("行动", JSON.stringify(call.tool), JSON.stringify(call.input));
  }
  if (event.type === "tool.finished") console.log("观察", JSON.stringify(event.observation));
}

const result = await stream.result;
console.log("回答", result.output ?? result.reason?.message);
