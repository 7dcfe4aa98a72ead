const ROWS_A_BLOCK = 10;

/**
 * A long list is drawn as blocks with `content-visibility`, which the browser skips while they are out of sight and
 * its search still finds. On each row alone, watching for that would cost more than it saves.
 */
export function inBlocks<Row>(rows: readonly Row[]): (readonly Row[])[] {
  return Array.from({ length: Math.ceil(rows.length / ROWS_A_BLOCK) }, (_, index) =>
    rows.slice(index * ROWS_A_BLOCK, (index + 1) * ROWS_A_BLOCK),
  );
}
