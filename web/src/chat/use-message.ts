import { inject, type Ref, type ShallowRef } from "vue";
import { ClientError, client } from "../api/http.ts";
import { session } from "../api/session.ts";
import { useAction } from "../api/use-request.ts";
import type { Pending } from "../core.ts";
import { useDraft } from "../drafts.ts";
import { size } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import { go, links } from "../router.ts";
import { FEED } from "../run/use-run.ts";
import { writing } from "../shell/state.ts";
import { partOf, type SentPart } from "./files.ts";

/** Where a message goes: to a new thread, to a run's thread, or to a question of that run. */
export interface Destination {
  readonly runId?: string;
  readonly question?: Pick<Pending, "id" | "request">;
}

/** A message that may have arrived. Sent again, it has the same key and goes to the same place, so it counts once. */
interface Delivery extends Destination {
  readonly key: string;
  readonly text: string;
}

/** After these, nobody knows whether the server took the request. */
const UNSURE = ["offline", "unavailable", "internal", "error"];

interface Message {
  readonly text: Ref<string | undefined>;
  readonly files: Ref<readonly SentPart[] | undefined>;
  readonly busy: Ref<boolean>;
  readonly error: ShallowRef<ClientError | undefined>;
  attach(added: readonly File[]): Promise<void>;
  detach(file: SentPart): void;
  send(to: Destination): Promise<void>;
}

/** The message that is being written in a thread, or for a new one. */
export function useMessage(threadId = ""): Message {
  const feed = inject(FEED, undefined);
  const text = useDraft<string>(`message ${threadId}`);
  const files = useDraft<readonly SentPart[]>(`files ${threadId}`);
  const unsure = useDraft<Delivery>(`delivery ${threadId}`);
  const { busy, error, attempt } = useAction();

  function setFiles(parts: readonly SentPart[]): void {
    files.value = parts.length > 0 ? parts : undefined;
    unsure.value = undefined;
  }

  async function add(file: File): Promise<void> {
    const most = session.value?.agent.maxBodyBytes ?? Number.POSITIVE_INFINITY;
    const parts = file.size > most ? undefined : [await partOf(file)];
    if (!parts || new Blob([JSON.stringify([files.value, parts])]).size > most) {
      throw new ClientError("too_large", t.value.chat.tooLarge(file.name, size(most)));
    }
    setFiles([...(files.value ?? []), ...parts]);
  }

  async function attach(added: readonly File[]): Promise<void> {
    error.value = undefined;
    for (const file of added) {
      await add(file).catch((thrown: Error) => {
        error.value =
          thrown instanceof ClientError ? thrown : new ClientError("invalid", `${file.name}: ${thrown.message}`);
      });
    }
  }

  async function send(to: Destination): Promise<void> {
    const [typed, sent] = [text.value ?? "", files.value ?? []];
    if (busy.value || (!typed.trim() && sent.length === 0)) return;
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const delivery = unsure.value?.text === typed.trim() ? unsure.value : { ...to, key, text: typed.trim() };
    unsure.value = delivery;
    await attempt(async () => {
      const runId = await deliver(delivery, sent);
      // Whatever was added while it was on its way stays.
      text.value = text.value?.replace(typed, "");
      setFiles((files.value ?? []).filter((file) => !sent.includes(file)));
      await feed?.value?.refresh();
      writing.value = !threadId;
      go(links.run(runId));
    });
    if (error.value && !UNSURE.includes(error.value.code)) unsure.value = undefined;
  }

  const detach = (file: SentPart): void => setFiles((files.value ?? []).filter((each) => each !== file));
  return { text, files, busy, error, attach, detach, send };
}

/** Gives the run that has the message. */
async function deliver({ runId, question, key, text }: Delivery, files: readonly SentPart[]): Promise<string> {
  if (runId && question && text) {
    // An answer is text alone, so its files go ahead of it.
    if (files.length > 0) await client.steer(runId, files, { idempotencyKey: key });
    return (await client.decide(runId, question, { type: "answer", text })).runId;
  }
  const input: readonly SentPart[] = text ? [{ type: "text", text }, ...files] : files;
  const options = { idempotencyKey: key };
  return (await (runId ? client.steer(runId, input, options) : client.chat(input, options))).runId;
}
