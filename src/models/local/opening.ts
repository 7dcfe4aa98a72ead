/** A root that is one literal and then one rule. Only the escapes of the guidance's own grammars are known. */
const FIXED_OPENING = /^root ::= "((?:[^"\\]|\\x[\da-f]{2})+)" ([\w-]+)\n/;

/**
 * The text with which every reply in this grammar starts, and the grammar of the rest.
 * As part of the prompt its tokens are evaluated together, several times faster than one by one.
 */
export function splitOpening(grammar: string | undefined): { opening: string; rest?: string } {
  const [root, quoted, rule] = FIXED_OPENING.exec(grammar ?? "") ?? [];
  if (!root || !quoted) return { opening: "", rest: grammar };
  const opening = quoted.replace(/\\x(..)/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  return { opening, rest: `root ::= ${rule}\n${grammar?.slice(root.length)}` };
}
