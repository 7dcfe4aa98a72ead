import { rm } from "node:fs/promises";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { Agent, type AgentOptions, type ModelRequest, memoryStore } from "../../src/index.ts";
import { type ServeOptions, serve } from "../../src/server/index.ts";
import { type Script, scriptedModel } from "../../src/testing/index.ts";
import { buildPage, launch } from "./chromium.test-kit.ts";

let browser: Browser;
let webDir: string;
/** A new tab costs more than most tests do, so those that need no settings of their own take turns in this one. */
let sharedTab: Page;

function newTab(options?: BrowserContextOptions): Promise<Page> {
  return browser.newPage({ locale: "en-GB", reducedMotion: "reduce", ...options });
}

export function shareBrowserAndBuild(): void {
  beforeAll(async () => {
    const openTab = async () => {
      browser = await launch();
      return newTab();
    };
    [sharedTab, webDir] = await Promise.all([openTab(), buildPage()]);
  }, 120_000);
  afterAll(async () => {
    await browser?.close();
    if (webDir) await rm(webDir, { recursive: true });
  });
}

const keyOf = (userId: string): string => `${userId}-key-0123456789`;
export const AUTH = {
  keys: [
    { key: keyOf("ann"), userId: "ann", role: "user" },
    { key: keyOf("ops"), userId: "ops", role: "operator" },
  ],
} as const;

interface Setting {
  readonly agent?: AgentOptions;
  readonly server?: ServeOptions;
  readonly browser?: BrowserContextOptions;
}

/**
 * A real server and a tab with empty storage. Whatever the test does, it fails if the page throws, opens an alert,
 * breaks its content security policy or asks for anything outside the server.
 */
export async function stage(script: Script<ModelRequest>, setting: Setting = {}) {
  const model = scriptedModel(script);
  const agent = new Agent({ model, store: memoryStore(), ...setting.agent });
  const options = { port: 0, log: false, drainSeconds: 0, webDir, ...setting.server } as const;
  let server = await serve(agent, options);
  const { origin, port } = new URL(server.url);
  const home = `${origin}${setting.server?.basePath ?? ""}/`;
  const page = setting.browser ? await newTab(setting.browser) : sharedTab;
  page.setDefaultTimeout(20_000);

  const offences: string[] = [];
  page.on("pageerror", (error) => offences.push(String(error)));
  page.on("dialog", (dialog) => offences.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(home) || offences.push(request.url()));
  page.on("console", (line) => {
    if (line.type() === "error" && !line.text().startsWith("Failed to load resource")) offences.push(line.text());
  });
  onTestFinished(async () => {
    vi.useRealTimers();
    for (const type of ["pageerror", "dialog", "request", "console"]) page.removeAllListeners(type);
    await page.evaluate("localStorage.clear(); sessionStorage.clear()");
    await page.unrouteAll();
    await (page === sharedTab ? page.goto("about:blank") : page.close());
    await server.close();
    expect(offences).toEqual([]);
  });

  return {
    agent,
    model,
    page,
    open: (hash = "") => page.goto(home + hash),
    button: (name: string) => page.getByRole("button", { name, exact: true }),
    step: (number: number) => page.locator(`[data-step="${number}"]`),
    answer: page.getByRole("article").last(),
    status: (name: string) => shows(page.getByRole("status"), name),
    signIn: async (userId: string) => {
      await page.getByLabel("API key or token").fill(keyOf(userId));
      await page.keyboard.press("Enter");
    },
    stopServer: () => server.close(),
    startServer: async () => {
      server = await serve(agent, { ...options, port: Number(port) });
    },
  };
}

/** Waits until the element is visible and holds the text. */
export function shows(locator: Locator, text: string | RegExp): Promise<void> {
  return locator.filter({ hasText: text }).first().waitFor();
}

export async function say(page: Page, text: string): Promise<void> {
  await page.locator("#message").fill(text);
  await page.keyboard.press("Enter");
}

export function gate(): { opened: Promise<void>; open: () => void } {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
