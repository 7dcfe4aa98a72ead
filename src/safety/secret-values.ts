const WORD = /[A-Z]?[a-z]{3,}|(?<![A-Za-z])[A-Z]{3,}(?![a-z])/g;
const UNPRONOUNCEABLE = /^[^aeiouy]+$|[^aeiouy]{6}/i;
const LONGEST_JUDGED = 200;

/** Tells a random string from an identifier such as `oauth2AccessToken` or `base64.b64encode`. */
export function looksRandom(value: string): boolean {
  const text = value.slice(0, LONGEST_JUDGED);
  if (!/[A-Za-z]/.test(text) || !/\d|[a-z][A-Z]{2}|[^aeiouy\W_]{7}/.test(text)) return false;
  if ((text.match(/\d+/g)?.length ?? 0) >= 3) return true;
  const inWords = (text.match(WORD) ?? []).filter((word) => !UNPRONOUNCEABLE.test(word)).join("").length;
  return inWords < 0.6 * text.replace(/[^A-Za-z\d]/g, "").length;
}

/** A password such as "postgres" or "app-db1" is also a name or a word, so it is hidden only in its own place. */
export function isEveryday(value: string): boolean {
  return value.length < 8 || /^(?:[A-Za-z][a-z]*(?:[-_. ][A-Za-z][a-z]*)*[-_]?\d{0,2}|[A-Z_]+|\d{1,11})$/.test(value);
}

/** Letters with digits, or with a sign that no name has: what people choose, and neither a word nor a sentence. */
export function looksChosen(value: string): boolean {
  return /^[!-~]{6,}$/.test(value) && /[A-Za-z]/.test(value) && /\d|\w[!#%&*@^~]+\w/.test(value);
}

const STAND_INS = [
  // A reference, or a blank to fill in.
  /^(?:\$[A-Za-z_][A-Za-z_]*\d?|\$\d|\$[({].*|.*\$\{.*\}.*|.*\{\{.*|#?\{.*\}|<.*>|\[.*\]|%\w+%|(?:%(?:\(\w+\))?[sv]\W?)+|[:@][a-z_]+|ENC\(.*)$/s,
  /^[\W_]*$|^(?:[\w-]{0,12}[-_])?(?:x{3,}|X{3,})[-_xX]*$|\*{3}|\.{3}|…|^(?:\\u[\da-f]{4})+$|\[REDACTED_/,
  /^(?:your|insert|enter|replace|put|example|sample|placeholder|redacted)[-_ a-z]*$|^[-_ a-z]*[-_ ]here$/i,
  /^(?:foo|bar|baz|abc|xyz|some-?password)$/,
  // A version, as after the name of a package that ends in "password".
  /^[~^]?\d{1,3}\.\d{1,3}\.\d{1,3}$/,
  // A type, or no value.
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|void|empty|required|optional|hidden|str|string|text|number|int|bool|boolean|bytes|any|unknown|never|object|function|n\/a)$/i,
  // The name of a variable that holds it, or a place where it is.
  /^[A-Z][A-Z\d_]*_(?:PASS(?:WORD)?|PWD|KEY|TOKEN|SECRET)$|^(?:~|\.{1,2})?(?:\/[A-Za-z.][a-z_.-]+\d?){2,}\/?$|^(?:~|\.{1,2})?\/[a-z.-]+$|^[a-z]+:\/\/|^arn:|^0x[\da-fA-F]{40}$/,
];

/** Whether a value in a secret's position is not a secret, such as a variable or a blank to fill in. */
export function isStandIn(value: string): boolean {
  const text = value.slice(0, LONGEST_JUDGED);
  return STAND_INS.some((pattern) => pattern.test(text));
}

/** The value only repeats its label, as on a form in any language and in `user:password@host`. */
export function isLabel(value: string): boolean {
  return /^(?:(?:my|the|new|old|current|user|db|confirm)[-_ ]?)?(?:pass(?:w(?:or)?d|phrase)?|pwd?)$|^(?:passwort|kennwort|senha|wachtwoord|parola|salasana|heslo)$/i.test(
    value,
  );
}
