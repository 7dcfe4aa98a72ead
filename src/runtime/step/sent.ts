import type { Model, SentRecord, WireRecord } from "../../core/index.ts";
import type { Session } from "../session.ts";

/** The form that each session last journalled. It seldom changes, so it is not stored with every reply. */
const forms = new WeakMap<Session, string>();

/** What the journal keeps of a request's body. Call it only for an event that will be recorded. */
export function sentRecord(session: Session, { id }: Model, wire: WireRecord | undefined): SentRecord | undefined {
  if (!wire) return undefined;
  const key = id + JSON.stringify(wire.form);
  const isNew = forms.get(session) !== key;
  forms.set(session, key);
  return { checksum: wire.checksum, form: isNew ? session.redactor.scrubJson(wire.form) : undefined };
}
