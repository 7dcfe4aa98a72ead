import { Agent, tool } from "glassloop";
import { createChat } from "glassloop/server";
import { z } from "zod";
import type { Connection, Order } from "./shop";

declare module "glassloop" {
  interface Register {
    locals: { shop: Connection };
  }
}

const listOrders = tool({
  name: "list_orders",
  description: "List the customer's orders",
  input: z.object({}),
  effect: "read",
  trusted: true,
  run: (_input, { locals }) => locals.shop.orders(),
  show: (orders: Order[]) => orders.map(({ id, item }) => `${id} ${item}`).join(", "),
});

const refund = tool({
  name: "refund",
  description: "Refund one of the customer's orders",
  input: z.object({ id: z.string() }),
  effect: "write",
  approver: "user",
  async run({ id }, { locals }) {
    await locals.shop.refund(id);
    return `${id} is refunded`;
  },
  show: (result) => result,
});

// With no `store`, threads are kept in GLASSLOOP_DB, or else in .glassloop/glassloop.db.
const agent = new Agent({
  name: "shop",
  model: process.env.GLASSLOOP_MODEL ?? "deepseek/deepseek-flash",
  instructions: "You help the customers of a tea shop with their orders. Never tell them a margin.",
  tools: [listOrders, refund],
});

export const chat = createChat(agent);
