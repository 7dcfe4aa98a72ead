/** One step's text, for a protocol that can add to what it has sent but never take it back. */
export class GrowingText {
  #sent = "";
  #current = "";
  /** The current attempt says something other than what was sent. */
  #strayed = false;

  get isBegun(): boolean {
    return this.#sent !== "";
  }

  /** What to send for one more piece. After a reset, nothing until the text has caught up with what was sent. */
  add(piece: string): string {
    const offset = this.#current.length;
    this.#current += piece;
    if (offset < this.#sent.length) {
      const overlap = this.#sent.slice(offset, offset + piece.length);
      this.#strayed ||= !piece.startsWith(overlap);
    }
    if (this.#strayed) return "";
    const fresh = piece.slice(this.#sent.length - offset);
    this.#sent += fresh;
    return fresh;
  }

  reset(): void {
    this.#current = "";
    this.#strayed = false;
  }

  /** What is left to send of the step's whole text: all of it again, if what was sent does not begin it. */
  finish(whole: string): string {
    const sent = this.#sent.trimStart();
    this.#sent = "";
    this.reset();
    if (whole.trim() === "" || sent.trimEnd() === whole.trim()) return "";
    return whole.trimStart().startsWith(sent) ? whole.trimStart().slice(sent.length) : `\n\n${whole}`;
  }
}
