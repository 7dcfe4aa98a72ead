import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { isWithin } from "../../project/places.ts";

export const SYSTEM_FOLDERS =
  "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /sys /snap /nix/store /home/linuxbrew".split(" ");

/** Where version managers and package caches keep programs. Not their settings, which hold logins. */
// biome-ignore format: a list of names
const IN_HOME = [
  ".nvm", ".volta", ".bun/bin", ".deno/bin", ".pyenv", ".rbenv", ".asdf", ".sdkman/candidates", ".rustup", ".cargo/registry",
  "go/pkg/mod", ".m2/repository", ".cache/node/corepack",
  ...["fnm", "mise/installs", "pnpm", "pipx/venvs", "uv/python", "uv/tools"].map((name) => `.local/share/${name}`),
];
const BESIDE_BIN = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];

/** What programs need in order to run: the system's folders, those on PATH and their libraries. Not the user's own files. */
export function toolchains(path = ""): string[] {
  const home = homedir();
  const onPath = path
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => resolve(folder))
    .flatMap((folder) => {
      if (folder.endsWith("/node_modules/.bin")) return [dirname(folder)];
      return basename(folder) === "bin" ? [folder, ...BESIDE_BIN.map((name) => join(dirname(folder), name))] : [folder];
    })
    .filter((folder) => !isWithin(folder, home) && !isWithin(folder, "/tmp"));
  return [...SYSTEM_FOLDERS, ...IN_HOME.map((name) => join(home, name)), ...onPath].filter(existsSync);
}
