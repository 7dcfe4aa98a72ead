// City search → flight search → booking. It needs a capable model and its key. Start the airline, then run the agent:
//   npm run script -- examples/flights/service.ts
//   glassloop run --agent examples/flights/agent.ts --model deepseek/deepseek-flash "帮我订从上海去朝阳最便宜的机票"
import { Agent, askUser, ToolError, tool, toolResult } from "glassloop";
import { z } from "zod";

async function airline<Body>(path: string, init: RequestInit): Promise<Body> {
  const response = await fetch(new URL(path, process.env.AIRLINE_URL ?? "http://127.0.0.1:4680"), init);
  if (!response.ok) throw new ToolError(await response.text(), { retryable: response.status >= 500 });
  return (await response.json()) as Body;
}

const searchCity = tool({
  name: "search_city",
  description: "Find a city's code by its Chinese name",
  input: z.object({ name: z.string() }),
  effect: "read",
  run: async ({ name }, { signal }) => {
    const cities = await airline<unknown[]>(`/cities?${new URLSearchParams({ name })}`, { signal });
    return cities.length > 1 ? toolResult(cities, { hint: "Several places match. Ask the user which." }) : cities;
  },
});

const searchFlights = tool({
  name: "search_flights",
  description: "List the flights between two city codes",
  input: z.object({ from: z.string(), to: z.string() }),
  effect: "read",
  requires: ["search_city"],
  retry: { times: 2 },
  run: (route, { signal }) => airline(`/flights?${new URLSearchParams(route)}`, { signal }),
});

// The model sees the ID number only as a placeholder.
const getTraveller = tool({
  name: "get_traveller",
  description: "The traveller's name and ID number",
  input: z.object({}),
  effect: "read",
  run: (_input, { signal }) => airline("/traveller", { signal }),
});

const bookFlight = tool({
  name: "book_flight",
  description: "Book one flight. Pass the ID number exactly as get_traveller gave it.",
  input: z.object({ flight: z.string(), idNumber: z.string() }),
  effect: "write",
  requires: ["search_flights", "get_traveller"],
  idempotent: true,
  restoreRedacted: true,
  approver: "user",
  preview: ({ flight, idNumber }) => `预订 ${flight}，证件号 ${idNumber}`,
  run: (booking, { signal, idempotencyKey }) =>
    airline("/bookings", {
      method: "POST",
      body: JSON.stringify(booking),
      headers: { "idempotency-key": idempotencyKey },
      signal,
    }),
});

export default new Agent({ name: "flights", tools: [searchCity, searchFlights, getTraveller, bookFlight, askUser()] });
