import type { Example } from "../../../core/index.ts";
import { analyze, type Call, calculate, read, sky, workedRun } from "./worked-run.ts";

const total = (path: string, column: string, sum: number): Call =>
  analyze(path, `${column}: sum ${sum}, mean ${sum / 4}, min ${sum / 10}, max ${sum / 2}, count 4`);

/** Runs of several calls on the built-in tools. */
// biome-ignore format: one example a line
export const LONGER_EXAMPLES: readonly Example[] = [
  workedRun("Read the hourly wage in job/offer.txt and multiply it by 40.", "The answer is 760.", read("job/offer.txt", "Hourly wage: 19"), calculate("19 * 40", 760)),
  workedRun("How much are 6 tickets at the fare in bus.md?", "The answer is 27.", read("bus.md", "The fare is 4.5 euros."), calculate("4.5 * 6", 27)),
  workedRun("Add 25 to the limit set in conf/pool.ini.", "The answer is 105.", read("conf/pool.ini", "limit = 80"), calculate("80 + 25", 105)),
  workedRun("Split the total of dinner.csv between 8 people.", "The answer is 45.", total("dinner.csv", "price", 360), calculate("360 / 8", 45)),
  workedRun("Work out 15% of the sum of the fees in fees.tsv.", "The answer is 93.", total("fees.tsv", "fee", 620), calculate("15% * 620", 93)),
  workedRun("Take the total weight in van.csv away from 900.", "The answer is 160.", total("van.csv", "weight", 740), calculate("900 - 740", 160)),
  workedRun("Add the totals of north.csv and south.csv.", "The answer is 1380.", total("north.csv", "units", 820), total("south.csv", "units", 560), calculate("820 + 560", 1380)),
  workedRun("What is the difference between the sums of in.csv and out.csv?", "The answer is 260.", total("in.csv", "amount", 940), total("out.csv", "amount", 680), calculate("940 - 680", 260)),
  workedRun("Is the sum larger in east.csv or in west.csv?", "It is west.csv.", total("east.csv", "visits", 300), total("west.csv", "visits", 480)),
  workedRun("Does a.toml or b.toml have the longer timeout?", "It is a.toml.", read("a.toml", "timeout = 90"), read("b.toml", "timeout = 20")),
  workedRun("Where is it hotter today, Cairo or Dublin?", "It is Cairo.", sky("Cairo", "clear", 33), sky("Dublin", "overcast", 12)),
  workedRun("How is the weather in the town named in invite.txt?", "It is fog and 14 celsius.", read("invite.txt", "Town: Bruges"), sky("Bruges", "fog", 14)),
  workedRun("Follow the link in docs/start.md to the page on backups. When do backups run?", "Backups run at 02:15.", read("docs/start.md", "Backups are described in docs/ops.md."), read("docs/ops.md", "Backups run at 02:15.")),
  workedRun("把 报价.txt 里的单价乘以 12。", "The answer is 216.", read("报价.txt", "单价：18"), calculate("18 * 12", 216)),
];
