/** How many characters of each kind's start and end a person is shown, as banks and forms show them. */
const SHOWN: Readonly<Record<string, readonly [start: number, end: number]>> = {
  id_number: [6, 4],
  bank_card: [4, 4],
  phone: [3, 4],
  api_key: [3, 4],
  password: [0, 0],
  private_key: [0, 0],
};
const STARS = "****";
/** A key is never shown more than a quarter, nor is a value of the user's own kinds. */
const SHARE_SHOWN = 0.25;

/** Enough of a hidden value for a person to recognise it, and too little to use: `110105****002X`. */
export function mask(value: string, kind: string): string {
  if (kind === "email") return `${value.charAt(0)}${STARS}${value.slice(value.lastIndexOf("@"))}`;
  const isNumber = kind === "id_number" || kind === "bank_card" || kind === "phone";
  const characters = [...(isNumber ? value.replace(/[ ()-]/g, "") : value)];
  const [start, end] = (Object.hasOwn(SHOWN, kind) && SHOWN[kind]) || [2, 2];
  const room = isNumber ? characters.length - STARS.length : Math.floor(characters.length * SHARE_SHOWN);
  const last = Math.max(0, Math.min(end, room));
  const first = Math.max(0, Math.min(start, room - last));
  return characters.slice(0, first).join("") + STARS + characters.slice(characters.length - last).join("");
}
