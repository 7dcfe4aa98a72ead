import { messageOf, UsageError } from "../../core/index.ts";
import type { ChatEntry } from "./catalog.ts";
import { type LoadedModel, loadModel } from "./engine.ts";
import { ChatTemplate } from "./format/template.ts";
import { Vocabulary } from "./vocabulary.ts";

export interface ChatModel extends LoadedModel {
  readonly template: ChatTemplate;
  readonly vocabulary: Vocabulary;
}

const known = new WeakMap<LoadedModel, ChatModel>();

/** Loads the weights, and reads from the same file how to talk to them. */
export async function loadChatModel(entry: ChatEntry, contextSize: number): Promise<ChatModel> {
  const loaded = await loadModel(entry, { contextSize });
  const chatModel = known.get(loaded) ?? withTemplate(loaded);
  known.set(loaded, chatModel);
  return chatModel;
}

function withTemplate(loaded: LoadedModel): ChatModel {
  const { tokenizer } = loaded.model.fileInfo.metadata;
  const source = tokenizer?.["chat_template.tool_use"] ?? tokenizer?.chat_template;
  if (!source) throw new UsageError(`${loaded.file} has no chat template. Use the model's instruction-tuned file.`);
  const vocabulary = new Vocabulary(loaded.model);
  try {
    return { ...loaded, vocabulary, template: new ChatTemplate(source, vocabulary.templateTokens) };
  } catch (cause) {
    const message =
      `The chat template in ${loaded.file} cannot be rendered (${messageOf(cause)}). ` +
      "Run the model in a server and give its address (--base-url).";
    throw new UsageError(message, "invalid", { cause });
  }
}
