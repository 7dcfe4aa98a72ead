import type { Example, Json, JsonObject } from "glassloop";

type Call = readonly [tool: string, input: JsonObject, result: Json];

const run = (task: string, answer: string, ...calls: Call[]): Example => ({
  task,
  calls: calls.map(([tool, input, result]) => ({ tool, input, result })),
  answer,
});
const order = (order_id: string, status: string, product: string, quantity: number, customer: string): Call => [
  "find_order",
  { order_id },
  { status, product, quantity, customer },
];
const customer = (customer_id: string, city: string, points: number): Call => [
  "find_customer",
  { customer_id },
  { city, email: `${city.toLowerCase()}@example.com`, points },
];
const product = (name: string, price: number, stock: number, aisle: string): Call => [
  "find_product",
  { name },
  { price, stock, aisle },
];
const convert = (amount: number, from: string, to: string, result: number): Call => [
  "convert_currency",
  { amount, from, to },
  `${result} ${to}`,
];

/** What the shop's owner would write: two runs for each tool, and a few that join them. */
// biome-ignore format: one example a line
export const SHOP_EXAMPLES: readonly Example[] = [
  run("Has order A-2210 been sent yet?", "The status is returned.", order("A-2210", "returned", "doormat", 1, "C-64")),
  run("What was ordered in A-2984?", "The product is step ladder.", order("A-2984", "paid", "step ladder", 5, "C-73")),
  run("Look up the points of customer C-64.", "The points are 510.", customer("C-64", "Leeds", 510)),
  run("Where is customer C-73 based?", "The city is Bergen.", customer("C-73", "Bergen", 28)),
  run("What do we charge for a doormat?", "The price is 11.5.", product("doormat", 11.5, 74, "B8")),
  run("Do we have the step ladder in stock?", "The stock is 21.", product("step ladder", 62, 21, "W5")),
  run("Exchange 40 EUR for GBP.", "It is 37.5 GBP.", convert(40, "EUR", "GBP", 37.5)),
  run("How much is 700 CNY worth in USD?", "It is 100 USD.", convert(700, "CNY", "USD", 100)),
  run("查一下订单 A-2210 的状态。", "状态是 returned。", order("A-2210", "returned", "doormat", 1, "C-64")),
  run("毛巾还有多少库存？", "库存是 96。", product("毛巾", 15, 96, "D2")),
  run("Where does the buyer of order A-2984 live?", "The city is Bergen.", order("A-2984", "paid", "step ladder", 5, "C-73"), customer("C-73", "Bergen", 28)),
  run("Is the item in order A-2210 in stock?", "The stock is 74.", order("A-2210", "returned", "doormat", 1, "C-64"), product("doormat", 11.5, 74, "B8")),
  run("What would I pay for 4 of the step ladder?", "The answer is 248.", product("step ladder", 62, 21, "W5"), ["calculator", { expression: "62 * 4" }, "248"]),
  run("Give me the doormat's USD price in CNY.", "It is 80.5 CNY.", product("doormat", 11.5, 74, "B8"), convert(11.5, "USD", "CNY", 80.5)),
  run("Which costs more, the doormat or the step ladder?", "The step ladder.", product("doormat", 11.5, 74, "B8"), product("step ladder", 62, 21, "W5")),
];

const read = (path: string, text: string): Call => ["read_file", { path }, text];
const total = (path: string, column: string, sum: number): Call => [
  "analyze_table",
  { path },
  `${column}: sum ${sum}, mean ${sum / 4}, min ${sum / 10}, max ${sum / 2}, count 4`,
];
const sky = (city: string, conditions: string, celsius: number): Call => [
  "get_weather",
  { city },
  `local_time: 2025-04-09T14:00, conditions: ${conditions}, celsius: ${celsius}, feels_like_celsius: ${celsius - 2}`,
];
const calculate = (expression: string, result: number): Call => ["calculator", { expression }, String(result)];

// biome-ignore format: one example a line
export const LONGER_EXAMPLES: readonly Example[] = [
  run("Read the hourly wage in job/offer.txt and multiply it by 40.", "The answer is 760.", read("job/offer.txt", "Hourly wage: 19"), calculate("19 * 40", 760)),
  run("How much are 6 tickets at the fare in bus.md?", "The answer is 27.", read("bus.md", "The fare is 4.5 euros."), calculate("4.5 * 6", 27)),
  run("Add 25 to the limit set in conf/pool.ini.", "The answer is 105.", read("conf/pool.ini", "limit = 80"), calculate("80 + 25", 105)),
  run("Split the total of dinner.csv between 8 people.", "The answer is 45.", total("dinner.csv", "price", 360), calculate("360 / 8", 45)),
  run("Work out 15% of the sum of the fees in fees.tsv.", "The answer is 93.", total("fees.tsv", "fee", 620), calculate("15% * 620", 93)),
  run("Take the total weight in van.csv away from 900.", "The answer is 160.", total("van.csv", "weight", 740), calculate("900 - 740", 160)),
  run("Add the totals of north.csv and south.csv.", "The answer is 1380.", total("north.csv", "units", 820), total("south.csv", "units", 560), calculate("820 + 560", 1380)),
  run("What is the difference between the sums of in.csv and out.csv?", "The answer is 260.", total("in.csv", "amount", 940), total("out.csv", "amount", 680), calculate("940 - 680", 260)),
  run("Is the sum larger in east.csv or in west.csv?", "It is west.csv.", total("east.csv", "visits", 300), total("west.csv", "visits", 480)),
  run("Does a.toml or b.toml have the longer timeout?", "It is a.toml.", read("a.toml", "timeout = 90"), read("b.toml", "timeout = 20")),
  run("Where is it hotter today, Cairo or Dublin?", "It is Cairo.", sky("Cairo", "clear", 33), sky("Dublin", "overcast", 12)),
  run("How is the weather in the town named in invite.txt?", "It is fog and 14 celsius.", read("invite.txt", "Town: Bruges"), sky("Bruges", "fog", 14)),
  run("Follow the link in docs/start.md to the page on backups. When do backups run?", "Backups run at 02:15.", read("docs/start.md", "Backups are described in docs/ops.md."), read("docs/ops.md", "Backups run at 02:15.")),
  run("把 报价.txt 里的单价乘以 12。", "The answer is 216.", read("报价.txt", "单价：18"), calculate("18 * 12", 216)),
];
