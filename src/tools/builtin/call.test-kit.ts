import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import type { JsonObject, Observation, Tool, ToolContext } from "../../core/index.ts";
import { Agent } from "../../runtime/agent.ts";
import { scriptedModel } from "../../testing/index.ts";
import { codeTool } from "../code/code-tool.ts";
import { unwrapResult, type WrappedResult } from "../tool.ts";
import { type FileToolsOptions, fileTools } from "./files/file-tools.ts";

/** A folder of files that is removed when the test ends. */
export function folderOf(files: Record<string, string | Uint8Array>): string {
  const root = mkdtempSync(join(tmpdir(), "glassloop-files-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

/** Validates and runs one call. The built-in tools need nothing of the context but its signal. */
export async function call(
  tool: Tool,
  input: JsonObject,
  signal = new AbortController().signal,
): Promise<WrappedResult> {
  const checked = await tool.validate(input);
  if (!checked.ok) throw new Error(checked.problem);
  return unwrapResult(await tool.run?.(checked.value, { signal } as ToolContext));
}

export function fileTool(name: string, options: FileToolsOptions): Tool {
  const found = fileTools(options).find(({ spec }) => spec.name === name);
  if (!found) throw new Error(`There is no ${name}.`);
  return found;
}

/** Calls file tools by name, for their data alone. */
export function filesIn(
  root: string,
  options?: FileToolsOptions,
): (name: string, input: JsonObject) => Promise<unknown> {
  return async (name, input) => (await call(fileTool(name, { root, ...options }), input)).data;
}

/** Runs one program over the file tools, and gives its observation. */
export async function programIn(root: string, code: string): Promise<Observation | undefined> {
  const tools = fileTools({ root });
  const model = scriptedModel([{ tool: "run_code", input: { code } }, "Done."]);
  return (await new Agent({ model, tools: [codeTool({ tools })] }).run("Go")).steps[0]?.observations[0];
}
