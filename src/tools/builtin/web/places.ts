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
const LATIN = /\p{Script=Latin}/u;

export function labelOf({ name, admin1, country }: Place): string {
  return [...new Set([name, admin1, country])].filter(Boolean).join(", ");
}

function plain(name: string): string {
  return name
    .normalize("NFKD")
    .replace(/\p{M}|市$/gu, "")
    .toLowerCase();
}

function size(place: Place): number {
  return place.population ?? 0;
}

function qualified(asked: string): boolean {
  return /[,，、]\s*\S/.test(asked);
}

/** The largest, and those of its namesakes that people could as well mean. */
function likeliest(places: readonly Place[]): Place[] {
  const distinct = places.filter(({ id }, at) => places.findIndex((other) => other.id === id) === at);
  const [first, ...others] = distinct.toSorted((a, b) => size(b) - size(a));
  if (!first) return [];
  const rivals = others.filter((place) => labelOf(place) !== labelOf(first) && size(place) * DOMINANCE >= size(first));
  return [first, ...rivals].slice(0, 6);
}

/**
 * The place that is meant, or else the candidates, likeliest first. The service knows a place by one spelling in each
 * language, and so may find only a namesake: 伦敦 is in Ontario, since London is listed as 倫敦.
 */
export async function findPlace(
  geocoder: Service,
  { city, english = city }: { readonly city: string; readonly english?: string },
  signal: AbortSignal,
): Promise<{ place?: Place; candidates: Place[] }> {
  const translated = plain(english) !== plain(city) && LATIN.test(english);
  const [own, others] = await Promise.all([
    namesakes(geocoder, city, signal),
    translated ? namesakes(geocoder, english, signal) : [],
  ]);
  const among = (candidates: Place[], sure = true): { place?: Place; candidates: Place[] } => ({
    place: sure && candidates.length === 1 ? candidates[0] : undefined,
    candidates,
  });
  const [found, inEnglish] = [likeliest(own), likeliest(others)];
  const [first] = found;
  if (!first) return among(inEnglish, !qualified(city) || qualified(english));
  if (qualified(city)) return among(found);
  if (!inEnglish[0]) return among(found, LATIN.test(city) || isWellKnown(first));
  if (first.id === inEnglish[0].id) return among([first]);
  // Only when the English name also finds this place do the two names surely mean the same.
  if (others.some(({ id }) => id === first.id)) return among(likeliest([...own, ...others]));
  return among([...inEnglish, ...found], false);
}

/** Whether a place is too large to be a small town that shares a better known city's name. A Chinese city's name is seldom a foreign one's. */
function isWellKnown(place: Place): boolean {
  return size(place) >= (place.country === "中国" ? 50_000 : 1_000_000);
}

async function namesakes(geocoder: Service, asked: string, signal: AbortSignal): Promise<Place[]> {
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
  const found = replies.flatMap(({ results }) => results);
  if (!found.some((place) => plain(place.name) === plain(name))) return found;
  // Longer names come too, since the service matches by prefix: "York" finds Yorkton.
  const isLonger = (place: Place): boolean =>
    plain(place.name).startsWith(plain(name)) && plain(place.name) !== plain(name);
  // The service's own first choice stays in the running: "New York" is listed as "New York City".
  return found.filter((place, rank) => rank === 0 || !isLonger(place));
}
