import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import type { Results } from "../../evals/results.ts";
import { HttpError } from "../errors.ts";
import { type Route, route } from "../route.ts";

/** Where `glassloop eval` writes, from the folder that it and the server are started in. */
const FOLDER = join(".glassloop", "evals");
const MOST_BYTES = 20_000_000;

const source = z
  .strictObject({ name: z.string().max(255), text: z.string().optional() })
  .describe("A name that GET /evals lists, or any name with the text of a file of results");

/** Newest first. A link is left out, so that no name leads out of the folder. */
async function listResults(): Promise<{ name: string; at: number; bytes: number }[]> {
  const entries = await readdir(FOLDER, { withFileTypes: true }).catch(() => []);
  const files = entries.filter((entry) => entry.isFile() && entry.name.endsWith(".jsonl"));
  const listed = files.map(async ({ name }) => {
    const found = await stat(join(FOLDER, name)).catch(() => undefined);
    return found ? [{ name, at: Math.round(found.mtimeMs), bytes: found.size }] : [];
  });
  return (await Promise.all(listed)).flat().sort((left, right) => right.at - left.at);
}

async function readResults({ name, text }: z.output<typeof source>): Promise<Results> {
  const { parseResults } = await import("../../evals/results.ts");
  if (text !== undefined) return parseResults(text, name);
  const file = (await listResults()).find((each) => each.name === name);
  if (!file) throw new HttpError("not_found", `There are no results named ${name}.`);
  if (file.bytes > MOST_BYTES)
    throw new HttpError("too_large", `${name} is over 20 MB. Read it with \`glassloop eval\`.`);
  return parseResults(new TextDecoder().decode(await readFile(join(FOLDER, name))), name);
}

export const evalRoutes: readonly Route[] = [
  route({
    method: "get",
    path: "/evals",
    summary: "list the results of evaluations",
    access: "operator",
    replies: { 200: z.looseObject({ results: z.array(z.looseObject({ name: z.string(), at: z.number() })) }) },
    handle: async ({ http }) => http.json({ results: await listResults() }),
  }),
  route({
    method: "post",
    path: "/evals/report",
    summary: "sum up an evaluation, or compare two",
    access: "operator",
    body: z.strictObject({ results: source, before: source.optional() }),
    replies: {
      200: z.looseObject({ summary: z.looseObject({}), trials: z.array(z.looseObject({ case: z.string() })) }),
    },
    async handle({ http, body: { results, before } }) {
      const { reportOn } = await import("../../evals/report.ts");
      return http.json<object>(reportOn(await readResults(results), before && (await readResults(before))));
    },
  }),
];
