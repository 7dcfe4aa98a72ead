import type { JsonObject } from "../../../core/index.ts";

/**
 * The fixed text around a reply's calls:
 * `start` NAME `afterName` ARGUMENTS (`between` NAME `afterName` ARGUMENTS)* `end`.
 */
export interface CallFormat {
  readonly start: string;
  readonly afterName: string;
  /** Absent when a reply can hold only one call. */
  readonly between?: string;
  readonly end: string;
  /** Absent when the arguments are one JSON object. */
  readonly tags?: ArgumentTags;
}

/** Each argument is `open` KEY `beforeText` TEXT `close`, or has `beforeJson` and JSON when it is no string. */
export interface ArgumentTags {
  readonly open: string;
  readonly beforeText: string;
  readonly beforeJson: string;
  readonly close: string;
}

/** Names that no template holds, so that they can be found again in what it renders. */
export const PROBE = {
  key: "probe_key",
  idPrefix: "call",
  tool: {
    name: "probe_tool",
    description: "probe_description",
    inputSchema: { type: "object", properties: { probe_key: { type: "string", description: "" } }, required: [] },
  },
} as const;

/** Where a template writes a call's id, the model makes up one of its own. */
export const CALL_ID = /call\d{5}/g;

const ANY = String.raw`([\s\S]*?)`;
const INPUT: JsonObject = { probe_key: "probe_text", probe_key_2: 987654 };
const JSON_CALL = String.raw`probe_tool${ANY}\{\s*"probe_key":\s*"probe_text",\s*"probe_key_2":\s*987654\s*\}`;
const TAGGED_CALL = `probe_tool${ANY}probe_key${ANY}probe_text${ANY}probe_key_2${ANY}987654`;

/** Reads the format off the replies that a template renders for one call and for two. */
export function learnCallFormat(replyWith: (inputs: readonly JsonObject[]) => string): CallFormat | undefined {
  const one = replyWith([INPUT]).trimStart();
  const two = replyWith([INPUT, INPUT]);
  const partsOf = (call: string): string[] | undefined => new RegExp(`^${ANY}${call}${ANY}$`).exec(one)?.slice(1);
  const between = (call: string): string | undefined => new RegExp(`${call}${ANY}probe_tool`).exec(two)?.at(-1);

  const json = partsOf(JSON_CALL);
  if (json) {
    const [start = "", afterName = "", end = ""] = json;
    // An opener that holds an id could not be recognised.
    return start && afterName && start.search(CALL_ID) < 0
      ? { start, afterName, between: between(JSON_CALL), end }
      : undefined;
  }
  const [start, toKey = "", beforeText = "", toNextKey = "", beforeJson = "", toEnd = ""] = partsOf(TAGGED_CALL) ?? [];
  const close = /^\s*<\/[^<>]+>/.exec(toNextKey)?.[0];
  const open = toNextKey.slice(close?.length);
  if (!start || !close || !toEnd.startsWith(close) || !toKey.endsWith(open)) return undefined;
  return {
    start,
    afterName: toKey.slice(0, -open.length),
    between: between(TAGGED_CALL)?.slice(close.length),
    end: toEnd.slice(close.length),
    tags: { open, beforeText, beforeJson, close },
  };
}
