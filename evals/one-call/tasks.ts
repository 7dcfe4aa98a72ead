import { arithmetic, file, type Task } from "./task.ts";

const lease = file(
  "flat/lease.txt",
  "Tenancy of 14 Orchard Row\n\nThe deposit is 1850 pounds. Rent falls due on the first of each month.\nPets are allowed with written consent. The landlord is Greyfriars Estates.\n",
);
const deploy = file("ops/deploy.toml", '[build]\ntarget = "arm64"\n\n[release]\nregion = "eu-north-1"\nreplicas = 9\n');
const readme = file(
  "vendor/plotter/README.md",
  "# Plotter\n\nDraws charts in a terminal.\n\n## Requirements\n\nIt needs Python 3.11 or later.\n\n## Support\n\nReport bugs to plots@example.net.\n",
);
const probe = file("probe.json", '{"name":"Kestrel","launched":2031,"target":{"body":"Europa","orbitKm":410}}');
const errors = file(
  "var/app.log",
  "08:00:01 INFO service started\n08:04:17 WARN cache is nearly full\n08:09:52 INFO backup saved to vault-7\n",
);
const rooms = file("campus/rooms.csv", "room,building,capacity\nOrion,West,36\nLyra,East,120\nVega,East,18\n");
const car = file(
  "garage/car.txt",
  "\ufeffMake: Skoda\r\nColour: dark green\r\nMileage: 84200\r\nNext service: March\r\n",
);
const letter = file(
  "letter to supplier.txt",
  "Dear sirs,\n\nOur customer number is C-40917. Please deliver the timber on Thursday.\n\nKind regards\n",
);

const groceries = file("home/groceries.csv", "item,cost\nrice,4.20\ncoffee,11.95\napples,3.10\ncheese,7.45\n");
const payroll = file(
  "finance/2026/payroll.csv",
  "employee_id,team,salary,bonus\n311,Design,52000,1500\n312,Sales,47500,4200\n313,Support,39800,800\n",
);
const rain = file("rainfall.tsv", "station\tmm\nCoast\t61.5\nValley\t40\nSummit\t118.25\n");
const invoices = file(
  "exports/Invoices-May.csv",
  '\ufeffInvoice,Client,Amount\r\nA1,"Stone, Ltd","2,400.00"\r\nA2,Reed,615.40\r\n\r\nA3,Moss,89.10\r\n',
);
const tickets = file("box_office.csv", "show,tickets,income\nMatinee,212,3180\nEvening,340,8500\nLate,95,1425\n");
const ledger = file(
  "ledger.csv",
  "date;memo;change\n2026-01-02;opening;900\n2026-01-09;repair;-275\n2026-01-20;refund;48\n",
);
const steps = file(
  "health/steps.csv",
  `day,steps\n${Array.from({ length: 200 }, (_, day) => `d${day},${5000 + day}`).join("\n")}\n`,
);
const budget = file("party.csv", "thing,spend\ncake,45\nhall,150\nmusic,80\nTotal,275\n");

/** Written after the built-in examples were fixed. Tune on `TUNING_TASKS`, never on these. */
export const TASKS: readonly Task[] = [
  arithmetic("Quick one: 6391 + 2758?", 9149),
  arithmetic("Could you tell me what 87 multiplied by 94 comes to?", 8178),
  arithmetic("Give me 5005 divided by 65.", 77),
  arithmetic("I'd like to know 12.75 minus 3.9.", 8.85),
  arithmetic("Solve 250 - 6 * (14 + 3) for me.", 148),
  arithmetic("How big is 18 percent of 3500?", 630),
  arithmetic("Starting from 731, take off 468. What remains?", 263),
  arithmetic("A bus seats 52 passengers. How many fit on 15 buses?", 780),
  arithmetic("Four friends owe 318 euros in equal parts. What is 318 split 4 ways?", 79.5),
  arithmetic("I'm after the square root of 7396.", 86),
  arithmetic("Put 309, 1250 and 77 together and give me their sum.", 1636),
  arithmetic("3 raised to the power 9 equals what?", 19683),
  arithmetic("My shelf had 164 books and I bought 29 more. How many do I own?", 193),
  arithmetic("value of 0.125*4096", 512),
  lease.fact("How large a deposit does @ ask for?", 1850),
  lease.fact("I forget who my landlord is. It should be in @.", "Greyfriars Estates", "1850"),
  deploy.fact("To which region do we release, going by @?", "eu-north-1", "arm64"),
  deploy.fact("@ sets a number of replicas. What is it?", 9),
  readme.fact("Where should bugs be reported? Have a look at @.", "plots@example.net"),
  readme.fact("Based on @, which Python does it need?", "3.11"),
  probe.fact("Tell me the year the probe in @ was launched.", 2031),
  errors.fact("Going through @, where was the backup saved?", "vault-7", "cache"),
  rooms.fact("Using @, find out the capacity of Lyra.", 120),
  car.fact("My car's details are in @. What colour is it?", "dark green", "Skoda"),
  car.fact("Get the mileage out of @, please.", 84200),
  letter.fact('Quote the customer number given in "@".', "C-40917", "Thursday"),
  letter.fact('On which day should the timber be delivered, says "@"?', "Thursday", "C-40917"),
  groceries.table("What did my shopping in @ cost me overall?", 26.7),
  groceries.table("total for @ please", 26.7),
  payroll.table("Across everyone in @, what do the salaries amount to?", 139300),
  payroll.table("I want the combined bonus from @.", 6500),
  rain.table("Tally the rainfall recorded in @.", 219.75),
  invoices.table("What's the sum total of the invoice amounts in @?", 3104.5),
  invoices.table("Everything billed is listed in @. How much is it in all?", 3104.5),
  tickets.table("Going by @, how many tickets did we sell altogether?", 647),
  tickets.table("Compute total income using @.", 13105),
  ledger.table("Sum up the changes in @ for me.", 673),
  steps.table("Over all the days in @, how many steps did I take?", 1019900),
  steps.table("Report the steps column's total from @.", 1019900),
  budget.table("Could you total the spend in @?", 275),
];
