const FEWEST_ROUNDS = 4;
/** Short cycles are common in honest text (a table's rule, a row of zeros), so a loop must also be this long. */
const FEWEST_TOKENS = 128;
const LONGEST_CYCLE = 256;

/** Whether a reply has ended in a loop. Copying what the prompt itself repeats is no loop. */
export function isLooping(reply: readonly number[], prompt: readonly number[], patience = 1): boolean {
  for (let cycle = 1; cycle <= LONGEST_CYCLE; cycle++) {
    const span = patience * Math.max(FEWEST_TOKENS, cycle * FEWEST_ROUNDS);
    if (span > reply.length) return false;
    let at = reply.length - 1;
    while (at - cycle >= reply.length - span && reply[at] === reply[at - cycle]) at--;
    if (at - cycle < reply.length - span) return !`,${prompt},`.includes(`,${reply.slice(-span)},`);
  }
  return false;
}
