import { type Json, LONGEST_TIMER_MS, ModelError } from "../../core/index.ts";
import type { ResponseHeaders } from "../../http/index.ts";
import type { Timeouts } from "../settings.ts";
import { BodyReader } from "./body.ts";
import type { HttpRequest, ResponseSink, Transport } from "./transport.ts";

/** Takes a reply's events as they come. It may throw, which ends the exchange. */
export interface EventReader {
  read(data: string, name?: string): void;
  /** Parses an event, or a reply that came as one document. */
  parse(text: string): Json | undefined;
  /** All that has arrived is read: the time to show its text, and a call that looks whole. */
  caughtUp?(): void;
  /** Grows with the content, and not with keep-alives. */
  readonly progress: number;
  /** "complete": the reply is whole, though usage may follow. "closed": nothing more will be read. */
  readonly state: "open" | "complete" | "closed";
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: ResponseHeaders;
  /** The body, unless it went to the reader as events. */
  readonly document?: string;
}

export interface ExchangeOptions {
  readonly signal: AbortSignal;
  readonly timeouts: Required<Timeouts>;
  readonly reader?: EventReader;
  readonly onHeaders?: (headers: ResponseHeaders) => void;
  /** Turns a failure of the connection into the error to throw. */
  readonly explain: (cause: unknown) => Error;
}

/** How long a server may hold the connection open once the reply is whole. */
const LINGER_MS = 2_000;

export function exchange(transport: Transport, request: HttpRequest, options: ExchangeOptions): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    options.signal.throwIfAborted();
    new Exchange(options, resolve, reject).send(transport, request);
  });
}

/** One request and its response, watched by one timer, which a chunk does not move. */
class Exchange implements ResponseSink {
  readonly #options: ExchangeOptions;
  readonly #resolve: (response: HttpResponse) => void;
  readonly #reject: (error: unknown) => void;
  readonly #onAbort = (): void => this.#abandon(this.#options.signal.reason);
  #body = new BodyReader();
  #status = 0;
  #headers: ResponseHeaders = {};
  #cancel?: () => void;
  #watchdog?: NodeJS.Timeout;
  #catchingUp?: Promise<void>;
  #isOver = false;
  #isHeld = false;
  #lastByteAt?: number;
  #lastProgressAt = performance.now();
  #progress = 0;

  constructor(options: ExchangeOptions, resolve: (response: HttpResponse) => void, reject: (error: unknown) => void) {
    this.#options = options;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  send(transport: Transport, request: HttpRequest): void {
    this.#cancel = transport(request, this);
    if (this.#isOver) return;
    this.#watch();
    this.#options.signal.addEventListener("abort", this.#onAbort);
  }

  start(status: number, headers: ResponseHeaders): void {
    const { reader, onHeaders } = this.#options;
    this.#status = status;
    this.#headers = headers;
    onHeaders?.(headers);
    if (!reader || status < 200 || status >= 300) return;
    this.#body = new BodyReader((data, name) => {
      if (!this.#isOver && reader.state !== "closed") reader.read(data, name);
    });
  }

  data(chunk: Uint8Array): void {
    if (this.#isOver) return;
    try {
      this.#body.write(chunk);
    } catch (error) {
      this.#abandon(error);
      return;
    }
    // One read from the socket may hold many chunks.
    this.#catchingUp ??= Promise.resolve().then(() => this.#catchUp());
  }

  held(isHeld: boolean): void {
    this.#isHeld = isHeld;
  }

  #catchUp(): void {
    this.#catchingUp = undefined;
    if (this.#isOver) return;
    const { reader } = this.#options;
    try {
      reader?.caughtUp?.();
    } catch (error) {
      this.#abandon(error);
      return;
    }
    // A document is written once it is whole, so one that trickles in makes no progress after its start.
    const progress = (reader?.progress ?? 0) + Number(this.#body.hasDocument);
    this.#lastByteAt = performance.now();
    if (progress !== this.#progress) this.#lastProgressAt = this.#lastByteAt;
    this.#progress = progress;
    // The caller goes on, while the body is left to end by itself so that the connection can be used again.
    if (reader?.state === "closed") this.#deliver();
    if (this.#isWhole()) this.#watch();
  }

  end(): void {
    if (this.#isOver) return;
    try {
      this.#deliver(this.#body.end());
    } catch (error) {
      this.#reject(error);
    }
    this.#stop();
  }

  fail(cause: unknown): void {
    if (this.#isOver) return;
    if (this.#isWhole() || this.#status >= 400) this.end();
    else this.#abandon(this.#options.explain(cause));
  }

  /** Ends an exchange that is out of time. Otherwise it sleeps until that could be so, as thousands may be open. */
  #watch(): void {
    const { firstByteMs, stallMs, progressMs } = this.#options.timeouts;
    const now = performance.now();
    const idle = this.#isHeld ? 0 : now - this.#lastProgressAt;
    const silent = this.#isHeld ? 0 : now - (this.#lastByteAt ?? now);
    const lingerMs = Math.min(LINGER_MS, stallMs);
    if (this.#isWhole() && idle < lingerMs) this.#watchIn(lingerMs - idle);
    else if (this.#isWhole()) {
      this.end();
      this.#cancel?.();
    } else if (this.#lastByteAt === undefined) {
      if (idle > firstByteMs) this.#timeOut("The model sent nothing for", firstByteMs, "firstByteMs");
      else this.#watchIn(Math.min(firstByteMs - idle, stallMs, progressMs));
    } else if (silent > stallMs) this.#timeOut("The reply stalled for", stallMs, "stallMs");
    else if (idle > progressMs) this.#timeOut(this.#lackOfProgress(), progressMs, "progressMs");
    else this.#watchIn(Math.min(stallMs - silent, progressMs - idle));
  }

  #watchIn(ms: number): void {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#watch(), Math.min(ms, LONGEST_TIMER_MS));
  }

  #lackOfProgress(): string {
    if (this.#status >= 300) return `The server answered ${this.#status}, and did not finish saying why in`;
    return "The model sent only keep-alives or an unfinished line for";
  }

  #isWhole(): boolean {
    return (this.#options.reader?.state ?? "open") !== "open";
  }

  #timeOut(what: string, ms: number, setting: keyof Timeouts): void {
    this.#abandon(new ModelError("timeout", `${what} ${ms / 1000} s (timeouts.${setting}).`));
  }

  #deliver(document?: string): void {
    this.#resolve({ status: this.#status, headers: this.#headers, document });
  }

  #abandon(error: unknown): void {
    this.#stop();
    this.#reject(error);
    this.#cancel?.();
  }

  #stop(): void {
    this.#isOver = true;
    clearTimeout(this.#watchdog);
    this.#options.signal.removeEventListener("abort", this.#onAbort);
  }
}
