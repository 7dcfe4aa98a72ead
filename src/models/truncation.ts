import type { ModelInfo, Reason } from "../core/index.ts";
import type { Provider } from "./providers.ts";

/** No server cuts a prompt shorter than this. A lower count is just a wrong one. */
const SMALLEST_CONTEXT = 1_000;

/** Judges each reply's count as it comes, since the reply to a cut prompt is often the run's last. */
export function truncationWarning(
  model: ModelInfo,
  provider: Provider,
  sent: number,
  counted: number,
): Reason | undefined {
  const code = "prompt_truncated";
  if (counted > (model.contextWindow ?? Infinity)) {
    return { code, message: `${model.id} took a prompt larger than its contextWindow, so it may have cut it.` };
  }
  // Hosted providers refuse what is too long, and do not count the old reasoning that they are sent.
  if (provider.hosts || counted < SMALLEST_CONTEXT || counted >= sent / 2) return undefined;
  const message =
    `${model.id} counted under half of the tokens that it was sent, so its server may be cutting the prompt. ` +
    "Raise the server's context size (OLLAMA_CONTEXT_LENGTH for Ollama), or set the model's contextWindow.";
  return { code, message };
}
