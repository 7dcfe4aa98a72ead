import type { JournalEvent, Json, Model, ModelInfo, ModelRequest, SentRecord, WireRecord } from "../core/index.ts";
import { type ModelSettings, modelFrom } from "../models/resolve.ts";

/** What the journal says of how this request was written. One that is still under way has the form of the one before. */
export function recordOf(events: readonly JournalEvent[], asked: JournalEvent<"model.requested">): SentRecord {
  let [model, record]: [string, SentRecord] = ["", {}];
  for (const event of events) {
    if (event.type === "model.requested") {
      if (event.seq > asked.seq) break;
      [model, record] = [event.model, { form: record.form }];
    }
    const { sent } = event.type === "model.unreadable" ? event.reply : "sent" in event ? event : { sent: undefined };
    if (sent && model === asked.model) record = { form: sent.form ?? record.form, checksum: sent.checksum };
  }
  return record;
}

/** The body as it was sent. Today's model, `given`, writes it only where the journal cannot say how. */
export async function bodyOf(
  request: ModelRequest,
  info: ModelInfo,
  { form, checksum }: SentRecord,
  given: Model | undefined,
): Promise<{ body?: Json; exact?: boolean }> {
  // To render a local model's prompt is to load the model, so that is left to a caller who names it.
  const model = (form && (given || !info.id.startsWith("local/")) && asItWas(info, form)) || given;
  let wire: WireRecord | undefined;
  const onWire = (rendered: WireRecord): void => {
    wire = rendered;
  };
  const body = await model?.render?.(request, { form, onWire });
  if (body === undefined) return {};
  return checksum === undefined ? { body } : { body, exact: wire?.checksum === checksum };
}

/** It is only asked to render, so it gets no key and no environment. Undefined for a model of the program's own. */
function asItWas(info: ModelInfo, { settings }: WireRecord["form"]): Model | undefined {
  const { temperature, thinking, maxOutputTokens, vision } = (settings ?? {}) as ModelSettings;
  try {
    return modelFrom(
      info,
      { temperature, thinking, maxOutputTokens, vision, baseURL: info.address, apiKey: "unused" },
      {},
    );
  } catch {
    return undefined;
  }
}
