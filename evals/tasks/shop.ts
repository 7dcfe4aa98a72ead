import { type JsonObject, type Tool, ToolError, tool } from "glassloop";
import { z } from "zod";

type Records = Readonly<Record<string, JsonObject>>;

const ORDERS: Records = {
  "A-1041": { status: "shipped", product: "desk lamp", quantity: 3, customer: "C-17" },
  "A-1077": { status: "packing", product: "wool blanket", quantity: 2, customer: "C-52" },
  "A-1102": { status: "delivered", product: "kettle", quantity: 6, customer: "C-88" },
  "A-1150": { status: "delayed", product: "garden hose", quantity: 4, customer: "C-31" },
};
const CUSTOMERS: Records = {
  "C-17": { city: "Ghent", email: "ghent.office@example.com", points: 740 },
  "C-31": { city: "Osaka", email: "buying@example.org", points: 95 },
  "C-52": { city: "Quito", email: "front.desk@example.net", points: 1260 },
  "C-88": { city: "Perth", email: "stores@example.com", points: 385 },
};
const PRODUCTS: Records = {
  "desk lamp": { price: 34.5, stock: 58, aisle: "K4" },
  "wool blanket": { price: 79, stock: 12, aisle: "M1" },
  kettle: { price: 26, stock: 140, aisle: "F9" },
  "garden hose": { price: 18.75, stock: 33, aisle: "T2" },
  雨伞: { price: 45, stock: 210, aisle: "R6" },
  茶壶: { price: 128, stock: 17, aisle: "F3" },
};
const PER_DOLLAR = { USD: 1, EUR: 0.8, GBP: 0.75, JPY: 150, CNY: 7 } as const;
const currency = z.enum(["USD", "EUR", "GBP", "JPY", "CNY"]);

function find(records: Records, key: string, noun: string): JsonObject {
  const keys = Object.keys(records);
  const found = records[keys.find((each) => each.toLowerCase() === key.trim().toLowerCase()) ?? ""];
  if (found) return found;
  const near = keys.find((each) => key.toLowerCase().includes(each) || each.includes(key.toLowerCase()));
  throw new ToolError(`There is no ${noun} "${key}".${near ? ` Did you mean "${near}"?` : ""}`);
}

/** Tools that glassloop knows nothing of, as a user would write them. */
export function shopTools(): Tool[] {
  const common = { effect: "read", trusted: true } as const;
  return [
    tool({
      ...common,
      name: "find_order",
      description: "An order's status, product, quantity and customer id",
      input: z.object({ order_id: z.string() }),
      run: ({ order_id }) => find(ORDERS, order_id, "order"),
    }),
    tool({
      ...common,
      name: "find_customer",
      description: "A customer's city, email and loyalty points",
      input: z.object({ customer_id: z.string() }),
      run: ({ customer_id }) => find(CUSTOMERS, customer_id, "customer"),
    }),
    tool({
      ...common,
      name: "find_product",
      description: "A product's price, stock and aisle",
      input: z.object({ name: z.string() }),
      run: ({ name }) => find(PRODUCTS, name, "product"),
    }),
    tool({
      ...common,
      name: "convert_currency",
      description: "Convert an amount of money from one currency to another",
      input: z.object({ amount: z.number(), from: currency, to: currency }),
      run: ({ amount, from, to }) => `${Number(((amount / PER_DOLLAR[from]) * PER_DOLLAR[to]).toFixed(2))} ${to}`,
    }),
  ];
}
