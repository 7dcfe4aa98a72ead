import { UsageError } from "../../core/index.ts";
import { signInToMcp } from "../../tools/mcp/oauth/sign-in.ts";
import { TokenFile } from "../../tools/mcp/oauth/token-file.ts";
import { readServers } from "../mcp-tools.ts";
import { notice, print } from "../terminal/output.ts";

export async function signIn(name: string, flags: { readonly mcp: string; readonly forget?: boolean }): Promise<void> {
  const remote = new Map(Object.entries(await readServers(flags.mcp)).filter(([, { url }]) => url));
  const server = remote.get(name);
  if (!server?.url) {
    const names = [...remote.keys()].join(", ") || "none";
    throw new UsageError(`${flags.mcp} has no server "${name}" with a "url". Those that have one: ${names}.`);
  }
  const file = new TokenFile();
  if (flags.forget) {
    await file.update(server.url, async () => undefined);
    return notice(`This machine has no tokens for ${name} now.`);
  }
  const open = (address: URL): void => {
    notice(`To sign in to ${name}, open this in a browser on this machine:`);
    print(address.href);
  };
  await signInToMcp(server, { open });
  notice(`Signed in to ${name}. The tokens are in ${file.path}.`);
}
