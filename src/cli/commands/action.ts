import { EXIT } from "../exit.ts";

// biome-ignore lint/suspicious/noConfusingVoidType: work that fails only by throwing returns no status
type Work<Arguments extends unknown[]> = (...args: Arguments) => Promise<number | void>;

/**
 * A command's handler. Reads `.env`, does the work, reports any error briefly, and ends the process with the
 * status that the work resolves with. So a server's work resolves only once it has stopped.
 */
export function action<Arguments extends unknown[]>(work: Work<Arguments>): (...args: Arguments) => Promise<void> {
  return async (...args) => {
    const { runToExit } = await import("../process.ts");
    await runToExit(async () => (await work(...args)) ?? EXIT.completed);
  };
}
