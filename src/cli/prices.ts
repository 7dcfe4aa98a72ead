import { isJsonObject, UsageError } from "../core/index.ts";
import { checkPrice, type Price } from "../models/settings.ts";
import { protectPath } from "../tools/builtin/files/protected-paths.ts";
import type { AgentFlags } from "./flags.ts";
import { parseJson, readText } from "./read-input.ts";

const EXAMPLE = '{"qwen/qwen-plus": {"input": 0.8, "output": 2, "currency": "CNY"}}';

export async function readPrices({ prices: given }: AgentFlags): Promise<Record<string, Price> | undefined> {
  const file = given ?? process.env.GLASSLOOP_PRICES;
  if (!file) return undefined;
  const json = parseJson(await readText(file), file);
  if (!isJsonObject(json) || !Object.values(json).every(isJsonObject)) {
    throw new UsageError(`${file} must give each model's price for a million tokens, as in ${EXAMPLE}.`);
  }
  const prices = json as unknown as Record<string, Price>;
  for (const [id, price] of Object.entries(prices)) checkPrice(price, `The price of ${id} in ${file}`);
  // Or a run could lower the prices that its successors' limits rest on.
  protectPath(file, "read-only");
  return prices;
}
