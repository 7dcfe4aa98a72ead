/** Whether these are taken depends on how the same request asks the model to think. */
const TIED_TO_THINKING = ["temperature", "top_p", "tool_choice"];

/** The fields that a model has refused. `mode` names a request's way of thinking, which may change from step to step. */
export class RefusedFields {
  readonly #refused = new Set<string>();

  add(field: string, mode: unknown): void {
    this.#refused.add(keyOf(field, mode));
  }

  has(field: string, mode: unknown): boolean {
    return this.#refused.has(keyOf(field, mode));
  }
}

function keyOf(field: string, mode: unknown): string {
  return TIED_TO_THINKING.includes(field) ? `${field} ${mode}` : field;
}
