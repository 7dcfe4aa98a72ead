// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the files' own syntax for variables
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { protectedPaths } from "../builtin/files/protected-paths.ts";
import { parseMcpConfig, readMcpConfig } from "./config-file.ts";

const parse = (root, env = {}, onWarning = undefined) =>
  parseMcpConfig(JSON.stringify(root), "mcp.json", { envFor: () => env, onWarning });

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
  [{ servers: { s: { env: { K: "${input:key}" } } } }, /"s" .* needs the input "key": set MCP_INPUT_KEY/],
  [{ servers: { s: { command: "run", envFile: "absent.env" } } }, /absent.env cannot be read/],
  [{ mcpServers: { s: { trustAnnotations: "false" } } }, /s\.trustAnnotations: .*expected boolean/],
  [{ mcpServers: { s: { overrides: { t: { aproval: "always" } } } } }, /s\.overrides\.t: .*aproval/],
])("a mistake is refused with its place: %#", (root, message) => {
  expect(() => parse(root)).toThrow(message);
});

test("broken JSON is refused without quoting the file", () => {
  expect(() => parseMcpConfig('{\n"a": 1\n"b": 2}', "mcp.json")).toThrow("mcp.json is not valid JSON at line 3");
  expect(() => parseMcpConfig('{"key": sk-123}', "mcp.json")).toThrow(/^(?!.*sk-123)/);
});

test("a file of VS Code's means what it means there, from any working directory", () => {
  const project = mkdtempSync(join(tmpdir(), "glassloop-mcp-"));
  onTestFinished(() => rmSync(project, { recursive: true }));
  mkdirSync(join(project, ".vscode"));
  writeFileSync(join(project, "server.vars"), "\uFEFFA=from the file\r\nB=from the file\r\n");
  const text = `\uFEFF{ // the team's servers
    "inputs": [{ "type": "promptString", "id": "region", "default": "cn" }],
    "servers": { /* local */ "s": {
      "type": "stdio", "command": "run", "sandboxEnabled": false, "envFile": "server.vars",
      "args": ["\${workspaceFolder}\${/}data", "\${userHome}", "\${input:region}", "https://a//b",],
      "env": { "B": "its own", "HOME": null },
    } } }`;
  writeFileSync(join(project, ".vscode/mcp.json"), text);
  expect(readMcpConfig(join(project, ".vscode/mcp.json")).s).toEqual({
    type: "stdio",
    command: "run",
    args: [join(project, "data"), homedir(), "cn", "https://a//b"],
    cwd: project,
    env: { A: "from the file", B: "its own", HOME: null },
  });
  expect(protectedPaths().get(join(project, "server.vars"))).toBe("hidden");
});

test("a server that only an editor can run is left out by name, and the others are kept", () => {
  const servers = {
    boxed: { command: "run", sandboxEnabled: true },
    asks: { command: "run", env: { K: "${input:api-key}" } },
    editor: { command: "${command:python.interpreterPath}" },
    given: { url: "https://example.com", headers: { K: "${input:shop.token}" } },
  };
  const warnings = [];
  const kept = parse({ mcp: { servers } }, { MCP_INPUT_SHOP_TOKEN: "t", API_KEY: "k" }, (each) => warnings.push(each));
  expect(kept).toEqual({ given: { url: "https://example.com", headers: { K: "t" } } });
  expect(warnings.join("\n")).toMatch(/"boxed".*sandboxEnabled.*\n.*"asks".*MCP_INPUT_API_KEY.*\n.*"editor".*command:/);
});
