import { mkdir, mkdtemp, realpath, stat, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { grouped, ToolError } from "../../../core/index.ts";
import { protectedPaths } from "../../builtin/files/protected-paths.ts";
import { Workspace } from "../../builtin/files/workspace.ts";
import { exists, instructionPaths, isWithin, projectFolders } from "../../project/places.ts";
import type { Settings } from "../settings.ts";
import { gitSettingsOf, withSubmodules } from "./git.ts";
import { GitIndexes } from "./git-index.ts";
import { type Survey, survey, type Verdicts } from "./survey.ts";
import { sweepFor } from "./sweep.ts";
import { toolchains } from "./toolchains.ts";
import type { Bounds, Confined } from "./types.ts";

/** Readable by root, and inside folders that programs need. */
const SYSTEM_SECRETS = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private".split(" ");
/** For a root that holds the home folder. */
const RUN_AT_LOGIN = ".profile .bashrc .bash_profile .zshrc .zshenv .zprofile .gitconfig .config".split(" ");
/** Each is a mount, and bubblewrap takes 9,000 arguments. */
const MOST_GUARDED = 1000;

/** Works out, before each command, what it may reach. */
export class Confiner {
  readonly #settings: Settings;
  readonly #indexes = new GitIndexes();
  #known?: { readonly under: string; readonly verdicts: Map<string, Verdicts> };

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  async confine(root: string, env: Readonly<Record<string, string>>, signal: AbortSignal): Promise<Confined> {
    const { sandbox, network, read, allow, protect } = this.#settings;
    if (!sandbox) return { prefix: [], env };
    const under = JSON.stringify([root, ...protectedPaths()]);
    if (this.#known?.under !== under) this.#known = { under, verdicts: new Map() };
    const { verdicts } = this.#known;
    const surveyOf = async (folder: string, rules: Pick<Settings, "allow" | "protect">): Promise<Survey> => {
      const own: Verdicts = verdicts.get(folder) ?? new Map();
      verdicts.set(folder, own);
      return survey(folder, await Workspace.open({ root: folder, ...rules }), own, signal);
    };
    const found = await surveyOf(root, { allow, protect });

    // The name server's address is often behind a link into /run.
    const outside = [...toolchains(env.PATH), ...read, ...(network ? await realPaths(["/etc/resolv.conf"]) : [])];
    const readable = outermost(outside.filter((path) => !isWithin(root, path)));
    const isSeen = (path: string): boolean => [root, ...readable].some((folder) => isWithin(folder, path));
    const repositories = (await repositoriesAround(root, read)).filter(isSeen);
    const around = await Promise.all(repositories.map((folder) => surveyOf(folder, { allow: [], protect: [] })));
    const theirs = around
      .flatMap(({ hidden }) => hidden.map(({ path }) => path))
      .filter((path) => !read.includes(path));
    const hidden = [...found.hidden, ...(await secretsIn(readable, root, theirs))];
    const gitFolders = await Promise.all([found, ...around].flatMap((each) => each.gitFolders).map(withSubmodules));
    const gits = await Promise.all(
      [...new Set(gitFolders.flat())].map(async (folder) => ({ folder, ...(await gitSettingsOf(folder)) })),
    );
    const obeyed = [
      ...gits.flatMap(({ elsewhere }) => elsewhere),
      ...RUN_AT_LOGIN.map((name) => join(homedir(), name)),
      ...(await instructionPaths(await projectFolders(root))),
    ];
    const readOnly = outermost(
      [...found.readOnly, ...found.gitFolders, ...(await realPaths(obeyed))].filter((path) => isWithin(root, path)),
    );
    if (hidden.length + readOnly.length > MOST_GUARDED) {
      throw new ToolError(
        `${root} holds ${grouped(hidden.length + readOnly.length)} protected files, and the sandbox can guard ${grouped(MOST_GUARDED)}.`,
        {
          hint: "Tell the user to choose a smaller root, or to protect whole folders.",
        },
      );
    }
    // SQLite would roll a planted journal into its database, and the command line takes addresses from .env.
    const barred = [...obeyed, join(root, ".env"), ...hidden.map(({ path }) => `${path}-journal`)];
    const absent = (
      await Promise.all(barred.map(async (path) => (isWithin(root, path) && !(await exists(path)) ? [path] : [])))
    ).flat();

    const scratch = await realpath(await mkdtemp(join(tmpdir(), "glassloop-shell-")));
    await Promise.all([writeFile(join(scratch, "empty"), ""), mkdir(join(scratch, "tmp"))]);
    const replaced = [];
    for (const [at, { folder, withoutLogins }] of gits.entries()) {
      if (withoutLogins === undefined || !isSeen(folder)) continue;
      replaced.push({ path: join(folder, "config"), by: join(scratch, `config-${at}`) });
      await writeFile(join(scratch, `config-${at}`), withoutLogins);
    }
    const bounds: Bounds = { root, network, readable, readOnly, hidden, replaced, scratch };
    const inside = { prefix: sandbox.prefix(bounds), env: { ...env, TMPDIR: sandbox.temporaryFolder(bounds) } };
    const emptied = sandbox.mounts ? hidden.map(({ path }) => path) : [];
    for (const [at, { path, bytes }] of (await this.#indexes.skipping(emptied, inside, signal)).entries()) {
      if (!bytes || !isSeen(path)) continue;
      const by = join(scratch, `index-${at}`);
      await writeFile(by, bytes);
      replaced.push({ path, by });
    }
    return {
      prefix: sandbox.prefix({ ...bounds, replaced }),
      env: inside.env,
      afterwards: sweepFor(root, scratch, found, absent),
    };
  }
}

/** The one that holds the root, and any that is named for reading. Their secrets are as private as the root's. */
async function repositoriesAround(root: string, read: readonly string[]): Promise<string[]> {
  const folders = await realPaths([...(await projectFolders(root)).slice(0, 1), ...read]);
  const held = await Promise.all(folders.map(async (folder) => ((await exists(join(folder, ".git"))) ? folder : [])));
  return outermost(held.flat()).filter((folder) => !isWithin(root, folder));
}

/** Ours, the system's and these, where a readable folder holds them, as when we are installed under /opt. */
async function secretsIn(
  readable: readonly string[],
  root: string,
  more: readonly string[],
): Promise<Bounds["hidden"]> {
  const ours = [...protectedPaths()].filter(([, protection]) => protection === "hidden").map(([path]) => path);
  const paths = await realPaths([...SYSTEM_SECRETS, ...ours, ...more, resolve(".env"), resolve(".glassloop")]);
  const seen = paths.filter(
    (path) => !isWithin(root, path) && !isWithin(path, root) && readable.some((folder) => isWithin(folder, path)),
  );
  return Promise.all(outermost(seen).map(async (path) => ({ path, isFolder: (await stat(path)).isDirectory() })));
}

/** Of those that exist. */
async function realPaths(paths: readonly string[]): Promise<string[]> {
  return (await Promise.all(paths.map((path) => realpath(path).catch(() => [])))).flat();
}

function outermost(paths: readonly string[]): string[] {
  const distinct = [...new Set(paths)];
  return distinct.filter((path) => !distinct.some((other) => path.startsWith(`${other}/`)));
}
