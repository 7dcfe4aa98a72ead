import { expect, test } from "vitest";
import { inChinese } from "../../web/src/i18n/runtime-zh.ts";
import { scripted } from "../runtime/agent.test-kit.ts";
import { httpErrorOf } from "./errors.ts";
import { readableInput } from "./files.ts";

const upload = (name, hex) =>
  readableInput(
    [{ type: "file", name, data: Buffer.from(hex, "hex").toString("base64") }],
    new AbortController().signal,
  );

test.each([
  ["old.doc 是旧版 Office 格式", () => upload("old.doc", "d0cf11e0a1b11ae1")],
  ["不支持 a.exe 的格式", () => upload("a.exe", "4d5a00")],
  ["内容不能为空", async () => scripted([]).agent.run(" ")],
])("a refusal has the facts to say %s", async (words, refused) => {
  const { code, facts } = httpErrorOf(await refused().catch((error) => error)).body.error;
  expect(inChinese("refusals", code, facts)).toContain(words);
});
