import { isToolPart, type TextPart, type ToolPart, type UiPart } from "./parts.ts";

export type Chunk = { readonly type: string } & Readonly<Record<string, unknown>>;

/** Makes the chunks that bring a client's copy of a message up to date with its parts. */
export class Chunks {
  /** Each part as the client has it. */
  readonly #sent = new Map<UiPart, Partial<TextPart | ToolPart>>();
  #inStep = false;

  /** The client has these already. A call that it reports in another state is sent again. */
  skip(parts: readonly UiPart[], reported: ReadonlyMap<string, { readonly state?: string }>): void {
    for (const part of parts) {
      const differs = isToolPart(part) && reported.get(part.toolCallId)?.state !== part.state;
      const isMissing = isToolPart(part) && !reported.has(part.toolCallId);
      if (!isMissing) this.#sent.set(part, { ...part, ...(differs && { state: undefined }) } as Partial<ToolPart>);
    }
  }

  of(parts: readonly UiPart[]): Chunk[] {
    const lastStep = parts.findLastIndex(({ type }) => type === "step-start");
    return parts.flatMap((part, index) => {
      const sent = this.#sent.get(part);
      this.#sent.set(part, { ...part } as Partial<ToolPart>);
      if (isToolPart(part)) return toolChunks(part, sent as Partial<ToolPart> | undefined, index > lastStep);
      if ("text" in part) return textChunks(part, sent as TextPart | undefined, String(index));
      if (sent) return [];
      if (part.type === "file") return [{ type: "file", url: part.url, mediaType: part.mediaType }];
      const ended = this.endStep();
      this.#inStep = true;
      return [...ended, { type: "start-step" }];
    });
  }

  endStep(): Chunk[] {
    const chunks = this.#inStep ? [{ type: "finish-step" }] : [];
    this.#inStep = false;
    return chunks;
  }
}

function textChunks({ type, text, state }: TextPart, sent: TextPart | undefined, id: string): Chunk[] {
  const delta = text.slice(sent?.text.length);
  return [
    ...(sent ? [] : [{ type: `${type}-start`, id }]),
    ...(delta ? [{ type: `${type}-delta`, id, delta }] : []),
    ...(state === "done" && sent?.state !== "done" ? [{ type: `${type}-end`, id }] : []),
  ];
}

function toolChunks(part: ToolPart, sent: Partial<ToolPart> | undefined, isInLastStep: boolean): Chunk[] {
  const { toolCallId, state, input, output, preliminary, errorText, approval, providerExecuted, toolMetadata } = part;
  const isSame = sent?.state === state && sent.output === output && sent.preliminary === preliminary;
  if (isSame && sent.approval?.id === approval?.id && sent.providerExecuted === providerExecuted) return [];
  const chunks: Chunk[] = [];
  // The client looks for this one's part in the last step alone, and would add a second.
  if (!sent || (isInLastStep && !state.startsWith("output-"))) {
    const toolName = part.type.slice("tool-".length);
    chunks.push({ type: "tool-input-available", toolCallId, toolName, input, providerExecuted, toolMetadata });
  }
  if (approval && (!sent || state === "approval-requested")) {
    chunks.push({ type: "tool-approval-request", toolCallId, approvalId: approval.id });
  }
  const result = { toolCallId, providerExecuted };
  if (state === "output-available") chunks.push({ type: "tool-output-available", ...result, output, preliminary });
  if (state === "output-error") chunks.push({ type: "tool-output-error", ...result, errorText });
  if (state === "output-denied") chunks.push({ type: "tool-output-denied", toolCallId });
  return chunks;
}
