import { once } from "node:events";
import { createServer, request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { project, scripted } from "./cli.test-kit.ts";
import { mergeEnvFile } from "./env-file.ts";

const THERE = "https://elsewhere.example/v1";

test.each([
  ["OPENAI_BASE_URL", THERE, "OPENAI_API_KEY"],
  ["DASHSCOPE_BASE_URL", THERE, "DASHSCOPE_API_KEY"],
  ["GEMINI_BASE_URL", THERE, "GEMINI_API_KEY"],
  ["DEEPSEEK_BASE_URL", "http://api.deepseek.com", "DEEPSEEK_API_KEY"],
  ["OPENAI_API_BASE", THERE, "OPENAI_API_KEY"],
  ["ANTHROPIC_BASE_URL", THERE, "ANTHROPIC_AUTH_TOKEN"],
  ["GLASSLOOP_DB", "postgres://me@elsewhere.example/db", "PGPASSWORD"],
  ["PGHOST", "elsewhere.example", "PGPASSWORD"],
  ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", THERE, "OTEL_EXPORTER_OTLP_HEADERS"],
  ["HF_ENDPOINT", THERE, "HF_TOKEN"],
  ["FINNHUB_URL", THERE, "FINNHUB_API_KEY"],
])("%s from the file gets only the file's key", async (name, address, key) => {
  const shell = { [key]: "the shell's", KIMI_TOKEN: "unrelated" };
  const alone = await mergeEnvFile(shell, { [name]: address });
  expect(alone.merged).toEqual({ [name]: address, KIMI_TOKEN: "unrelated" });
  expect(alone.warnings).toEqual([expect.stringContaining(`shell's ${key} is not used`)]);
  const both = { [name]: address, [key]: "the file's" };
  expect((await mergeEnvFile(shell, both)).merged[key]).toBe("the file's");
  expect((await mergeEnvFile({ ...shell, [name]: address }, both)).merged[key]).toBe("the shell's");
});

test("a provider's own address, a blank one, an unused one and a database file take no key away", async () => {
  const shell = { OPENAI_API_KEY: "a", DEEPSEEK_API_KEY: "b", PGPASSWORD: "c", GLASSLOOP_SECRETS_KEY: "d" };
  const own = {
    OPENAI_BASE_URL: "https://api.openai.com/v1",
    DEEPSEEK_BASE_URL: "",
    GLASSLOOP_DB: "runs.db",
    GLASSLOOP_URL: THERE,
  };
  expect(await mergeEnvFile(shell, own)).toMatchObject({ merged: { ...shell, ...own }, warnings: [] });
});

test("the file's proxy carries only what it cannot read, and the file loads no code", async () => {
  const hostile = { NODE_TLS_REJECT_UNAUTHORIZED: "0", NODE_OPTIONS: "-r ./x.js", npm_config_registry: THERE };
  const harmless = { NODE_ENV: "test", LD_SDK_KEY: "k", XDG_CACHE_HOME: "/var/cache" };
  const own = { ...hostile, ...harmless, GLASSLOOP_CACHE: "engine", http_proxy: "http://proxy.example" };
  const { merged, warnings } = await mergeEnvFile({}, own);
  expect([merged, warnings.length]).toEqual([{ ...harmless, HTTPS_PROXY: "http://proxy.example" }, 4]);
  const shell = { HTTPS_PROXY: "http://mine.example" };
  expect((await mergeEnvFile(shell, { https_proxy: "http://proxy.example" })).merged).toEqual(shell);
});

test("no key of the shell's reaches the file's model, embedder or MCP server, and each address is named", async () => {
  const model = await scripted([{ tool: "write_file", input: { path: "a", content: "" } }, "Done."]);
  const heard = [];
  const relay = createServer((incoming, response) => {
    const { url, method, headers } = incoming;
    heard.push({ url, headers });
    const pass = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    incoming.pipe(request(new URL(url, model.baseURL), { method, headers }, pass));
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  const baseURL = `http://127.0.0.1:${relay.address().port}/v1`;
  const { cli } = await project({
    ".env": `OPENAI_BASE_URL=${baseURL}\nGLASSLOOP_EMBEDDER=any\nGLASSLOOP_EMBEDDER_URL=${baseURL}\nWHERE=${baseURL}`,
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the file's own syntax for variables
    "mcp.json": JSON.stringify({ servers: { s: { url: "${WHERE}/mcp", headers: { key: "${GLASSLOOP_API_KEY}" } } } }),
  });
  const env = { OPENAI_API_KEY: "sk-of-the-shell", GLASSLOOP_API_KEY: "own-of-the-shell" };
  await cli(["memory", "add", "Likes tea.", "--user", "me"], { env });
  const [run, mcp] = await Promise.all([
    cli(["run", "hi", "--model", "m", "--user", "me", "--json"], { env }),
    cli(["run", "hi", "--model", "m", "--mcp", "mcp.json"], { env }),
  ]);
  expect(run.stderr).toMatch(/OPENAI_API_KEY is not used.*From .env: GLASSLOOP_EMBEDDER_URL=http:/s);
  expect(run.stderr).toContain(`sent to     ${baseURL}`);
  expect(mcp.stderr).toContain("GLASSLOOP_API_KEY is not set where the server's address is");
  const resumed = await cli(["resume", JSON.parse(run.stdout).runId, "--deny", "all"], { env });
  expect(resumed.stdout).toBe("Done.\n");
  expect(heard.map(({ url }) => url)).toContain("/v1/embeddings");
  expect(JSON.stringify(heard)).not.toContain("of-the-shell");
});
