import {
  CALL_TOOL,
  type ModelInfo,
  type ModelReply,
  type ModelRequest,
  type ProtocolName,
  type RawCall,
  type Reading,
  type Repair,
  type ReplyFault,
} from "../core/index.ts";
import { excerpt, faults, problems } from "./corrections.ts";
import type { Found } from "./found.ts";
import { nextMarker } from "./leaked/markers.ts";
import { readLeaked } from "./leaked/read.ts";
import { isQuotation } from "./quotation.ts";
import { readReact } from "./react/read.ts";
import { reachedIn, readCall } from "./read-call.ts";
import { splitThinking } from "./thinking.ts";

/** Decides what a whole reply is: calls, an answer or a fault. */
export function readReply(protocol: ProtocolName, reply: ModelReply, request: ModelRequest, model: ModelInfo): Reading {
  if (reply.finish === "repeating") return { text: "", calls: [], fault: faults.repeating() };
  // A server that gives reasoning or calls apart from the text has parsed the thinking block itself.
  const unparsed = !reply.reasoning && reply.calls.length === 0 && reply.finish !== "rejected_call";
  const split = splitThinking(reply.text, unparsed && model.startsInReasoning === true);
  const thinking = joined(reply.reasoning, split.reasoning);
  const cut = reachedLimit(reply, request, model);
  const found =
    reply.calls.length > 0
      ? structured(split.body, reply.calls, cut)
      : judged(fromText(protocol, split.body, reply, request, cut), reply, request, thinking, cut);

  const read = (found.calls ?? []).map((raw) => readCall(raw, request.tools));
  const repairs = distinct([reply.repairs, split.repairs, found.repairs, ...read.map((one) => one.repairs)]);
  const reasoning = joined(thinking, found.reasoning);
  const reading = {
    text: found.text,
    ...(reasoning && { reasoning }),
    calls: read.map(({ call }) => call),
    ...(repairs.length > 0 && { repairs }),
    ...(found.fault && { fault: found.fault }),
  };
  return heldToChoice(reading, request);
}

/** A model that was only asked for a call, or whose server ignored `tool_choice`, may not have made it. */
export function heldToChoice(reading: Reading, { toolChoice, tools }: ModelRequest): Reading {
  if (toolChoice === undefined || toolChoice === "none" || reading.fault) return reading;
  const wanted = toolChoice === "required" ? undefined : toolChoice.tool;
  const { calls } = reading;
  if (calls.length === 0) return { ...reading, fault: faults.callRequired(wanted) };
  const meeting = [{ name: wanted }, ...((wanted === CALL_TOOL && reachedIn(tools)) || [])];
  if (wanted === undefined || calls.some(({ tool }) => meeting.some(({ name }) => name === tool))) return reading;
  return { ...reading, calls: calls.map((call) => ({ ...call, input: {}, problem: problems.otherTool(wanted) })) };
}

/** Some servers report a normal end for a call that the output limit cut, and only the usage shows it. */
function reachedLimit({ finish, usage }: ModelReply, request: ModelRequest, model: ModelInfo): boolean {
  const own = request.settings?.maxOutputTokens ?? model.maxOutputTokens;
  const limit = Math.min(request.maxOutputTokens ?? Infinity, own ?? Infinity);
  return finish === "length" || (usage !== undefined && !usage.estimated && usage.outputTokens >= limit);
}

function structured(body: string, given: readonly RawCall[], cut: boolean): Found {
  // Even when it parses: a server may have closed the brackets, or sent {} for a call that got no further than its name.
  const calls = given.map((call, index) =>
    cut && index === given.length - 1 ? { ...call, problem: problems.cutOff } : call,
  );
  const marker = nextMarker(body);
  if (marker < 0) return { text: body.trim() && body, calls };
  const repairs = [{ code: "text_dropped", message: "Dropped call markup from the text beside the calls." }];
  return { text: body.slice(0, marker).trim(), calls, repairs };
}

function fromText(protocol: ProtocolName, body: string, reply: ModelReply, request: ModelRequest, cut: boolean): Found {
  if (protocol === "react") return readReact(body, request, cut);
  const leaked = request.tools.length > 0 && readLeaked(body, request, reply.finish === "rejected_call");
  return leaked && !isQuotation(body, request) ? leaked : { text: body };
}

function judged(found: Found, reply: ModelReply, request: ModelRequest, thinking: string, cut: boolean): Found {
  const refuse = (fault: ReplyFault, text = ""): Found => ({ text, reasoning: found.reasoning, fault });
  const code = found.fault?.code;
  const triedToCall = found.calls !== undefined || code === "unparsed";
  if (triedToCall && (request.toolChoice === "none" || request.tools.length === 0))
    return refuse(faults.callsForbidden());
  if (found.calls || code === "cut_off" || code === "invented_result") return found;
  if (code === "unparsed") return cut ? refuse(faults.cutOffCall()) : found;
  if (reply.finish === "length") return refuse(faults.cutOffReply(), found.text.trim());
  if (reply.finish === "rejected_call") {
    return refuse(faults.unparsed(excerpt(reply.finishDetail ?? "the provider refused it")), found.text.trim());
  }
  if (found.fault || found.text.trim()) return found;
  if (!thinking) return refuse(faults.empty());
  return refuse(nextMarker(thinking) < 0 ? faults.onlyReasoning() : faults.callInReasoning());
}

/** A lone part is left byte for byte, since some providers check the reasoning that is sent back. */
function joined(first = "", second = ""): string {
  return first && second ? `${first}\n\n${second}` : first || second;
}

function distinct(lists: readonly (readonly Repair[] | undefined)[]): Repair[] {
  return [...new Map(lists.flatMap((list) => list ?? []).map((repair) => [repair.message, repair])).values()];
}
