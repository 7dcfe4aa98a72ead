const LONE_SURROGATE = /\\ud[89a-f]/;

/** JSON in which half an emoji has become U+FFFD: providers refuse a whole request for one lone surrogate. */
export function serialise(value: unknown): string {
  const json = JSON.stringify(value);
  if (!LONE_SURROGATE.test(json)) return json;
  // Escaped backslashes are matched too, so that the letters after one are not taken for an escape.
  return json.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (escaped) => (escaped === "\\\\" ? escaped : "\uFFFD"));
}
