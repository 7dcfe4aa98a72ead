import type {
  ModelDelta,
  ModelInfo,
  ModelReply,
  ModelRequest,
  ProtocolName,
  Reading,
  ToolDefinition,
} from "../core/index.ts";
import { protocolFor } from "./index.ts";

export const TOOLS: readonly ToolDefinition[] = [
  {
    name: "get_weather",
    description: "The weather in one city",
    inputSchema: {
      type: "object",
      properties: {
        city: { type: "string", description: "The city" },
        days: { type: "integer", description: "How many days" },
        note: { type: "string", description: "Any text" },
        cities: { type: "array", items: { type: "string" }, description: "More cities" },
        options: {
          type: "object",
          properties: { hourly: { type: "boolean", description: "By the hour" } },
          description: "Options",
        },
      },
      required: ["city"],
    },
  },
  { name: "get_time", description: "The time now", inputSchema: { type: "object", properties: {} } },
];

export const REQUEST: ModelRequest = { instructions: "", messages: [], tools: TOOLS };

export interface Setting {
  readonly request?: Partial<ModelRequest>;
  readonly reply?: Partial<ModelReply>;
  readonly model?: Partial<ModelInfo>;
  /** The length of each delta. The default is one delta. */
  readonly chunk?: number;
}

export interface Watched {
  readonly reading: Reading;
  /** The text and the reasoning on the screen just before `finish`. */
  readonly live: { readonly text: string; readonly reasoning: string };
  /** The text on the screen after it. */
  readonly shown: string;
  readonly stopped: boolean;
}

/** Streams a reply through a reader as the runtime does, stopping when the reader has enough. */
export function watch(protocol: ProtocolName, text: string, setting: Setting = {}): Watched {
  let screen = { text: "", reasoning: "" };
  const onDelta = (delta: ModelDelta): void => {
    if (delta.type === "reset") screen = { text: "", reasoning: "" };
    else if (delta.type === "text" || delta.type === "reasoning") screen[delta.type] += delta.text;
  };
  const reader = protocolFor(protocol).reader(
    { ...REQUEST, ...setting.request },
    { id: "test/model", ...setting.model },
    onDelta,
  );
  const size = setting.chunk ?? text.length;
  let at = 0;
  for (; at < text.length && !reader.hasEnough; at += size)
    reader.push({ type: "text", text: text.slice(at, at + size) });
  const live = { ...screen };
  const reading = reader.finish({ text: text.slice(0, at), calls: [], finish: "stop", ...setting.reply });
  return { reading, live, shown: screen.text, stopped: reader.hasEnough };
}

export function read(protocol: ProtocolName, text: string, setting?: Setting): Reading {
  return watch(protocol, text, setting).reading;
}

export function codesOf({ repairs = [] }: Pick<Reading, "repairs">): string[] {
  return repairs.map(({ code }) => code);
}
