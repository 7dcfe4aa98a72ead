import type { RawCall, Repair, ReplyFault } from "../core/index.ts";

/** What the text of a reply holds, once its reasoning is off and before its calls meet their schemas. */
export interface Found {
  readonly text: string;
  /** A ReAct thought that led to an answer. */
  readonly reasoning?: string;
  readonly calls?: readonly RawCall[];
  readonly repairs?: readonly Repair[];
  readonly fault?: ReplyFault;
}
