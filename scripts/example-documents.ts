// Writes the documents of examples/invoice-check. The invoice overcharges for two lines.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pdfOf, workbookOf } from "../src/tools/documents/documents.test-kit.ts";

const FOLDER = join(import.meta.dirname, "../examples/invoice-check");
const HEADING = "SKU\tItem\tQuantity\tAmount";

writeFileSync(
  join(FOLDER, "invoice.pdf"),
  pdfOf([
    ["Invoice 0317, March 2025", HEADING, "B-10\tBolts\t400\t120.00", "W-22\tWashers\t1000\t54.00"],
    [HEADING, "H-07\t铰链\t60\t261.00", "S-31\t弹簧\t250\t87.50", "Total\t\t\t522.50"],
  ]),
);
writeFileSync(
  join(FOLDER, "orders.xlsx"),
  workbookOf({
    Orders: [
      ["Purchase orders"],
      [],
      ["date", "sku", "quantity", "amount"],
      [new Date("2025-02-20Z"), "B-10", 100, 30],
      [new Date("2025-03-03Z"), "B-10", 400, 120],
      [new Date("2025-03-05Z"), "W-22", 1000, 45],
      [new Date("2025-03-11Z"), "H-07", 50, 217.5],
      [new Date("2025-03-24Z"), "S-31", 250, 87.5],
      ["Total", null, 1800, 500],
    ],
  }),
);
