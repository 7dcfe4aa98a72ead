import { z } from "zod";
import { getJson, type Service } from "./http.ts";

const placeShape = z.object({
  id: z.number(),
  name: z.string(),
  latitude: z.number(),
  longitude: z.number(),
  population: z.number().optional(),
  admin1: z.string().optional(),
  country: z.string().optional(),
});
const replyShape = z.object({ results: z.array(placeShape).default([]) });

export type Place = z.infer<typeof placeShape>;

/** A place this many times as populous as any namesake is the one that people mean. */
const DOMINANCE = 10;

export function labelOf({ name, admin1, country }: Place): string {
  return [...new Set([name, admin1, country])].filter(Boolean).join(", ");
}

function plain(name: string): string {
  return name
    .normalize("NFKD")
    .replace(/\p{M}|市$/gu, "")
    .toLowerCase();
}

/** The one place that is meant, or the candidates (likeliest first) when that is not clear, or none. */
export async function findPlaces(geocoder: Service, asked: string, signal: AbortSignal): Promise<Place[]> {
  // The service takes one qualifier, so of "name, region, country" the region is kept.
  const [name = "", qualifier] = asked.split(/[,，、]/).map((part) => part.trim());
  const chinese = /\p{Script=Han}/u.test(name);
  // Two characters must match exactly, and a city may be listed as 北京市 while villages are listed as 北京.
  const spellings = chinese ? [name, name.endsWith("市") ? name.slice(0, -1) : `${name}市`] : [name];
  const replies = await Promise.all(
    spellings.map((spelling) => {
      const query = { name: qualifier ? `${spelling}, ${qualifier}` : spelling, language: chinese ? "zh" : "en" };
      return getJson(geocoder, { ...query, count: 10 }, replyShape, signal);
    }),
  );
  const found = [...new Map(replies.flatMap(({ results }) => results).map((place) => [place.id, place])).values()];
  // Longer names come too, since the service matches by prefix: "York" finds Yorkton.
  const namesakes = found.filter(
    (place) => !plain(place.name).startsWith(plain(name)) || plain(place.name) === plain(name),
  );
  const exact = found.some((place) => plain(place.name) === plain(name));
  const size = (place: Place): number => place.population ?? 0;
  const largest = found.toSorted((a, b) => size(b) - size(a));
  // The service's own first choice stays in the running: "New York" is listed as "New York City".
  const ranked = largest.filter((place) => !exact || namesakes.includes(place) || place === found[0]);
  const [first] = ranked;
  if (!first) return [];
  const rivals = ranked.filter((place) => labelOf(place) !== labelOf(first) && size(place) * DOMINANCE >= size(first));
  return [first, ...rivals].slice(0, 6);
}
