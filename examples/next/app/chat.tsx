"use client";

import { useChat } from "@ai-sdk/react";
import { getToolName, isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses, type UIMessage } from "ai";
import type { ReactNode, SyntheticEvent } from "react";

export function Chat({ id, saved }: { id: string; saved: UIMessage[] }): ReactNode {
  const { messages, status, error, sendMessage, regenerate, addToolApprovalResponse } = useChat({
    id,
    messages: saved,
    resume: true,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  const isBusy = status === "submitted" || status === "streaming";
  // The stream ends with the run. useChat's own `stop` would only hang up.
  const stop = (): Promise<Response> => fetch(`/api/chat/${encodeURIComponent(id)}/stream`, { method: "DELETE" });

  const send = (event: SyntheticEvent<HTMLFormElement>): void => {
    event.preventDefault();
    void sendMessage({ text: String(new FormData(event.currentTarget).get("text")) });
    event.currentTarget.reset();
  };

  const show = (part: UIMessage["parts"][number]): ReactNode => {
    if (part.type === "text") return part.text;
    if (!isToolUIPart(part)) return null;
    if (part.state !== "approval-requested") {
      return <code>{`${getToolName(part)}: ${part.output ?? part.errorText ?? part.state}`}</code>;
    }
    const decide = (approved: boolean) => () => addToolApprovalResponse({ id: part.approval.id, approved });
    return (
      <>
        <code>{`${getToolName(part)} ${JSON.stringify(part.input)}`}</code>{" "}
        <button type="button" disabled={isBusy} onClick={decide(true)}>
          Approve
        </button>{" "}
        <button type="button" disabled={isBusy} onClick={decide(false)}>
          Deny
        </button>
      </>
    );
  };

  return (
    <main aria-busy={isBusy}>
      {messages.map(({ id, role, parts }) => (
        <article key={id} style={{ margin: "1rem 0", whiteSpace: "pre-wrap" }}>
          <b>{role === "user" ? "You" : "Shop"}</b>
          {parts.map((part, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: parts have no ids, and are only ever added at the end
            <div key={index}>{show(part)}</div>
          ))}
        </article>
      ))}
      {error && <p role="alert">{error.message}</p>}
      <form onSubmit={send}>
        <input name="text" aria-label="Message" placeholder="Refund my teapot" required />{" "}
        <button type="submit" disabled={isBusy}>
          Send
        </button>{" "}
        <button type="button" disabled={!isBusy} onClick={stop}>
          Stop
        </button>{" "}
        <button type="button" disabled={isBusy || messages.length === 0} onClick={() => regenerate()}>
          Regenerate
        </button>
      </form>
    </main>
  );
}
