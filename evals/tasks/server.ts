import { type LlamaServer, startLlamaServer } from "../../src/models/local/real-model.test-kit.ts";
import { chatTemplatePath } from "../../src/protocols/chat-templates.test-kit.ts";

/** The small model with Qwen2.5's template, which shows it its tools. Its own template drops them. */
export async function startContestServer(): Promise<LlamaServer> {
  return startLlamaServer("--chat-template-file", await chatTemplatePath("Qwen-Qwen2.5-7B-Instruct.jinja"));
}
