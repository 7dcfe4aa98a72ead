import { messageOf } from "../core/index.ts";
import { createRedactor } from "../safety/redact.ts";
import { fetchParsersWith } from "../tools/documents/packages.ts";
import { isToolsError } from "../tools/stray-errors.ts";
import { loadEnvFile } from "./env-file.ts";
import { EXIT } from "./exit.ts";
import { flushOutput, note, paint } from "./terminal/output.ts";
import { safeText } from "./terminal/text.ts";

const KEY_NAME = /_(API_KEY|SECRETS_KEY|TOKEN)$/;

export async function runToExit(work: () => Promise<number>): Promise<never> {
  process.on("uncaughtException", (error) => isToolsError() || process.exit(reportError(error)));
  fetchParsersWith(async (parser) => (await import("./fetch-parser.ts")).fetchParser(parser));
  const status = await loadEnvFile().then(work).catch(reportError);
  const unwritten = await flushOutput();
  // Without this, a timer or a pool that an agent file left open would keep the command from ending.
  process.exit(unwritten ? reportError(unwritten) : status);
}

/** Errors are known by name, because an agent file may have loaded another copy of their classes. */
export function isUsageError(error: unknown): boolean {
  return (error as Error | undefined)?.name === "UsageError";
}

/** Says what went wrong, and gives the exit status for it. */
export function reportError(error: unknown, label = "error"): number {
  note(`${paint("red", `${safeText(label)}:`)} ${safeText(scrubbed(messageOf(error)))}`);
  if (process.env.GLASSLOOP_DEBUG) {
    for (let each = error; each instanceof Error; each = each.cause) note(safeText(scrubbed(each.stack ?? "")));
  }
  return isUsageError(error) ? EXIT.usage : EXIT.failed;
}

/** What an agent file throws outside a run has been through no redactor. */
export function scrubbed(text: string): string {
  return createRedactor(false, keysInEnvironment()).scrub(text);
}

export function keysInEnvironment(): string[] {
  return Object.entries(process.env).flatMap(([name, value = ""]) => (KEY_NAME.test(name) ? [value] : []));
}
