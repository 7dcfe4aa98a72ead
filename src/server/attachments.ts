import type { Attachment, JournalEvent, RunEvent, Store } from "../core/index.ts";

const PAGE_BYTES = 1024 * 1024;
/** No browser runs anything in these. SVG is not among them, since it can hold a script. */
const INERT = /^image\/(?:png|jpeg|gif|webp)$/;

function attachmentsIn(event: RunEvent): readonly Attachment[] | undefined {
  const isResult = event.type === "tool.finished" || event.type === "tool.reported";
  return isResult && event.observation.ok ? event.observation.attachments : undefined;
}

/** The event with each attachment's size in place of its data, which has a route of its own. */
export function withoutBytes<Event extends RunEvent>(event: Event): Event {
  if (event.type === "subagent.relayed") {
    const inner = withoutBytes(event.event);
    return inner === event.event ? event : { ...event, event: inner };
  }
  const attachments = attachmentsIn(event)?.map(({ name, mediaType, data }) => {
    return { name, mediaType, data: "", bytes: Buffer.byteLength(data, "base64") };
  });
  return attachments && "observation" in event
    ? { ...event, observation: { ...event.observation, attachments } }
    : event;
}

/** A call's attachments with their data, as far as `visible` leaves them in the event. */
export async function readAttachments(
  store: Store,
  { runId, callId }: { readonly runId: string; readonly callId: string },
  visible: (event: JournalEvent) => JournalEvent,
): Promise<readonly Attachment[]> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: JournalEvent[] = await store.readRun(runId, { after, maxBytes: PAGE_BYTES });
    const found = page.find((event) => "callId" in event && event.callId === callId && attachmentsIn(event));
    if (found) return attachmentsIn(visible(found)) ?? [];
    after = page.at(-1)?.seq;
  }
  return [];
}

/** A stranger may have written the file, so it must never be a page or a script on this origin. */
export function downloadHeaders({ name, mediaType }: Attachment): Record<string, string> {
  const plain = name.replace(/[/\\\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, "_");
  const encoded = encodeURIComponent(plain).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return {
    "content-type": INERT.test(mediaType) ? mediaType : "application/octet-stream",
    "content-disposition": `attachment; filename="${plain.replace(/[^\w. -]/g, "_")}"; filename*=UTF-8''${encoded}`,
    "content-security-policy": "sandbox; default-src 'none'",
    "cross-origin-resource-policy": "same-origin",
  };
}
