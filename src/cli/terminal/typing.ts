import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { PASTE_MS } from "./prompt.ts";

/** What a person types while a run prints. It is not echoed: whoever draws the foot of the screen shows `draft`. */
export class Typing {
  /** Typed and not yet sent. It outlasts the run, so that the next prompt can begin with it. */
  draft = "";

  take(): string {
    const { draft } = this;
    this.draft = "";
    return draft;
  }

  /** Gives the function that ends the listening. A message that `send` declines stays in the draft. */
  listen(send: (message: string) => boolean, onKey: () => void): () => void {
    const output = new Writable({ write: (_chunk, _encoding, done) => done() });
    const reader = createInterface({ input: process.stdin, output, terminal: true });
    let lines: string[] = [];
    let pasting: NodeJS.Timeout | undefined;
    const update = (): void => {
      this.draft = [...lines, reader.line].filter(Boolean).join(" ");
      onKey();
    };
    const flush = (): void => {
      if (reader.line !== "") return;
      const message = lines.join("\n").trim();
      lines = [];
      if (message && !send(message)) reader.write(message);
      update();
    };
    reader.write(this.draft);
    reader.on("line", (line) => {
      lines.push(line.replace(/\\$/, ""));
      clearTimeout(pasting);
      if (!line.endsWith("\\")) pasting = setTimeout(flush, PASTE_MS);
    });
    // The terminal sends no signal while keys are read one by one.
    reader.on("SIGINT", () => process.emit("SIGINT", "SIGINT"));
    reader.on("SIGCONT", () => reader.resume());
    process.stdin.on("keypress", update);
    return () => {
      clearTimeout(pasting);
      process.stdin.off("keypress", update);
      reader.close();
    };
  }
}
