export interface Track {
  readonly baseURL: string;
  readonly model: string;
  /** More than the lap needs. */
  readonly maxSteps: number;
  /** The one tool. */
  readonly lookup: (input: { key: string }) => Promise<string>;
  /** A folder of the lap's own, on disk. */
  readonly folder: string;
}

export interface Contestant {
  /** Streams one run to its end, and gives the answer. */
  run(): Promise<string>;
  /** After the clock has stopped: throws unless every run and call so far was recorded. */
  verify?(runs: number, calls: number): Promise<void>;
}
