import { type Loopback, serveOnLoopback } from "./loopback.test-kit.ts";

export interface OpenMeteo extends Loopback {
  /** For `getWeather`. */
  readonly options: { readonly baseURL: string; readonly geocodingURL: string };
  /** For a child process. */
  readonly env: { readonly OPEN_METEO_URL: string; readonly OPEN_METEO_GEOCODING_URL: string };
}

type Names = readonly [english: string, chinese?: string];
type Weather = Readonly<Record<string, number>>;

function weather(code: number, min: number, max: number, rain: number, chance: number): Weather {
  return {
    weather_code: code,
    temperature_2m: max - 2,
    apparent_temperature: max - 1,
    relative_humidity_2m: 40 + chance / 2,
    wind_speed_10m: 9,
    temperature_2m_min: min,
    temperature_2m_max: max,
    precipitation_sum: rain,
    precipitation_probability_max: chance,
  };
}

const FINE = weather(0, 15, 26, 0, 4);
const WET = weather(63, 19, 23, 14.2, 90);
const CHINA: Names = ["China", "中国"];
const USA: Names = ["United States", "美国"];

/** Made-up weather: fine in Beijing (15 to 26 °C), wet in Shanghai (19 to 23 °C). */
const PLACES = (
  [
    [["Beijing", "北京"], ["Chongqing", "重庆市"], CHINA, 30.7, 108.7, undefined, WET],
    [["Beijing", "北京市"], ["Beijing", "北京市"], CHINA, 39.9, 116.4, 19_000_000, FINE],
    [["Shanghai", "上海"], ["Shanghai", "上海市"], CHINA, 31.2, 121.5, 22_000_000, WET],
    [["Paris", "巴黎"], ["Île-de-France"], ["France", "法国"], 48.9, 2.3, 2_100_000, FINE],
    [["Paris"], ["Texas"], USA, 33.7, -95.6, 25_000, WET],
    [["Springfield"], ["Missouri"], USA, 37.2, -93.3, 170_000, FINE],
    [["Springfield"], ["Illinois"], USA, 39.8, -89.6, 114_000, WET],
    [["London", "倫敦"], ["England", "英格兰"], ["United Kingdom", "英国"], 51.5, -0.1, 8_900_000, WET],
    [["London", "伦敦"], ["Ontario", "安大略"], ["Canada", "加拿大"], 43, -81.2, 420_000, FINE],
  ] as const satisfies readonly (readonly [Names, Names, Names, number, number, number | undefined, Weather])[]
).map(([name, admin1, country, latitude, longitude, population, sky], id) => {
  return { id, name, admin1, country, latitude, longitude, population, sky };
});

function geocode(query: URLSearchParams): object {
  const [name = "", qualifier] = (query.get("name") ?? "").toLowerCase().split(/\s*,\s*/);
  const local = (names: Names): string => (query.get("language") === "zh" && names[1]) || names[0];
  const fits = (text: string): boolean =>
    name.length > 2 ? text.startsWith(name) : name.length === 2 && text === name;
  const results = PLACES.filter((place) => fits(local(place.name).toLowerCase()))
    .filter(
      ({ admin1, country }) => !qualifier || [...admin1, ...country].some((each) => each?.toLowerCase() === qualifier),
    )
    .map(({ sky, name, admin1, country, ...rest }) => ({
      ...rest,
      name: local(name),
      admin1: local(admin1),
      country: local(country),
    }));
  return { ...(results.length > 0 && { results }), generationtime_ms: 0.8 };
}

function forecast(query: URLSearchParams): object {
  const place = PLACES.find(
    ({ latitude, longitude }) => `${latitude},${longitude}` === `${query.get("latitude")},${query.get("longitude")}`,
  );
  if (!place) throw new Error("No data is available for this location");
  if (query.has("daily") && !query.has("timezone")) throw new Error("Timezone is required");
  const time = Array.from({ length: Number(query.get("forecast_days") ?? 7) }, (_, day) =>
    new Date(Date.now() + day * 86_400_000).toISOString().slice(0, 10),
  );
  const variables = (list: string, shape: (value: number) => unknown): object =>
    Object.fromEntries(
      (query.get(list)?.split(",") ?? []).map((name) => {
        const value = place.sky[name];
        if (value === undefined) throw new Error(`Invalid variable ${name}`);
        return [name, shape(value)];
      }),
    );
  return {
    latitude: place.latitude,
    longitude: place.longitude,
    current: { time: `${time[0]}T12:00`, interval: 900, ...variables("current", (value) => value) },
    daily: { time, ...variables("daily", (value) => time.map(() => value)) },
  };
}

/** Both Open-Meteo APIs on one loopback port, behaving as their documentation says. */
export async function startOpenMeteo(): Promise<OpenMeteo> {
  const server = await serveOnLoopback((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://localhost");
    const answer = { "/v1/search": geocode, "/v1/forecast": forecast }[pathname];
    response.setHeader("content-type", "application/json; charset=utf-8");
    try {
      if (!answer) throw new Error("Not Found");
      response.end(JSON.stringify(answer(searchParams)));
    } catch (error) {
      response.writeHead(answer ? 400 : 404).end(JSON.stringify({ error: true, reason: (error as Error).message }));
    }
  });
  const { url } = server;
  return {
    ...server,
    options: { baseURL: url, geocodingURL: url },
    env: { OPEN_METEO_URL: url, OPEN_METEO_GEOCODING_URL: url },
  };
}
