import { PACKAGE_FOLDERS, RESERVED_NAMES, type Survey } from "./survey.ts";

/** It may run after this process was killed, so it is a shell script, and does its work whether or not anyone reads it. */
const SWEEP = `
trap '' PIPE
scratch=$1; shift
find "$@"
rm -rf "$scratch"
exit 0`;

/**
 * Run by -execdir, in the folder itself, so that a command which is still running cannot lead it elsewhere by a link.
 * Nothing shows who made a file, and the result may never be read, so a note is left for whoever misses it. The note is
 * written in the scratch folder, $0, and moved, because opening its place could follow a link or block on a pipe.
 */
const SET_ASIDE = `
for path do
  name=\${path##*/}
  [ "$name" != HEAD ] || [ -e refs ] || [ -e commondir ] || continue
  chmod u+w .
  aside=$name.blocked
  while [ -e "$aside" ] || [ -L "$aside" ] || [ -e "$aside.txt" ] || [ -L "$aside.txt" ]; do aside=$aside~; done
  mv -- "$name" "$aside" || continue
  printf '%s\\n' "glassloop renamed $name to $aside, and changed nothing in it." \\
    "It appeared while an agent's sandboxed command was running. A command may not make it, since it would be obeyed later." \\
    "If you made it, rename it back once no command is running. If you did not, read it before you do." \\
    "Your .gitignore may not cover the new name. You can delete this note." >"$0/note" && mv -- "$0/note" "$aside.txt"
  printf '%s appeared while the command ran, which may not make it, so it was renamed to %s. Tell the user, who may have made it.\\n' "$(pwd -P)/$name" "$aside"
done`;

/**
 * A mount can guard only what exists. This program, for when a command is gone, renames what has come to have a reserved
 * name or one of the `absent` paths, and removes the scratch folder.
 */
export function sweepFor(
  root: string,
  scratch: string,
  { reserved, hidden }: Survey,
  absent: readonly string[],
): string[] {
  const isAt = (path: string): string[] => ["-path", literal(path)];
  const anyOf = (tests: readonly string[][]): string[] => [
    "(",
    ...tests.flatMap((test, at) => (at > 0 ? ["-o", ...test] : test)),
    ")",
  ];
  const skipped = [
    ...PACKAGE_FOLDERS.map((name) => ["-name", name]),
    ...hidden.map(({ path }) => isAt(path)),
    // A link cannot be mounted over, so it is known only while it leads where it did.
    ...reserved.map(({ path, target }) =>
      target === undefined ? isAt(path) : [...isAt(path), "-lname", literal(target)],
    ),
  ];
  const barred = [...RESERVED_NAMES.map((name) => ["-iname", name]), ["-name", "HEAD"], ...absent.map(isAt)];
  return [
    ...["/bin/sh", "-c", SWEEP, "sweep", scratch, root, "-mindepth", "1"],
    ...[...anyOf(skipped), "-prune", "-o"],
    ...[...anyOf(barred), "-prune", "-execdir", "/bin/sh", "-c", SET_ASIDE, scratch, "{}", "+", "-o"],
    // Or a command could keep what it made from being found.
    ...["-type", "d", "!", "-perm", "-500", "-execdir", "chmod", "u+rx", "{}", ";"],
  ];
}

function literal(path: string): string {
  return path.replace(/[\\*?[]/g, "\\$&");
}
