import { type Model, ModelError } from "../core/index.ts";
import { CUSTOM, type Provider } from "./providers.ts";

export interface KnownLimits {
  readonly window: number;
  /** The output limit to ask for. Given only where a request must state one, or gets a low one without it. */
  readonly output?: number;
}

/**
 * By family, so that next month's model is covered too; the first match counts. The price list has windows as well,
 * but is a megabyte to load and lacks the newest names. A window that is too large is corrected by the first refusal.
 */
const FAMILIES: readonly (readonly [RegExp, KnownLimits])[] = [
  [/^gpt-oss/, { window: 131_072 }],
  [/^(gpt-[\d.]+-chat|gpt-5\.3$|gpt-4o|gpt-4-turbo|chatgpt-)/, { window: 128_000 }],
  [/^gpt-5(\.[1-3])?(-|$)|^gpt-5\.4-(mini|nano)/, { window: 400_000 }],
  [/^gpt-(4\.1|[5-9])/, { window: 1_000_000 }],
  [/^o[34](-|$)/, { window: 200_000 }],
  [/^claude-[a-z]+-(4[.-][6-9]|[5-9])(\D|$)/, { window: 1_000_000, output: 128_000 }],
  [/^claude-(opus-4[.-]5|(sonnet|haiku)-4)/, { window: 200_000, output: 64_000 }],
  [/^claude-/, { window: 200_000 }],
  [/^gemini-([2-9]|(flash|pro)(-lite)?-latest)/, { window: 1_000_000 }],
  [/^deepseek-(flash|pro|v[4-9])/, { window: 1_000_000, output: 128_000 }],
  [/^qwen(-|3-coder-|3\.\d+-)(plus|flash)|^qwen3\.[7-9]-max/, { window: 1_000_000 }],
  [/^qwen3[\d.]*-(max|vl-plus|vl-flash)/, { window: 262_144 }],
  [/^qwen-turbo/, { window: 131_072 }],
  [/^kimi-k[3-9]/, { window: 1_048_576 }],
  [/^kimi-(k2\.[5-9]|for-coding)/, { window: 262_144 }],
  [/^glm-(5\.[2-9]|[6-9])(-|\.\d|$)/, { window: 1_000_000 }],
  [/^glm-(4\.[67]|5(\.1)?)(-|$)/, { window: 200_000 }],
  [
    /^(codestral|mistral-(large|medium|small))-latest|^mistral-(large-(4|2512)|medium-3-5|small-26)/,
    { window: 256_000 },
  ],
];

/** Variants for other media share their family's name and not its window. */
const OTHER_MEDIA = /audio|realtime|live|tts|transcribe|image|embed/;

/** What is published of a hosted model. A server that users run has the window that it was started with. */
export function knownLimits(provider: Provider, model: string): KnownLimits | undefined {
  const name = model.slice(model.lastIndexOf("/") + 1).toLowerCase();
  // At an address that we know nothing of, only a model whose weights are not public is sure to be its maker's.
  const isHosted = provider === CUSTOM ? /^(gpt-\d|claude-|gemini-)/.test(name) : provider.hosts !== undefined;
  if (!isHosted || OTHER_MEDIA.test(name)) return undefined;
  return FAMILIES.find(([family]) => family.test(name))?.[1];
}

/** A learnt window expires after this, since the server may have been restarted with a larger one. */
const LEARNT_FOR_MS = 600_000;

/** Makes `contextWindow` follow what overflows reveal, so that other threads do not repeat the mistake. */
export function learningWindow(model: Model): Model {
  let learnt = { window: 0, until: 0 };
  const current = (): number | undefined => (Date.now() < learnt.until ? learnt.window : model.contextWindow);
  return {
    ...model,
    get contextWindow() {
      return current();
    },
    stream: (request, options) =>
      model.stream(request, options).catch((error: unknown) => {
        const window = error instanceof ModelError ? error.contextWindow : undefined;
        if (window && window < (current() ?? Infinity)) learnt = { window, until: Date.now() + LEARNT_FOR_MS };
        throw error;
      }),
  };
}
