import { expect, test } from "vitest";
import { Agent } from "../../../runtime/agent.ts";
import { scriptedModel } from "../../../testing/index.ts";
import { filesIn, folderOf, programIn } from "../call.test-kit.ts";
import { fileTools } from "./file-tools.ts";

const range = (count, of) => Array.from({ length: count }, (_, n) => of(n));

/** What a model with a small window is shown, when it follows each hint to the end. */
async function pagesOf(files, tool, input) {
  const pages = [];
  const model = scriptedModel(({ messages }) => {
    const { role, parts } = messages.at(-1);
    if (role !== "tool") return { tool, input };
    expect(JSON.stringify(parts)).not.toContain("read_result");
    pages.push(parts[0].text.replace(/<\/?untrusted[^>]*>/g, ""));
    const next = /"(?:line|offset)": \d+(, "column": \d+)?/.exec(parts.find(({ note }) => note === "hint")?.text)?.[0];
    return next ? { tool, input: { ...input, ...JSON.parse(`{${next}}`) } } : "Done.";
  });
  const tools = fileTools({ root: folderOf(files) });
  const result = await new Agent({ model, tools, window: { resultTokens: 400 }, limits: { steps: 60 } }).run("Go");
  expect([result.output, pages.length > 1]).toEqual(["Done.", true]);
  return pages.join("\n");
}

test.each([
  ["read_file", { path: "rows" }, 300],
  ["read_file", { path: "rows", numbered: true }, 300],
  ["read_file", { path: "line" }, 300],
  ["read_file", { path: "settings" }, 100],
  ["list_files", { path: "many" }, 150],
  ["search_files", { pattern: "row", path: "rows", limit: 200 }, 300],
])("following the hints of %s %j shows each row once, in a small window too", async (tool, input, count) => {
  const files = {
    rows: range(300, (n) => `row${n},北京\n`).join(""),
    line: range(300, (n) => `row${n} 北京 `).join(""),
    settings: range(100, (n) => `row${n} DB_PASSWORD=q9z\n`).join(""),
    ...(tool === "list_files" && Object.fromEntries(range(150, (n) => [`many/row${n}`, ""]))),
  };
  const shown = await pagesOf(files, tool, input);
  expect(shown.match(/row\d+/g).sort()).toEqual(range(count, (n) => `row${n}`).sort());
});

test("numbered lines keep their own numbers, and hide what plain ones would", async () => {
  const key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----";
  const root = folderOf({
    a: "x\r\n\r\nz",
    b: `user,password\nann,letmein\n\n\ndb:5432:app:ann:opensesame\n${key}\nend`,
  });
  expect(await filesIn(root)("read_file", { path: "a", line: 2, numbered: true })).toBe("2\t\r\n3\tz");
  const { data } = await programIn(root, `return tools.read_file({ path: "b", numbered: true })`);
  expect(data).not.toMatch(/letmein|opensesame|MIIE/);
  expect(data.match(/^\d+/gm).join("")).toBe("123456789");
});

test("a program is given whole files, lists and matches, as data", async () => {
  const log = `${range(20_000, (n) => `GET /${n} status=${n % 2 ? 200 : 500}\n`).join("")}${"x".repeat(900)} status=500`;
  const root = folderOf({ log, json: '\ufeff{"a":1}', ...Object.fromEntries(range(210, (n) => [`many/${n}`, "x"])) });
  const { data } = await programIn(
    root,
    `const [text, json, part] = await Promise.all([{ path: "log" }, { path: "json" }, { path: "log", line: 2, limit: 9000 }].map((it) => tools.read_file(it)));
    const files = await tools.list_files({ path: "many" });
    const found = await tools.search_files({ pattern: "status=(5..)", group_by: 1 });
    const paged = await tools.search_files({ pattern: "GET", limit: 200 }).catch((error) => error.message);
    return [text.length, JSON.parse(json), part.split("\\n").at(-2), files.length, files[0], found.length, found[1], found.at(-1).text.length, paged];`,
  );
  expect(data).toEqual([
    ...[log.length, { a: 1 }, "GET /9000 status=500", 210, { path: "many/0", isFolder: false, bytes: 1 }, 10_001],
    ...[
      { path: "log", line: 3, text: "GET /2 status=500", value: "500" },
      911,
      expect.stringContaining('leave "limit" out'),
    ],
  ]);
});
