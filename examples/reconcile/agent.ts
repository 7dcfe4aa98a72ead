// Reconciles two exports in one program, so that no row enters the model's window. It needs a capable model and its key:
//   npm run script -- examples/reconcile/exports.ts
//   npm start -- --agent examples/reconcile/agent.ts --model deepseek/deepseek-flash \
//     "Reconcile orders.csv with payments.csv, and write every mismatch to mismatches.csv."
import { Agent } from "glassloop";
import { codeTool, fileTools } from "glassloop/tools";

const files = fileTools({ root: import.meta.dirname });

export default new Agent({
  name: "reconciler",
  instructions:
    "You reconcile accounts. Look at a few rows of each table, then compare them in code, in whole cents. " +
    "A mismatch is an order that is unpaid, paid twice or paid the wrong amount, or a payment for no order.",
  tools: [...files, codeTool({ tools: files, offered: true })],
});
