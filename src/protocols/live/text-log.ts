const PIECES_PER_BLOCK = 512;

/** Text that grows in tiny pieces. With `+=`, each piece would stay an object for the collector to trace. */
export class TextLog {
  private blocks = "";
  private pieces: string[] = [];

  add(piece: string): void {
    if (this.pieces.push(piece) < PIECES_PER_BLOCK) return;
    this.blocks = this.text();
    this.pieces = [];
  }

  text(): string {
    return this.blocks + this.pieces.join("");
  }
}
