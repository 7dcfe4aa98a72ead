import { expect, test } from "vitest";
import { Agent } from "../../../runtime/agent.ts";
import { scriptedModel } from "../../../testing/index.ts";
import { folderOf } from "../call.test-kit.ts";
import { fileTools } from "./file-tools.ts";

const ID = "11010519491231002X";
const KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC";
const FILES = {
  conf: `DB_PASSWORD="k7#Vq!2x" port=80\n-----BEGIN PRIVATE KEY-----\n${KEY_LINE}\n-----END PRIVATE KEY-----\nid ${ID}\n`,
  users: `user,password,card,n\n${"someone,hunter22,4111111111111111,1\n".repeat(400)}ann,letmein,4111111111111111,2\n`,
};

async function results(tool, ...inputs) {
  const model = scriptedModel([...inputs.map((input) => ({ tool, input })), "Done."]);
  const { steps } = await new Agent({ model, tools: fileTools({ root: folderOf(FILES) }) }).run("Go");
  return steps.flatMap(({ observations }) => observations.map(({ data, error }) => data ?? error));
}

test("a search counts the same for a right guess at a secret as for a wrong one", async () => {
  const guesses = ['="k7|,letm|MIIE', '="zz|,zzzz|ZZZZ', '="(?!k7)', '="(?!zz)'].map((pattern) => ({ pattern }));
  const [right, wrong, notRight, notWrong] = await results("search_files", ...guesses);
  expect([right, notRight]).toEqual([wrong, notWrong]);
  expect(notRight).toContain('conf:1: DB_PASSWORD="[REDACTED_PASSWORD_1]" port=80');
});

test("a search shows no secret out of its place, and finds a value that it was given whole", async () => {
  const [row, group, id] = await results(
    "search_files",
    { pattern: "^ann" },
    { pattern: '="(.*)"', group_by: 1 },
    { pattern: ID },
  );
  expect(row).toContain("users:402: ann,[REDACTED_PASSWORD_0],[REDACTED_BANK_CARD_0],2");
  expect(group).not.toContain("Vq");
  expect(id).toContain("conf:5: id [REDACTED_ID_NUMBER_1]");
});

test("a page of a file shows no secret out of its place", async () => {
  const pages = [
    { path: "users", line: 402 },
    { path: "conf", column: 16, limit: 1 },
    { path: "conf", line: 3, limit: 1 },
    { path: "conf", limit: 1 },
  ];
  expect(await results("read_file", ...pages)).toEqual([
    "ann,[REDACTED_PASSWORD_0],[REDACTED_BANK_CARD_0],2\n",
    '[REDACTED_PASSWORD_0]" port=80\n',
    "[REDACTED_PRIVATE_KEY_0]\n",
    'DB_PASSWORD="[REDACTED_PASSWORD_1]" port=80\n',
  ]);
});

test("a table's figures show no secret, and can still be given for each card", async () => {
  const queries = [{ group_by: "password" }, { where: "password contains let" }, { group_by: "card" }];
  const [grouped, filtered, cards] = await results("analyze_table", ...queries.map((it) => ({ path: "users", ...it })));
  for (const refusal of [grouped, filtered]) expect(refusal).toContain("holds secrets");
  expect(cards).toContain("card [REDACTED_BANK_CARD_1]: 401 rows");
});
