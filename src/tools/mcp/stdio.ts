import { once } from "node:events";
import type { JSONRPCMessage, ReadBuffer, Transport } from "@modelcontextprotocol/client";
import { messageOf } from "../../core/index.ts";
import { type Launch, type ProcessGroup, startGroup } from "../process-group.ts";

const STDERR_KEPT = 2_000;

/** The SDK's own transport stops only the process that it started, and only when it is asked to. */
export class GroupTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why the server can no longer be heard, as in "exited with status 1". */
  ending?: string;
  /** The end of what it wrote to standard error. */
  lastWords = "";
  readonly #launch: Launch;
  readonly #buffer: ReadBuffer;
  #group?: ProcessGroup;
  #closed = false;

  constructor(launch: Launch, buffer: ReadBuffer) {
    this.#launch = launch;
    this.#buffer = buffer;
  }

  async start(): Promise<void> {
    this.#group = startGroup(this.#launch);
    const { leader } = this.#group;
    leader.stdout.on("data", (chunk: Buffer) => this.#read(chunk));
    leader.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.lastWords = (this.lastWords + text).slice(-STDERR_KEPT);
    });
    leader.on("exit", (status, signal) => {
      this.ending ??= signal ? `was killed by ${signal}` : `exited with status ${status}`;
      // Its children may hold the pipes open, so their closing cannot be waited for.
      void this.close();
    });
    leader.on("close", () => this.#announceClose());
    await once(leader, "spawn");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#group?.leader.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    await this.#group?.stop();
    this.#announceClose();
  }

  #announceClose(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.onclose?.();
  }

  #read(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch (error) {
      this.ending ??= `sent too large a message (${messageOf(error)})`;
      this.#group?.leader.stdout.destroy();
      void this.close();
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        // Servers log JSON to standard output by mistake. The next line may be a message again.
        this.onerror?.(error as Error);
      }
    }
  }
}
