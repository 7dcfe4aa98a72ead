import { appendFile, mkdir, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { counted, messageOf, UsageError } from "../../core/index.ts";
import type { AnyCase } from "../../evals/case.ts";
import { parseCases } from "../../evals/case-file.ts";
import { caseFromRun, caseText } from "../../evals/from-run.ts";
import { createRedactor } from "../../safety/index.ts";
import { importAgent } from "../agent-file.ts";
import { findRun, withStore } from "../database.ts";
import type { StoreFlags } from "../flags.ts";
import { keysInEnvironment } from "../process.ts";
import { readText } from "../read-input.ts";
import { shellCommand } from "../resume-command.ts";
import { notice, print } from "../terminal/output.ts";

interface CaseFlags extends StoreFlags {
  readonly id?: string;
  readonly rubric?: readonly string[];
  readonly output?: string;
}

export async function makeCase(idOrPrefix: string, flags: CaseFlags): Promise<void> {
  const { id, rubric, output, agent } = flags;
  const rules = agent === undefined ? undefined : (await importAgent(agent)).options.redact;
  const redactor = createRedactor(rules || undefined, keysInEnvironment());
  const { made, runId } = await withStore(flags, async (store) => {
    const { runId } = await findRun(store, idOrPrefix);
    return { made: await caseFromRun(store, runId, { id, rubric, redactor }), runId };
  });
  if (output === undefined) return print(caseText(made, runId).trimEnd());
  await append(output, made, runId);
  const command = [
    "glassloop",
    "eval",
    output,
    ...(agent ? ["--agent", agent] : []),
    ...(rubric ? ["--judge", "MODEL"] : []),
  ];
  notice(
    `Added a case with ${counted(made.recorded?.length ?? 0, "recorded result")}. Read it, then: ${shellCommand(command)}`,
  );
}

/** Only if the file still reads as cases afterwards, so that a wrong path or a second copy spoils nothing. */
async function append(file: string, made: AnyCase, runId: string): Promise<void> {
  if (!/\.(?:ya?ml|jsonl|ndjson)$/i.test(file)) throw new UsageError(`${file} must be a .yaml or .jsonl file.`);
  const earlier = (await stat(file).catch(() => undefined))?.size ? await readText(file) : "";
  const entry = /\.ya?ml$/i.test(file) ? caseText(made, runId) : `${JSON.stringify(made)}\n`;
  const text = (earlier === "" || earlier.endsWith("\n") ? "" : "\n") + entry;
  try {
    parseCases(earlier + text, file);
    await mkdir(dirname(file), { recursive: true });
    await appendFile(file, text, { mode: 0o600 });
  } catch (cause) {
    throw new UsageError(`The case cannot be added to ${file}. ${messageOf(cause)}`, "invalid", { cause });
  }
}
