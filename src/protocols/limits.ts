/** In UTF-16 code units, as `length` counts them. */
export const MAX_ARGUMENT_CHARS = 1_000_000;
/** Objects and arrays inside one another, the outermost included. */
export const MAX_DEPTH = 64;
/** Calls read out of the text of one reply. */
export const MAX_TEXT_CALLS = 128;
