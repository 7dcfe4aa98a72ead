import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectMcp, signInToMcp } from "../../../entries/mcp.ts";
import { call, folderOf } from "../../builtin/call.test-kit.ts";
import { guardedShop } from "./oauth.test-kit.ts";

async function setUp() {
  const { url, state } = await guardedShop();
  const tokenFile = join(folderOf({}), "own/tokens.json");
  const signIn = (open = (address) => fetch(address)) => signInToMcp({ url }, { tokenFile, open });
  const connect = async (address = url) => {
    const { tools, close } = await connectMcp({ shop: { url: address } }, { tokenFile });
    onTestFinished(close);
    return async () => (await call(tools[0], {})).data;
  };
  return { state, tokenFile, signIn, connect };
}

test("a server says how to sign in, and then gets a token that only its owner can read and no result shows", async () => {
  const { state, tokenFile, signIn, connect } = await setUp();
  await expect(connect()).rejects.toThrow(/needs a sign-in .* glassloop sign-in shop --mcp/);
  await signIn(async (address) => {
    const stranger = await fetch(`${address.searchParams.get("redirect_uri")}?code=other&state=guessed`);
    expect(stranger.status).toBe(404);
    await fetch(address);
  });
  expect(statSync(tokenFile).mode & 0o777).toBe(0o600);
  const result = await (await connect())();
  expect([result.slice(0, 4), result.includes(state.access)]).toEqual(["1 by", false]);
  const other = await guardedShop();
  other.state.access = state.access;
  await expect(connect(other.url)).rejects.toThrow("needs a sign-in");
});

test("an expired token is refreshed once for all who share the file, and each write is made once", async () => {
  const { state, signIn, connect } = await setUp();
  await signIn();
  const [first, second] = [await connect(), await connect()];
  state.access = "expired";
  await Promise.all([first(), first(), second()]);
  expect(state).toMatchObject({ refreshes: 1, orders: 3 });
});

test("an outage keeps the sign-in, a revoked one fails plainly, and a new one reaches the running process", async () => {
  const { state, signIn, connect } = await setUp();
  await signIn();
  const order = await connect();
  const refusal = (words) => ({ outcomeUnknown: false, message: expect.stringContaining(words) });
  Object.assign(state, { access: "expired", outage: true });
  await expect(order()).rejects.toMatchObject(refusal("renewed just now"));
  state.outage = false;
  await order();
  Object.assign(state, { access: "revoked", refresh: "revoked" });
  await expect(order()).rejects.toMatchObject(refusal("needs a sign-in"));
  await signIn();
  await order();
  state.lacks = "orders:write";
  await expect(order()).rejects.toMatchObject(refusal('the scope "orders:write"'));
  expect(state.orders).toBe(2);
});

test("a refusal in the browser, and a server on plain HTTP, are named", async () => {
  const { signIn } = await setUp();
  const refuse = ({ searchParams: asked }) =>
    fetch(`${asked.get("redirect_uri")}?error=access_denied&state=${asked.get("state")}`);
  await expect(signIn(refuse)).rejects.toThrow("refused (access_denied)");
  await expect(signInToMcp({ url: "http://shop.invalid/mcp" }, { open() {} })).rejects.toThrow("https://");
});
