import type * as Api from "@opentelemetry/api";
import type { Instruments } from "./conventions.ts";

export interface Telemetry extends Instruments {
  readonly api: typeof Api;
  readonly tracer: Api.Tracer;
  readonly content: boolean;
}

export interface Opening {
  readonly operation: "invoke_agent" | "chat" | "execute_tool";
  /** The agent, model or tool. */
  readonly subject?: string;
  readonly at: number;
  readonly parent: Api.Context;
  /** Of few values, so that they can label a metric too. */
  readonly labels: Api.Attributes;
  readonly attributes: Api.Attributes;
  readonly links?: Api.Link[];
}

export interface Failure {
  readonly code: string;
  readonly message?: string;
}

/** A span, and the duration that is measured with it. Times are the events' own, never the clock's. */
export class Operation {
  readonly span: Api.Span;
  /** For its children. */
  readonly context: Api.Context;
  readonly labels: Api.Attributes;
  readonly #telemetry: Telemetry;
  readonly #startedAt: number;

  constructor(telemetry: Telemetry, { operation, subject, at, parent, labels, attributes, links }: Opening) {
    const { api, tracer } = telemetry;
    this.#telemetry = telemetry;
    this.#startedAt = at;
    this.labels = withoutUnset({ "gen_ai.operation.name": operation, ...labels });
    const kind = operation === "chat" ? api.SpanKind.CLIENT : api.SpanKind.INTERNAL;
    const options = {
      kind,
      links,
      startTime: new Date(at),
      attributes: withoutUnset({ ...this.labels, ...attributes }),
    };
    this.span = tracer.startSpan(subject ? `${operation} ${subject}` : operation, options, parent);
    this.context = api.trace.setSpan(parent, this.span);
  }

  /** Content is worked out only when it is wanted. */
  setContent(name: string, content: () => string): void {
    if (this.#telemetry.content) this.span.setAttribute(name, content());
  }

  note(name: string, at: number, attributes: Api.Attributes): void {
    this.span.addEvent(name, withoutUnset(attributes), new Date(at));
  }

  end(at: number, error?: Failure): void {
    const { api, duration, content } = this.#telemetry;
    const failure = error ? { "error.type": error.code } : {};
    this.span.setAttributes(failure);
    // An error's message often quotes what was sent.
    if (error)
      this.span.setStatus({
        code: api.SpanStatusCode.ERROR,
        message: content ? error.message?.slice(0, 1_000) : undefined,
      });
    this.span.end(new Date(at));
    duration.record(Math.max(0, at - this.#startedAt) / 1000, { ...this.labels, ...failure });
  }
}

function withoutUnset(attributes: Api.Attributes): Api.Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));
}
