export const EXIT = { completed: 0, failed: 1, usage: 2, waiting: 3, stopped: 4, cancelled: 130 } as const;
