// A toy airline on loopback, with made-up flights and one made-up traveller. Start it before the agent.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const CITIES = [
  { code: "SHA", name: "上海", region: "上海市" },
  { code: "BJS", name: "北京", region: "北京市" },
  { code: "CHG", name: "朝阳", region: "辽宁省" },
  { code: "BJS", name: "朝阳", region: "北京市朝阳区" },
];
const FLIGHTS = [
  { flight: "GL101", from: "SHA", to: "BJS", departs: "08:10", yuan: 880 },
  { flight: "GL205", from: "SHA", to: "CHG", departs: "09:40", yuan: 1020 },
  { flight: "GL207", from: "SHA", to: "CHG", departs: "18:25", yuan: 760 },
];
// The specimen number of the national standard, which belongs to nobody.
const TRAVELLER = { name: "示例旅客", idNumber: "11010519491231002X" };

export interface Booking {
  readonly reference: string;
  readonly flight: string;
  readonly idNumber: string;
}

export async function startAirline(port: number): Promise<{ server: Server; bookings: Map<string, Booking> }> {
  const bookings = new Map<string, Booking>();

  function book(key: string, { flight, idNumber }: Booking): [number, unknown] {
    if (!FLIGHTS.some((each) => each.flight === flight)) return [404, { error: `There is no flight ${flight}.` }];
    if (idNumber !== TRAVELLER.idNumber) return [400, { error: "That is not the traveller's ID number." }];
    // The same key gives the same booking, which is what makes the tool idempotent.
    if (!bookings.has(key)) bookings.set(key, { reference: `B${bookings.size + 1001}`, flight, idNumber });
    return [200, bookings.get(key)];
  }

  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? "/", "http://airline");
    const routes: Record<string, () => Promise<[number, unknown]>> = {
      "GET /cities": async () => [200, CITIES.filter(({ name }) => name === query.get("name"))],
      "GET /flights": async () => [
        200,
        FLIGHTS.filter(({ from, to }) => from === query.get("from") && to === query.get("to")),
      ],
      "GET /traveller": async () => [200, TRAVELLER],
      "POST /bookings": async () => book(String(request.headers["idempotency-key"]), (await json(request)) as Booking),
    };
    const answer = routes[`${request.method} ${pathname}`]?.().catch(() => undefined);
    const [status, body] = (await answer) ?? [400, { error: "Bad request." }];
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { server, bookings };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await startAirline(4680);
  console.log("The airline is at http://127.0.0.1:4680");
}
