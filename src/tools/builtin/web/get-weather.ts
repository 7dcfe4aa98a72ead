import { z } from "zod";
import { type Tool, ToolError } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import { endpoint, getJson } from "./http.ts";
import { findPlace, labelOf } from "./places.ts";

export interface WeatherOptions {
  /** The default is `OPEN_METEO_URL`, or else https://api.open-meteo.com. */
  readonly baseURL?: string;
  /** The default is `OPEN_METEO_GEOCODING_URL`, or else https://geocoding-api.open-meteo.com. */
  readonly geocodingURL?: string;
}

const reading = z.number().nullish();
const series = z.array(z.number().nullable()).default([]);
const currentShape = z.object({
  temperature_2m: reading,
  apparent_temperature: reading,
  relative_humidity_2m: reading,
  weather_code: reading,
  wind_speed_10m: reading,
});
const dailyShape = z.object({
  weather_code: series,
  temperature_2m_min: series,
  temperature_2m_max: series,
  precipitation_sum: series,
  precipitation_probability_max: series,
});
const forecastShape = z.object({
  current: currentShape.extend({ time: z.string() }),
  daily: dailyShape.extend({ time: z.array(z.string()) }),
});

const WMO_CODES: Readonly<Record<number, string>> = {
  0: "clear",
  1: "mainly clear",
  2: "partly cloudy",
  3: "overcast",
  45: "fog",
  48: "rime fog",
  51: "light drizzle",
  53: "moderate drizzle",
  55: "dense drizzle",
  56: "light freezing drizzle",
  57: "dense freezing drizzle",
  61: "slight rain",
  63: "moderate rain",
  65: "heavy rain",
  66: "light freezing rain",
  67: "heavy freezing rain",
  71: "slight snow",
  73: "moderate snow",
  75: "heavy snow",
  77: "snow grains",
  80: "slight rain showers",
  81: "moderate rain showers",
  82: "violent rain showers",
  85: "slight snow showers",
  86: "heavy snow showers",
  95: "thunderstorm",
  96: "thunderstorm with slight hail",
  99: "thunderstorm with heavy hail",
};

function conditions(code: number | null | undefined): string | null {
  return typeof code === "number" ? (WMO_CODES[code] ?? `WMO code ${code}`) : null;
}

/** Current weather and the daily forecast for a named place, from Open-Meteo. */
export function getWeather(options: WeatherOptions = {}): Tool {
  const { OPEN_METEO_URL, OPEN_METEO_GEOCODING_URL } = process.env;
  const baseURL = options.baseURL ?? (OPEN_METEO_URL || "https://api.open-meteo.com");
  const geocodingURL = options.geocodingURL ?? (OPEN_METEO_GEOCODING_URL || "https://geocoding-api.open-meteo.com");
  const forecaster = { name: "Open-Meteo", url: endpoint("OPEN_METEO_URL (baseURL)", baseURL, "/v1/forecast") };
  const geocoder = {
    name: "Open-Meteo",
    url: endpoint("OPEN_METEO_GEOCODING_URL (geocodingURL)", geocodingURL, "/v1/search"),
  };
  return tool({
    name: "get_weather",
    description: "Get a city's weather forecast.",
    input: leanInput(
      z.object({
        city: z.string().trim().min(1).max(100),
        english_name: z.string().trim().max(100).optional(),
        days: z.coerce.number().int().min(1).max(16).optional(),
      }),
      { city: TEXT, english_name: TEXT },
    ),
    effect: "read",
    retry: { times: 2 },
    run: async ({ city, english_name, days }, { signal }) => {
      const { place, candidates } = await findPlace(geocoder, { city, english: english_name }, signal);
      if (candidates.length === 0) {
        throw new ToolError(`No place called "${city}" was found.`, {
          hint: 'Give its "english_name" too, or try the city\'s name alone, or a larger city nearby.',
        });
      }
      if (!place) {
        const hint =
          'Call again with the one that is meant as "city". If none is, give its "english_name" and country.';
        return toolResult({ candidates: [...new Set(candidates.map(labelOf))] }, { hint });
      }
      const query = {
        latitude: place.latitude,
        longitude: place.longitude,
        current: Object.keys(currentShape.shape).join(),
        daily: Object.keys(dailyShape.shape).join(),
        timezone: "auto",
        forecast_days: days ?? 3,
      };
      const { current, daily } = await getJson(forecaster, query, forecastShape, signal);
      const weather = {
        place: labelOf(place),
        now: {
          local_time: current.time,
          conditions: conditions(current.weather_code),
          celsius: current.temperature_2m,
          feels_like_celsius: current.apparent_temperature,
          humidity_percent: current.relative_humidity_2m,
          wind_kmh: current.wind_speed_10m,
        },
        forecast: daily.time.map((date, day) => ({
          date,
          day: ["today", "tomorrow"][day],
          conditions: conditions(daily.weather_code[day]),
          min_celsius: daily.temperature_2m_min[day],
          max_celsius: daily.temperature_2m_max[day],
          precipitation_mm: daily.precipitation_sum[day],
          precipitation_chance_percent: daily.precipitation_probability_max[day],
        })),
        source: "Weather data by Open-Meteo.com (https://open-meteo.com/)",
      };
      return toolResult(weather, { hint: days ? undefined : 'For later dates, pass "days", up to 16.' });
    },
  });
}
