import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { Client } from "../../client/index.ts";
import { project } from "../cli.test-kit.ts";

const AGENT = `
import { Agent, memoryStore } from "glassloop";
import { scriptedModel } from "glassloop/testing";
import { word } from "./lib/word.ts";
import { mark } from "./mark.mjs";
const model = scriptedModel(({ messages }) => word + mark + " " + messages.length);
export default new Agent({ model, store: memoryStore() });
`;

it("serves each new version of the agent on the same thread, and the last good one while a file is broken", {
  timeout: 90_000,
}, async () => {
  const word = (text: string): string => `export const word: string = "${text}";\n`;
  const mark = (text: string): string => `export const mark = "${text}";\n`;
  const { folder, start } = await project({ "agent.ts": AGENT, "lib/word.ts": word("one"), "mark.mjs": mark(".") });
  const server = start(["serve", "--agent", "agent.ts", "--watch", "--port", "0"]);
  const [, url = ""] = await server.printed(/Serving agent at (\S+)/);
  const ask = async () => (await (await new Client({ url }).chat("Hi", { threadId: "t" })).result()).output;
  const save = (name: string, text: string, said: RegExp) => {
    writeFileSync(join(folder, "draft"), text);
    renameSync(join(folder, "draft"), join(folder, name));
    return server.printed(said);
  };
  expect(await ask()).toBe("one. 1");
  await save("lib/word.ts", word("two"), /Reloaded agent.ts, since lib.word.ts changed/);
  expect(await ask()).toBe("two. 3");
  await save(
    "lib/word.ts",
    "\nexport const word = ;",
    /Cannot load agent.ts: .*\(lib.word.ts, line 2\)\nThe last good/,
  );
  expect(await ask()).toBe("two. 5");
  await save("lib/word.ts", 'export { word } from "./new.ts";', /Cannot find module '.\/new.ts'/);
  await save("lib/new.ts", word("three"), /Reloaded/);
  await save("mark.mjs", mark("!"), /Reloaded/);
  expect(await ask()).toBe("three! 7");
  server.child.kill("SIGTERM");
  expect((await server.finished).status).toBe(0);
});
