import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { resultsText } from "../../../evals/results.ts";
import { exportAll } from "../../../inspect/transfer/export.ts";
import { memoryStore } from "../../../stores/memory.ts";
import { filesIn, folderOf } from "../call.test-kit.ts";
import { fileTools } from "./file-tools.ts";
import { protectedPaths, protectPath } from "./protected-paths.ts";
import { withFileRoot } from "./root.ts";
import { hasSecretName } from "./secret-names.ts";

async function expectRefused(use, path, cause) {
  for (const name of ["read_file", "list_files", "search_files", "analyze_table", "edit_file", "write_file"]) {
    const required = {
      search_files: { pattern: "." },
      edit_file: { edits: [{ old: "a", new: "b" }] },
      write_file: { content: "x" },
    }[name];
    await expect(use(name, { path, ...required }), `${name} ${path}`).rejects.toThrow(cause);
  }
}

test("no path or link leads out of the root", async () => {
  const top = folderOf({ "root/a.txt": "inside", "root-2/b.txt": "outside" });
  const root = join(top, "root");
  symlinkSync("../root-2", join(root, "folder"));
  symlinkSync("../root-2/b.txt", join(root, "file"));
  symlinkSync("../root-2/new.txt", join(root, "dangling"));
  symlinkSync("loop", join(root, "loop"));
  const use = filesIn(root);
  for (const path of ["../root-2/b.txt", join(top, "root-2/b.txt"), "folder/b.txt", "folder/x/y", "file", "dangling"]) {
    await expectRefused(use, path, /outside the folder/);
  }
  await expectRefused(use, "loop", /loop of links/);
  expect(await use("list_files", { depth: 9 })).toBe("a.txt (6 bytes)");
  expect(await use("search_files", { pattern: "outside" })).toMatch(/^0 matching/);
  expect(existsSync(join(top, "root-2/new.txt"))).toBe(false);
  expect(await use("read_file", { path: join(root, "a.txt") })).toBe("inside");
});

test("secrets cannot be read, written, listed, searched or suggested, through links either", async () => {
  const secrets = [".env", "app/.ENV.local", "app/tls.pem", "app/id_ed25519", ".git/config", ".glassloop/x"];
  const root = folderOf({ ...Object.fromEntries(secrets.map((name) => [name, "secret"])), ".env.example": "A=" });
  symlinkSync(".env", join(root, "notes"));
  symlinkSync(".git", join(root, "repo"));
  const use = filesIn(root);
  for (const path of [...secrets, "notes", "repo/config", "repo/hooks/new", "app/../.env"]) {
    await expectRefused(use, path, /protected/);
  }
  expect(await use("list_files", { depth: 9 })).toBe(".env.example (2 bytes)\napp/");
  expect(await use("search_files", { pattern: "secret" })).toMatch(/^0 matching/);
  await expect(use("read_file", { path: "env" })).rejects.toThrow(/does not exist\.$/);
});

test("allow opens only what it names, and protect wins", async () => {
  const root = folderOf({ ".env": "a", ".env.test": "b", "app/.env.test": "c", "app/hr/pay.csv": "d", "x.key": "e" });
  symlinkSync(".env", join(root, ".env.link"));
  const use = filesIn(root, { allow: [".env.test", ".env.link", "*.key"], protect: ["hr", join(root, "x.key")] });
  expect(await use("read_file", { path: ".env.test" })).toBe("b");
  for (const path of [".env", ".env.link", "app/.env.test", "app/hr/pay.csv", "x.key"]) {
    await expectRefused(use, path, /protected/);
  }
});

test("protectPath binds tools that were made before it", async () => {
  const root = folderOf({ "agent.ts": "code" });
  symlinkSync("agent.ts", join(root, "alias.ts"));
  const write = fileTools({ root }).at(-1);
  onTestFinished(() => protectedPaths().clear());
  protectPath(join(root, "alias.ts"), "read-only");
  protectPath(join(root, "runs.db"), "hidden");
  await expect(write.run({ path: "agent.ts", content: "x" }, {})).rejects.toThrow(/may not write/);
  expect(await filesIn(root)("read_file", { path: "agent.ts" })).toBe("code");
  for (const path of ["runs.db", "runs.db-wal", "runs.db-holders/1"])
    await expectRefused(filesIn(root), path, /protected/);
  expect(readFileSync(join(root, "agent.ts"), "utf8")).toBe("code");
});

test("a glassloop database is known by its header under any name, with its side files", async () => {
  const root = folderOf({ "ours.txt-holders/1": "" });
  for (const [name, id] of [
    ["ours.txt", 0x676c6f70],
    ["theirs.db", 1],
  ]) {
    const database = new DatabaseSync(join(root, name));
    database.exec(`PRAGMA application_id = ${id}; CREATE TABLE t (x)`);
    database.close();
  }
  const use = filesIn(root, { allow: ["**"] });
  for (const path of ["ours.txt", "ours.txt-wal", "ours.txt-shm", "ours.txt-holders/1"])
    await expectRefused(use, path, /protected/);
  expect(await use("list_files", {})).toMatch(/^theirs.db \([\d,]+ bytes\)$/);
});

test("a database in use is hidden without being opened, whoever's it is", async () => {
  const root = folderOf({});
  const database = new DatabaseSync(join(root, "live.db"));
  onTestFinished(() => void database.close());
  database.exec("PRAGMA journal_mode = WAL; CREATE TABLE t (x)");
  expect(await filesIn(root)("list_files", {})).toBe("No files.");
});

test("a missing path is answered with its near matches", async () => {
  const use = filesIn(folderOf({ "data/expenses.csv": "", "notes.md": "" }));
  for (const path of ["expenses.csv", "data/expnses.csv", "dta/Expenses.xlsx"]) {
    await expect(use("read_file", { path })).rejects.toThrow("Did you mean: data/expenses.csv?");
  }
});

test("readOnly leaves no tool that writes", () => {
  expect(fileTools({ readOnly: true }).map(({ spec }) => spec.effect)).toEqual(["read", "read", "read", "read"]);
});

test("exports and eval results are known by what they hold, and allow does not open them", async () => {
  let exported = "";
  for await (const line of exportAll(memoryStore())) exported += line;
  const hidden = {
    "all.jsonl": exported,
    "notes.txt": resultsText({ setup: {}, trials: [] }),
    "powershell.csv": Buffer.from(`\ufeff${exported}`, "utf16le"),
    "pretty.json": JSON.stringify([JSON.parse(exported.split("\n")[0])], null, 2),
  };
  const root = folderOf({ ...hidden, "doc.md": `An export starts with ${exported}` });
  symlinkSync("all.jsonl", join(root, "link"));
  const use = filesIn(root, { allow: ["**"] });
  for (const path of [...Object.keys(hidden), "link"]) await expectRefused(use, path, /protected/);
  await expect(fileTools({ root }).at(-1).preview({ path: "all.jsonl", content: "" }, {})).rejects.toThrow(/protected/);
  expect(await use("list_files", { path: "*" })).toMatch(/^doc.md \(\d+ bytes\)$/);
  expect(await use("search_files", { pattern: "glassloop" })).toMatch(/^1 matching line in 1 of 1 file/);
  await expect(use("read_file", { path: "all.json" })).rejects.toThrow(/does not exist\.$/);
});

test("the usual files of credentials are hidden, and source code with like names is not", () => {
  const secret = `.dev.vars .dev.vars.staging .my.cnf kubeconfig ops/kubeconfig.yaml prod.kubeconfig .vault-token
    terraform.tfstate terraform.tfstate.backup prod.auto.tfvars .bash_history .zsh_history .psql_history .node_repl_history
    .config/gcloud/credentials.db home/.config/gh/hosts.yml .cargo/credentials.toml .m2/settings.xml _netrc .s3cfg
    .streamlit/secrets.toml client_secret_1.apps.json serviceAccountKey.json AccessKey.csv .npmrc.bak tls.key~`;
  expect(secret.split(/\s+/).filter((path) => !hasSecretName(path))).toEqual([]);
  const ordinary = `.dev.vars.example terraform.tfvars.example main.tf src/credentials/index.ts credentials.py secrets.ts
    pkg/kubeconfig/load.go kubeconfig.go kubeconfig_test.go history.ts order_history.csv my.cnf id_rsa.pub env.ts
    chart/templates/secrets.yaml locales/en/auth.json locales/en/credentials.json .config/nvim/init.lua tokens.json settings.xml`;
  expect(ordinary.split(/\s+/).filter((path) => hasSecretName(path))).toEqual([]);
  expect(hasSecretName("src/credentials", true)).toBe(false);
});

test("credentials that go by any name are known by how they start", async () => {
  const files = {
    "shop-4f2a.json": '{\n  "type": "service_account",\n  "project_id": "shop"',
    "cluster.yaml": "# staging\napiVersion: v1\nclusters:\n- cluster:",
    deploy: "-----BEGIN OPENSSH PRIVATE KEY-----\n",
    "state.json": '{\n  "version": 4,\n  "terraform_version": "1.9.0"',
  };
  const root = folderOf({ ...files, "map.yaml": "apiVersion: v1\nkind: ConfigMap\n" });
  expect(await filesIn(root)("list_files", {})).toBe("map.yaml (31 bytes)");
  expect(await filesIn(root, { allow: ["deploy"] })("read_file", { path: "deploy" })).toBe(files.deploy);
});

test("protect covers names with brackets and parentheses", async () => {
  const use = filesIn(folderOf({ "app/(admin)/[...id]/pay.csv": "" }), { protect: ["(admin)/[...id]/*.csv"] });
  await expectRefused(use, "app/(admin)/[...id]/pay.csv", /protected/);
});

test("within withFileRoot, tools made for another folder use that one, and overlapping uses stay apart", async () => {
  const [project, ...trials] = [folderOf({ "total.txt": "real" }), folderOf({}), folderOf({})];
  const write = fileTools({ root: project }).at(-1);
  const context = { signal: new AbortController().signal };
  await Promise.all(
    trials.map((trial) => withFileRoot(trial, () => write.run({ path: "total.txt", content: trial }, context))),
  );
  const totals = [project, ...trials].map((root) => readFileSync(join(root, "total.txt"), "utf8"));
  expect(totals).toEqual(["real", ...trials]);
  expect(await write.preview({ path: "total.txt", content: "x" }, context)).toContain("-real");
});
