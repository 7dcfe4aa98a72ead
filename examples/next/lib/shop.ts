// Stands in for your database. Refunds are kept in a file, so that they outlast a restart.
import { appendFile, readFile } from "node:fs/promises";

export interface Order {
  readonly id: string;
  readonly item: string;
  readonly price: number;
  /** For the shop's eyes only. */
  readonly margin: number;
  readonly refunded: boolean;
}

/** It reaches one customer's orders and nobody else's. */
export interface Connection {
  orders(): Promise<Order[]>;
  refund(id: string): Promise<void>;
}

const REFUNDS = "refunds.log";
const ORDERS = [
  { customer: "ann", id: "A-1", item: "Teapot", price: 32, margin: 0.4173 },
  { customer: "ann", id: "A-2", item: "Oolong", price: 14, margin: 0.5531 },
  { customer: "bob", id: "B-1", item: "Kettle", price: 58, margin: 0.2862 },
];

export function connect(userId: string): Connection {
  const orders = async (): Promise<Order[]> => {
    const refunded = (await readFile(REFUNDS, "utf8").catch(() => "")).split("\n");
    const own = ORDERS.filter(({ customer }) => customer === userId);
    return own.map(({ id, item, price, margin }) => ({ id, item, price, margin, refunded: refunded.includes(id) }));
  };
  return {
    orders,
    async refund(id) {
      if (!(await orders()).some((order) => order.id === id && !order.refunded)) {
        throw new Error(`This customer has no order ${id} to refund.`);
      }
      await appendFile(REFUNDS, `${id}\n`);
    },
  };
}
