import { type Example, type Message, type Part, type ToolCall, toolMessage } from "../core/index.ts";

const rendered = new WeakMap<readonly Example[], Message[]>();

/** Worked runs as earlier turns, one call to a turn. The same list gives the same messages, which must not be changed. */
export function exampleMessages(examples: readonly Example[]): Message[] {
  const messages = rendered.get(examples) ?? examples.flatMap(turnsOf);
  rendered.set(examples, messages);
  return messages;
}

function turnsOf({ task, calls, answer }: Example, position: number): Message[] {
  const steps = calls.flatMap(({ tool, input, result, thought }, index): Message[] => {
    const id = `${index + 1}.1`;
    const call: ToolCall = { id, key: `example-${position + 1}:${id}`, tool, input };
    return [
      { role: "assistant", parts: partsOf(thought), calls: [call], seq: 0 },
      toolMessage(call, { observation: { tool, ok: true, data: result }, seq: 0 }),
    ];
  });
  return [
    { role: "user", parts: partsOf(task), seq: 0 },
    ...steps,
    { role: "assistant", parts: partsOf(answer), calls: [], seq: 0 },
  ];
}

function partsOf(text: string | undefined): Part[] {
  return text ? [{ type: "text", text }] : [];
}
