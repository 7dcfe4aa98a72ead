// A front desk that hands refunds to billing. It needs a capable model and its key. Serve it, and ask for a refund:
//   glassloop serve --agent examples/support-desk/agent.ts --model deepseek/deepseek-flash
//   curl 127.0.0.1:8420/chat --json '{"input": "My teapot came broken."}' -H 'Prefer: respond-async'
// While it works or waits, add to that from another terminal. Then approve the refund at http://127.0.0.1:8420/.
//   npm run script -- examples/support-desk/say.ts RUN_ID "Store credit, please."
import { Agent, ToolError, tool } from "glassloop";
import { z } from "zod";
import { Shop } from "./shop.ts";

const listOrders = tool({
  name: "list_orders",
  description: "The customer's orders",
  input: z.object({}),
  effect: "read",
  run: (_input, { locals }) => (locals.shop as Shop).orders(),
});

const refund = tool({
  name: "refund",
  description: "Refund one order in full, to the card unless the customer wants store credit",
  input: z.object({ order: z.string(), to: z.enum(["card", "credit"]) }),
  effect: "write",
  preview: ({ order, to }) => `Refund ${order} to ${to}`,
  run({ order, to }, { locals }) {
    if (!(locals.shop as Shop).refund(order, to)) throw new ToolError(`The customer has no order ${order} to refund.`);
    return "Refunded.";
  },
});

const billing = new Agent({
  name: "billing",
  instructions: "You are a shop's billing desk. Find the order that the customer means, and refund it.",
  tools: [listOrders, refund],
});

export default new Agent({
  name: "front-desk",
  instructions: "You are a shop's front desk. Answer questions about orders, and pass refunds to billing.",
  tools: [listOrders, billing.asHandoff({ description: "Pass the customer to billing, for a refund" })],
  // Made whenever a run is driven, so the refund has it after an approval that took days. It is never stored.
  locals: ({ userId = "default" }) => ({ shop: new Shop(userId) }),
});
