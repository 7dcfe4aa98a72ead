export const EXIT = { completed: 0, failed: 1, usage: 2, waiting: 3, stopped: 4, cancelled: 130 } as const;

const WORST_FIRST = [EXIT.cancelled, EXIT.failed, EXIT.usage, EXIT.stopped, EXIT.waiting];

/** The one status of a command that drove many runs. */
export function worstOf(statuses: readonly number[]): number {
  return WORST_FIRST.find((status) => statuses.includes(status)) ?? EXIT.completed;
}
