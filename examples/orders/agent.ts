// An order that calls tools, waits for approval, sleeps and takes a webhook. Kill the server at any point and start it
// again: the order goes on where it was, and the card is not charged twice.
//
//   glassloop serve --agent examples/orders/agent.ts
//   curl 127.0.0.1:8420/chat -H 'prefer: respond-async' --json '{"input": "Order 2 teapots."}'
//   # Approve the charge on the page, at http://127.0.0.1:8420. Ten seconds later the parcel is shipped. Then, as the courier:
//   curl 127.0.0.1:8420/runs/$RUN/input/delivery --json '{"signedBy": "Wang"}'
import { randomUUID } from "node:crypto";
import { Agent, ToolError, tool } from "glassloop";
import { z } from "zod";

const PRICES = { teapot: 30, cup: 6 };
/** The customer may still cancel for this long. A day would do as well: no process is held meanwhile. */
const COOLING_OFF_MS = 10_000;
const DELIVERY_MS = 14 * 24 * 3600_000;

/** Stands for your payment, warehouse and mail services. `key` is the same whenever a call is made again. */
export type Services = (action: string, details: object, key: string) => void;

export function orderAgent(services: Services): Agent {
  const basket = z.object({ product: z.enum(["teapot", "cup"]), quantity: z.number().int().min(1) });

  const quote = tool({
    name: "quote",
    description: "The price of a basket",
    input: basket,
    effect: "read",
    run: ({ product, quantity }) => {
      if (quantity > 50) throw new ToolError("Only 50 are in stock.");
      return { amount: PRICES[product] * quantity };
    },
  });

  // A crash in the middle of this leaves its outcome unknown, and a person is asked. It is never just tried again.
  const charge = tool({
    name: "charge",
    description: "Charge the customer's card",
    input: z.object({ order: z.string(), amount: z.number() }),
    effect: "write",
    preview: ({ order, amount }) => `Charge $${amount} for order ${order}`,
    run: (payment, { idempotencyKey }) => services("charge", payment, idempotencyKey),
  });

  // The warehouse drops a repeat by its key, so after a crash this is simply sent again.
  const ship = tool({
    name: "ship",
    description: "Send a parcel",
    input: basket.extend({ order: z.string() }),
    effect: "write",
    approval: "never",
    idempotent: true,
    run: (parcel, { idempotencyKey }) => services("ship", parcel, idempotencyKey),
  });

  const sendReceipt = tool({
    name: "send_receipt",
    description: "Mail the receipt",
    input: z.object({ order: z.string(), signedBy: z.string() }),
    effect: "write",
    approval: "never",
    run: (receipt, { idempotencyKey }) => services("send_receipt", receipt, idempotencyKey),
  });

  // After each wait or crash this code runs again from its start, and what had finished is answered from the journal.
  // So its side effects are in calls, and its random id is in `once`.
  const placeOrder = tool({
    name: "place_order",
    description: "Order a product, pay for it and see it delivered",
    input: basket,
    effect: "read",
    uses: [quote, charge, ship, sendReceipt],
    async run(wanted, { call, once, sleep, waitFor }) {
      const { amount } = await call(quote, wanted);
      const order = await once("order", () => randomUUID().slice(0, 8));
      await call(charge, { order, amount });
      await sleep(COOLING_OFF_MS);
      await call(ship, { ...wanted, order });
      const schema = z.object({ signedBy: z.string() });
      const { signedBy } = await waitFor("delivery", { schema, timeoutMs: DELIVERY_MS });
      await call(sendReceipt, { order, signedBy });
      return { order, amount, status: "delivered", signedBy };
    },
  });

  return new Agent({ name: "orders", instructions: "You take orders for a tea shop.", tools: [placeOrder] });
}

export default orderAgent((action, details) => console.error(action, details));
