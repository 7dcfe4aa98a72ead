// Makes a shop's and a bank's exports, each as such systems save them, with mismatches planted.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PROBLEMS = ["unpaid", "wrong amount", "paid twice", "no order"] as const;

/** Gives each planted mismatch as "ORDER,PROBLEM". There is one in every 60 orders. */
export function writeExports(folder: string, count = 3000): string[] {
  const [orders, payments, planted]: [string[], string[], string[]] = [[], [], []];
  const money = (cents: number): string => (cents / 100).toFixed(2);
  let total = 0;
  for (let n = 1; n <= count; n++) {
    const [id, cents] = [`SO${100_000 + n}`, 500 + ((n * 7919) % 90_000)];
    const problem = n % 60 === 0 ? PROBLEMS[(n / 60) % PROBLEMS.length] : undefined;
    if (problem) planted.push(`${id},${problem}`);
    if (problem !== "no order") {
      orders.push(`${id},2025-03-${10 + (n % 20)},${["北京", "上海", "Oslo"][n % 3]},${money(cents)}`);
      total += cents;
    }
    const payment = (amount: number): string => `P${500_000 + payments.length};${id};${money(amount)}`;
    if (problem !== "unpaid") payments.push(payment(problem === "wrong amount" ? cents - 1 : cents));
    if (problem === "paid twice") payments.push(payment(cents));
  }
  const shop = ["Orders for March", "", "id,date,city,amount", ...orders, `Total,,,${money(total)}`];
  writeFileSync(join(folder, "orders.csv"), `${shop.join("\n")}\n`);
  writeFileSync(
    join(folder, "payments.csv"),
    `\ufeff${["payment;order;paid", ...payments.reverse()].join("\r\n")}\r\n`,
  );
  return planted;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(`Wrote orders.csv and payments.csv, with ${writeExports(import.meta.dirname).length} mismatches.`);
}
