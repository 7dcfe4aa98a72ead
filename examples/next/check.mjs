// Installs this app with a packed glassloop, builds it for production, and uses it in Chromium with a scripted model.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { chromium } from "playwright-core";

const ROOT = join(import.meta.dirname, "../..");
const NEXT = "node_modules/next/dist/bin/next";
const LEFT_OUT = ["node_modules", ".next", ".glassloop", "package-lock.json", "refunds.log", "check.mjs"];
const STORY = `Once upon a time ${"there was tea, and ".repeat(30)}that was all.`;

const kept = process.argv[2];
const folder = kept ? resolve(kept) : mkdtempSync(join(tmpdir(), "glassloop-next-"));
const env = { ...process.env, NEXT_TELEMETRY_DISABLED: "1" };
const executablePath =
  env.CHROMIUM ??
  env.PATH.split(delimiter)
    .map((each) => join(each, "chromium"))
    .find(existsSync);
assert(executablePath, "Install chromium, or set CHROMIUM to its path.");

async function stage(name, work) {
  const began = performance.now();
  await work();
  console.log(`${name}: ${Math.round((performance.now() - began) / 1000)} s`);
}

function install() {
  cpSync(import.meta.dirname, folder, { recursive: true, filter: (path) => !LEFT_OUT.includes(basename(path)) });
  const packed = execFileSync("npm", ["pack", "--silent", "--pack-destination", folder], {
    cwd: ROOT,
    encoding: "utf8",
  });
  renameSync(join(folder, packed.trim().split("\n").at(-1)), join(folder, "glassloop.tgz"));
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["install", ...flags, "./glassloop.tgz"], { cwd: folder, stdio: "inherit" });
}

/** It refunds the first order that the tool listed, so the refund shows whose connection the tool had. */
function reply({ messages }) {
  const last = messages.at(-1);
  const text = JSON.stringify(last.content);
  if (last.role === "tool") {
    return text.includes("margin")
      ? { tool: "refund", input: { id: /[AB]-\d/.exec(text)[0] } }
      : "Your refund is on its way.";
  }
  if (text.includes("story")) return { text: STORY, delayMs: 100 };
  return text.includes("Nothing undid them") ? "That refund was made already." : { tool: "list_orders" };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function use() {
  const { scriptedEndpoint } = await import("../../dist/testing/index.js");
  const model = await scriptedEndpoint(reply);
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const refunds = join(folder, "refunds.log");
  const data = mkdtempSync(join(tmpdir(), "glassloop-next-data-"));
  rmSync(refunds, { force: true });
  const settings = {
    ...{
      GLASSLOOP_MODEL: "deepseek/deepseek-flash",
      DEEPSEEK_BASE_URL: model.baseURL,
      DEEPSEEK_API_KEY: "scripted-key",
    },
    ...{ GLASSLOOP_DB: join(data, "glassloop.db"), SESSION_SECRET: randomUUID() },
  };
  let server;
  const start = () => {
    const args = [NEXT, "start", "--hostname", "127.0.0.1", "--port", port];
    server = spawn(process.execPath, args, {
      cwd: folder,
      env: { ...env, ...settings },
      stdio: ["ignore", "pipe", "inherit"],
    });
    return new Promise((ready, fail) => {
      server.stdout.on("data", (text) => String(text).includes("Ready") && ready());
      server.once("exit", (code) => fail(new Error(`The server ended with ${code}.`)));
    });
  };
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    await start();
    await visit(browser, url, {
      refunded: () => (existsSync(refunds) ? readFileSync(refunds, "utf8") : ""),
      async restart() {
        server.kill("SIGKILL");
        await once(server, "exit");
        await start();
      },
    });
  } finally {
    server?.kill("SIGKILL");
    await Promise.all([browser.close(), model.close()]);
    rmSync(data, { recursive: true, force: true });
  }
}

async function visit(browser, url, { refunded, restart }) {
  const faults = [];
  const signedIn = async (name, password) => {
    const page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(url);
    await page.getByLabel("Name").fill(name);
    await page.getByLabel("Password").fill(password);
    // The chat asks for its stream once its scripts run.
    await Promise.all([page.waitForResponse("**/stream"), page.getByRole("button", { name: "Sign in" }).click()]);
    return page;
  };
  const page = await signedIn("ann", "teapot");
  const press = (name) => page.getByRole("button", { name }).click();
  const say = (text) =>
    page
      .getByLabel("Message")
      .fill(text)
      .then(() => press("Send"));
  const shows = (text) => page.locator("article").last().getByText(text).waitFor();
  const idle = () => page.locator('main[aria-busy="false"]').waitFor();
  const reload = () => Promise.all([page.waitForResponse("**/stream"), page.reload()]);

  await say("Refund my teapot");
  await shows("list_orders: A-1 Teapot, A-2 Oolong");
  await shows('refund {"id":"A-1"}');
  await restart();
  await reload();
  assert.equal(refunded(), "");
  assert.doesNotMatch(await page.content(), /0\.4173/, "The margin reached the page.");
  await press("Approve");
  await shows("Your refund is on its way.");
  assert.equal(refunded(), "A-1\n");

  await press("Regenerate");
  await shows("That refund was made already.");
  await shows("refund: A-1 is refunded");
  assert.equal(refunded(), "A-1\n");

  await say("Tell me a story");
  await shows("Once upon");
  await reload();
  await shows("that was all.");
  assert.equal(await page.locator("article").last().innerText(), `Shop\n${STORY}`);

  await say("Another story");
  await page.locator("article").nth(5).getByText("Once upon").waitFor();
  await press("Stop");
  await idle();
  await reload();
  assert.match(await page.locator("article").nth(5).innerText(), /^Shop\nOnce upon(?!.*that was all)/s);

  const other = await signedIn("bob", "kettle");
  await other.goto(page.url());
  assert.equal(await other.locator("article").count(), 0, "One customer saw another's chat.");
  assert.equal((await fetch(`${url}/api/chat`, { method: "POST" })).status, 401);
  assert.deepEqual(faults, []);
}

try {
  await stage("Packed and installed", install);
  await stage("Built", () => execFileSync(process.execPath, [NEXT, "build"], { cwd: folder, env, stdio: "inherit" }));
  await stage("Checked in Chromium", use);
} finally {
  if (!kept) rmSync(folder, { recursive: true, force: true });
}
