// Checks a supplier's PDF invoice against the spreadsheet of what was ordered. It needs a capable model and its key:
//   GLASSLOOP_MODEL=deepseek/deepseek-flash npm run script -- examples/invoice-check/check.ts
import { Agent } from "glassloop";
import { calculator, fileTools } from "glassloop/tools";

const tools = [calculator(), ...fileTools({ root: import.meta.dirname, readOnly: true })];
const result = await new Agent({ tools }).run(
  "Check invoice.pdf against the March orders in orders.xlsx. Which lines differ, and by how much are we overcharged?",
);
console.log(result.output ?? result.reason?.message);
