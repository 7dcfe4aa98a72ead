import type { Contestant, Track } from "./contestant.ts";
import { enter as enterGlassloop } from "./glassloop.ts";

/** The tool is a write, so every step waits for the disk. */
export function enter(track: Track): Contestant {
  return enterGlassloop(track, "write");
}
