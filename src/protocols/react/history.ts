import {
  type AssistantMessage,
  type Message,
  type Part,
  type ToolCall,
  type ToolImage,
  type ToolMessage,
  textOf,
} from "../../core/index.ts";

const turns = new WeakMap<Message, Message>();
const actions = new WeakMap<ToolCall, Message>();
const joins = new WeakMap<Message, { readonly earlier: Message; readonly joined: Message }>();

/** History as user and assistant turns of text that alternate, with one action to a turn. */
export function reactHistory(messages: readonly Message[]): Message[] {
  const history: Message[] = [];
  const add = (turn: Message): void => {
    const last = history.at(-1);
    if (last?.role === turn.role) history[history.length - 1] = join(last, turn);
    else history.push(turn);
  };
  messages.forEach((message, index) => {
    // Calls that were made side by side are shown one after the other, as this protocol would have made them.
    if (message.role === "tool" && messages[index - 1]?.role === "tool") {
      add(cached(actions, message.call, () => assistantTurn(actionText(message.call), message.seq)));
    }
    if (message.role === "user") add(message);
    else
      add(
        cached(turns, message, () =>
          message.role === "tool" ? observationTurn(message) : replyTurn(message, messages[index + 1]),
        ),
      );
  });
  return history;
}

function cached<Key extends object>(cache: WeakMap<Key, Message>, key: Key, render: () => Message): Message {
  const message = cache.get(key) ?? render();
  cache.set(key, message);
  return message;
}

function join(earlier: Message, later: Message): Message {
  const known = joins.get(later);
  if (known?.earlier === earlier) return known.joined;
  const joined = { ...earlier, parts: [...earlier.parts, ...later.parts] };
  joins.set(later, { earlier, joined });
  return joined;
}

function replyTurn({ parts, calls: [call], seq }: AssistantMessage, next: Message | undefined): Message {
  const text = textOf(parts);
  if (call) return assistantTurn(text ? `Thought: ${text}\n${actionText(call)}` : actionText(call), seq);
  // One event made both a faulty reply and its correction. Such a reply was no answer, so it stands as it was written.
  const corrected = seq > 0 && next?.seq === seq;
  return assistantTurn(corrected ? text : `Final Answer: ${text}`, seq);
}

function actionText({ tool, input }: ToolCall): string {
  return `Action: ${tool}\nAction Input: ${JSON.stringify(input)}`;
}

function assistantTurn(text: string, seq: number): Message {
  return { role: "assistant", parts: [{ type: "text", text }], calls: [], seq };
}

function observationTurn({ parts: given, call: { tool }, seq }: ToolMessage): Message {
  const parts = given.map((part): Part | ToolImage => (part.type === "image" ? { ...part, tool } : part));
  const [first, ...rest] = parts;
  const labelled: Part[] =
    first?.type === "text"
      ? [{ ...first, text: `Observation: ${first.text}` }, ...rest]
      : [{ type: "text", text: "Observation:" }, ...parts];
  return { role: "user", parts: labelled, seq };
}
