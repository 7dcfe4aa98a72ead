import { isOperator } from "../api/session.ts";
import { type JournalEvent, observationText } from "../core.ts";
import { count } from "../i18n/format.ts";
import { named, t, worded } from "../i18n/index.ts";
import { language } from "../preferences.ts";
import { textOfValue } from "../text/values.ts";
import type { IconName } from "../ui/icons.ts";
import type { Tone } from "../ui/tone.ts";

/** Something that the runtime did between the model's steps. */
export interface Note {
  readonly icon: IconName;
  readonly tone: Tone;
  readonly title: string;
  readonly aside?: string;
  readonly detail?: string;
}

function said(code: string, message: string, tools?: readonly string[]): Pick<Note, "aside" | "detail"> {
  const { text, recorded } = worded("notes", { code, message, facts: tools && { tools: [...tools] } });
  return { aside: text, detail: recorded };
}

export function noteOf(event: JournalEvent): Note | undefined {
  const words = t.value.notes;
  switch (event.type) {
    case "memory.recalled": {
      if (event.memories.length === 0) return undefined;
      const tone = event.memories.some(({ tainted }) => tainted) ? "taint" : "plain";
      const detail = event.memories.map(({ text }) => text).join("\n");
      return { icon: "memory", tone, title: words.recalled(event.memories.length), detail };
    }
    case "examples.chosen": {
      if (event.examples.length === 0) return undefined;
      const detail = event.examples.map(({ task }) => task).join("\n");
      return { icon: "info", tone: "plain", title: words.examples(event.examples.length), detail };
    }
    case "context.compacted": {
      const aside = `${count(event.tokensBefore)} → ${count(event.tokensAfter)} ${words.tokens}`;
      return { icon: "compact", tone: "model", title: words.compacted[event.strategy], aside, detail: event.summary };
    }
    case "protocol.switched":
      return { icon: "swap", tone: "wait", title: words.switched(event.protocol), ...said(event.type, event.why) };
    case "loop.noticed":
      return { icon: "repeat", tone: "wait", title: words.loop, ...said(event.type, event.message, event.tools) };
    case "hint.added":
    case "note.added":
      return { icon: "info", tone: "plain", title: words.note, aside: event.text };
    case "warning.raised": {
      // A user is sent the code alone, and one that has no words here would tell them nothing.
      const title = named(words.warnings, event.code, event.message && words.warning);
      const isWorded = language.value !== "en" && title !== words.warning;
      return title
        ? { icon: "warning", tone: "wait", title, [isWorded ? "detail" : "aside"]: event.message }
        : undefined;
    }
    case "tool.reported": {
      const { observation } = event;
      return {
        icon: "info",
        tone: "wait",
        title: words.late,
        aside: observation.tool,
        detail: isOperator.value ? observationText(observation) : textOfValue(event.display),
      };
    }
    case "agent.handedOff":
      return { icon: "swap", tone: "model", title: words.handedOff(event.from, event.to) };
    case "run.forked":
      return {
        icon: "fork",
        tone: "model",
        title: words.forked(event.step),
        aside: [event.model, event.edited && words.edited(event.edited)].filter(Boolean).join(" · "),
        detail: event.instructions,
      };
    default:
      return undefined;
  }
}
