import type { Example } from "glassloop";
import { type Call, workedRun as run } from "../../src/runtime/guidance/examples/worked-run.ts";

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
