import { type Effect, finish, record } from "../effects.ts";
import { type Asking, modelsOf, protocolOf, type RunningThread } from "../state.ts";
import { givenUp, reasonOfFailures } from "./failures.ts";
import { imagesToTryWithout } from "./images.ts";

/** The next move towards a reply. Each model is asked for as long as its failures say "again", and then the next. */
export function obtainReply(thread: RunningThread, asking: Asking): Effect {
  const { failures, order, window, unreadable } = asking;
  const turn = givenUp(failures).length;
  const position = order?.[turn] ?? turn;
  const model = modelsOf(thread)[position];
  if (!model) return tryWithoutImages(thread, asking);

  const attempt = { position, protocol: protocolOf(thread, model) };
  if (unreadable) return { type: "repairReply", ...attempt, unreadable };
  const { retryInMs, reason } = failures.at(-1) ?? {};
  const refusal = retryInMs === undefined ? undefined : reason;
  if (refusal?.code === "tools_unsupported" && attempt.protocol === "native") {
    return record({ type: "protocol.switched", model: model.id, protocol: "react", why: refusal.message });
  }
  if (window === "fitted") return { type: "askModel", ...attempt, fitted: true };
  const refused = refusal?.code === "context_overflow";
  if (window === "overflowed" || refused) return { type: "compact", ...attempt, refused };
  return { type: "askModel", ...attempt, afterMs: retryInMs };
}

/** Every model has failed. If an image may be the cause, they are all asked again without it. */
function tryWithoutImages(thread: RunningThread, { failures, omitting }: Asking): Effect {
  const reason = reasonOfFailures(failures);
  if (reason.code !== "image_refused" && reason.code !== "bad_request") return finish({ status: "failed", reason });
  const images = imagesToTryWithout(thread)[omitting?.tries ?? 0];
  if (images) return record({ type: "images.omitted", images });
  return finish({ status: "failed", reason: omitting?.refusal ?? reason });
}
