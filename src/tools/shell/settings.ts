import type { Sandbox } from "./sandbox/types.ts";

export const LONGEST_SECONDS = 3600;

export interface Settings {
  readonly sandbox?: Sandbox;
  readonly network: boolean;
  readonly read: readonly string[];
  readonly allow: readonly string[];
  readonly protect: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}
