// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the files' own syntax for variables
import { expect, test } from "vitest";
import { parseMcpConfig } from "./config.ts";

const parse = (root, env = {}) => parseMcpConfig(JSON.stringify(root), "mcp.json", env);

test("variables are filled in, numbers become text, and other programs' settings grant nothing", () => {
  const env = { A: "${KEY}", B: "${env:KEY}", C: "${PORT:-80}", D: 1 };
  const servers = {
    s: { command: "run", args: ["--port", 80], env, autoApprove: ["delete"] },
    off: { disabled: true, command: "${UNSET}" },
  };
  const expected = { s: { command: "run", args: ["--port", "80"], env: { A: "$&", B: "$&", C: "80", D: "1" } } };
  expect(parse({ mcpServers: servers }, { KEY: "$&" })).toEqual(expected);
  expect(parse({ servers }, { KEY: "$&" })).toEqual(expected);
});

test.each([
  [{ s: { command: "run" } }, /must look like/],
  [{ mcpServers: { s: { command: "run", args: "a b" } } }, /s\.args: .*expected array/],
  [{ mcpServers: { s: { env: { K: "${KEY}" } } } }, /s\.env\.K: the variable KEY is not set/],
  [{ servers: { s: { env: { K: "${input:key}" } } } }, /the variable input:key is not set/],
  [{ mcpServers: { s: { trustAnnotations: "false" } } }, /s\.trustAnnotations: .*expected boolean/],
  [{ mcpServers: { s: { overrides: { t: { aproval: "always" } } } } }, /s\.overrides\.t: .*aproval/],
])("a mistake is refused with its place: %#", (root, message) => {
  expect(() => parse(root)).toThrow(message);
});

test("broken JSON is refused without quoting the file", () => {
  expect(() => parseMcpConfig('{\n"a": 1,\n}', "mcp.json")).toThrow("mcp.json is not valid JSON at line 3");
  expect(() => parseMcpConfig('{"key": sk-123}', "mcp.json")).toThrow(/^(?!.*sk-123)/);
});
