import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type * as Sdk from "@modelcontextprotocol/client";
import { messageOf, UsageError } from "../../../core/index.ts";
import { protectPath } from "../../builtin/files/protected-paths.ts";

/** All that a refresh needs, so that it asks only the token endpoint that the person signed in at. */
export interface SignIn {
  readonly tokens: Sdk.OAuthTokens;
  readonly client: Sdk.OAuthClientInformationMixed;
  readonly authorizationServer: string;
  readonly metadata?: Sdk.AuthorizationServerMetadata;
  readonly resource?: string;
}

/** Longer in all than a refresh may take. */
const LOCK_RETRIES = { retries: 80, minTimeout: 20, maxTimeout: 500 };

/** Sign-ins by the server's address, so that a token never follows a name to another server. */
export class TokenFile {
  readonly path: string;

  constructor(path: string = join(homedir(), ".glassloop", "mcp-tokens.json")) {
    this.path = resolve(path);
    protectPath(this.path, "hidden");
  }

  /** Read each time, so that a running server sees a sign-in or a refresh by another process. */
  async get(server: string): Promise<SignIn | undefined> {
    return (await this.#read())[new URL(server).href];
  }

  /** Under a lock, because a refresh token that two processes both use is revoked. */
  async update(server: string, change: (now?: SignIn) => Promise<SignIn | undefined>): Promise<SignIn | undefined> {
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    const { lock } = await import("proper-lockfile");
    const release = await lock(this.path, { realpath: false, retries: LOCK_RETRIES, onCompromised: () => {} });
    try {
      const key = new URL(server).href;
      const all = await this.#read();
      const next = await change(all[key]);
      if (next === all[key]) return next;
      const draft = `${this.path}.${randomUUID()}`;
      await writeFile(draft, JSON.stringify({ ...all, [key]: next }, null, 2), { mode: 0o600, flush: true });
      await rename(draft, this.path);
      return next;
    } finally {
      await release().catch(() => {});
    }
  }

  async #read(): Promise<Readonly<Record<string, SignIn>>> {
    try {
      return JSON.parse(await readFile(this.path, "utf8")) ?? {};
    } catch (error) {
      // A home folder that cannot be entered, as in some containers, holds no sign-in of ours.
      if (["ENOENT", "ENOTDIR", "EACCES"].includes(String((error as NodeJS.ErrnoException).code))) return {};
      // The parser's own message would quote a token.
      const why = error instanceof SyntaxError ? "it is damaged. Delete it, and sign in again" : messageOf(error);
      throw new UsageError(`Cannot read ${this.path}: ${why}.`);
    }
  }
}
