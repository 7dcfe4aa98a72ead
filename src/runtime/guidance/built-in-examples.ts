import type { Example, JsonObject } from "../../core/index.ts";
import { LONGER_EXAMPLES } from "./longer-examples.ts";

const run = (task: string, tool: string, input: JsonObject, result: string, answer: string): Example => ({
  task,
  calls: [{ tool, input, result }],
  answer,
});
const sum = (task: string, expression: string, result: string): Example =>
  run(task, "calculator", { expression }, result, `The answer is ${result}.`);
const fact = (task: string, path: string, text: string, answer: string): Example =>
  run(task.replace("@", path), "read_file", { path }, text, answer);
const table = (task: string, path: string, figures: string, answer: string): Example =>
  run(task.replace("@", path), "analyze_table", { path }, figures, answer);
const weather = (task: string, city: string, conditions: string, celsius: number): Example =>
  run(
    task.replace("@", city),
    "get_weather",
    { city },
    `local_time: 2025-04-09T14:00, conditions: ${conditions}, celsius: ${celsius}, feels_like_celsius: ${celsius - 2}`,
    `It is ${conditions} and ${celsius} celsius.`,
  );
const chat = (task: string, answer: string): Example => ({ task, calls: [], answer });

const ARITHMETIC = [
  sum("What is 418 plus 267?", "418 + 267", "685"),
  sum("Add 36.5, 19 and 204 together.", "36.5 + 19 + 204", "259.5"),
  sum("Find the sum of 731 and 88.", "731 + 88", "819"),
  sum("What is the total of 14, 92, 37 and 6?", "14 + 92 + 37 + 6", "149"),
  sum("Increase 540 by 73.", "540 + 73", "613"),
  sum("What is 61 more than 309?", "309 + 61", "370"),
  sum("There were 126 people in the hall and 47 more came in. How many are there now?", "126 + 47", "173"),
  sum("I spent $23.40 on lunch and $8.15 on coffee. How much did I spend altogether?", "23.40 + 8.15", "31.55"),
  sum("What is 903 minus 358?", "903 - 358", "545"),
  sum("Subtract 64 from 410.", "410 - 64", "346"),
  sum("Take 29 away from 177.", "177 - 29", "148"),
  sum("Deduct 7.5 from 92.", "92 - 7.5", "84.5"),
  sum("How much bigger is 640 than 285?", "640 - 285", "355"),
  sum("What is 43 less than 860?", "860 - 43", "817"),
  sum("Find the difference between 712 and 295.", "712 - 295", "417"),
  sum("Reduce 655 by 38.", "655 - 38", "617"),
  sum("I had 340 dollars and spent 127. How much is left?", "340 - 127", "213"),
  sum("A shop has 580 bottles and sells 163 of them. How many remain?", "580 - 163", "417"),
  sum("What is 73 times 46?", "73 * 46", "3358"),
  sum("Multiply 2.8 by 135.", "2.8 * 135", "378"),
  sum("Find the product of 59 and 31.", "59 * 31", "1829"),
  sum("Work out 214 multiplied by 17.", "214 * 17", "3638"),
  sum("Calculate 86 x 52", "86 * 52", "4472"),
  sum("One ticket costs $13.50. What do 26 tickets cost?", "13.50 * 26", "351"),
  sum("There are 34 crates with 28 jars in each. How many jars are there in total?", "34 * 28", "952"),
  sum("A train goes 94 km per hour for 7 hours. How far does it travel?", "94 * 7", "658"),
  sum("What is the area of a room that is 11 by 16 metres?", "11 * 16", "176"),
  sum("Double 463.", "463 * 2", "926"),
  sum("What is triple 87?", "87 * 3", "261"),
  sum("What is 918 divided by 27?", "918 / 27", "34"),
  sum("Divide 1476 by 41.", "1476 / 41", "36"),
  sum("Find the quotient of 532 over 14.", "532 / 14", "38"),
  sum("How many times does 23 go into 851?", "851 / 23", "37"),
  sum("Split a bill of $387 equally between 9 people. How much does each pay?", "387 / 9", "43"),
  sum("If 624 sweets are shared among 13 children, how many does each get?", "624 / 13", "48"),
  sum("What is half of 754?", "754 / 2", "377"),
  sum("What is 35% of 820?", "35% * 820", "287"),
  sum("Work out 6 percent of 1450.", "6% * 1450", "87"),
  sum("How much is a 22% tip on a bill of $65?", "22% * 65", "14.3"),
  sum("What is 37 squared?", "37 ^ 2", "1369"),
  sum("What is the cube of 14?", "14 ^ 3", "2744"),
  sum("Raise 6 to the power of 5.", "6 ^ 5", "7776"),
  sum("What is 4 to the 7th power?", "4 ^ 7", "16384"),
  sum("Find the square root of 2209.", "sqrt(2209)", "47"),
  sum("What is the remainder when 839 is divided by 16?", "839 mod 16", "7"),
  sum("What is the average of 28, 71 and 45?", "(28 + 71 + 45) / 3", "48"),
  sum("Calculate (57 + 26) * 13", "(57 + 26) * 13", "1079"),
  sum("Evaluate 640 / 16 - 7 * 3", "640 / 16 - 7 * 3", "19"),
  sum("9 * (83 - 47) = ?", "9 * (83 - 47)", "324"),
  sum("Compute 5,120 + 3,377", "5120 + 3377", "8497"),
  sum("What is 18 times 24 plus 55?", "18 * 24 + 55", "487"),
  sum("What is sixty-two times nineteen?", "62 * 19", "1178"),
  sum("计算 47 乘以 83", "47 * 83", "3901"),
  sum("326 加 158 等于多少？", "326 + 158", "484"),
  sum("714 减去 269 是多少？", "714 - 269", "445"),
  sum("828 除以 36 等于几？", "828 / 36", "23"),
];

const FACTS = [
  fact("What is the gate code in @?", "home/access.txt", "Gate code: 7316", "The gate code is 7316."),
  fact(
    "Read @ and tell me who chairs the committee.",
    "club/minutes.md",
    "The committee is chaired by the treasurer.",
    "The committee is chaired by the treasurer.",
  ),
  fact(
    "According to @, when does the ferry leave?",
    "trips/island.txt",
    "The ferry leaves at 06:45 from pier C.",
    "The ferry leaves at 06:45.",
  ),
  fact("Which log level is set in @?", "conf/worker.yaml", "log_level: warning", "The log level is warning."),
  fact(
    "Look in @: what is the licence?",
    "lib/meta.json",
    '"licence": "BSD-3-Clause",',
    "The licence is BSD-3-Clause.",
  ),
  fact(
    "How many lockers does the gym have? See @.",
    "docs/gym.md",
    "The gym has 140 lockers and two saunas.",
    "The gym has 140 lockers.",
  ),
  fact(
    "Open @ and find where the spare key is kept.",
    "cabin.txt",
    "Spare key: under the blue flowerpot",
    "The spare key is under the blue flowerpot.",
  ),
  fact(
    "What does @ say about the warranty?",
    "manuals/kettle.txt",
    "The warranty lasts 18 months.",
    "The warranty lasts 18 months.",
  ),
  fact("Check @ for the value of max_workers.", "etc/queue.ini", "max_workers = 24", "The value of max_workers is 24."),
  fact(
    "In @, how much is the entry fee?",
    "events/race.txt",
    "Entry fee: $17.50 per runner",
    "The entry fee is $17.50 per runner.",
  ),
  fact(
    "What is the total length of the trail, as stated in @?",
    "walks/ridge.md",
    "Total length of the trail: 23 km",
    "The total length of the trail is 23 km.",
  ),
  fact(
    "Which shelf is the atlas on in @?",
    "library/books.csv",
    "title: Atlas, shelf: G4, copies: 2",
    "The shelf of the atlas is G4.",
  ),
  fact(
    "Look up the extension of the reception desk in @.",
    "office/phones.csv",
    "desk: Reception, floor: 1, extension: 4410",
    "The extension of the reception desk is 4410.",
  ),
  fact(
    "Who teaches the pottery class according to @?",
    "school/classes.csv",
    "class: Pottery, teacher: the caretaker, room: 9",
    "The teacher of the pottery class is the caretaker.",
  ),
  fact(
    "What is the status of invoice F-88 in @?",
    "invoices.tsv",
    "invoice: F-88, status: overdue, due: 2 May",
    "The status of invoice F-88 is overdue.",
  ),
  fact(
    "Which city is the north branch in? Use @.",
    "branches.csv",
    "branch: North, city: Tromsø, opened: 2009",
    "The city of the north branch is Tromsø.",
  ),
  fact("What is written in @?", "door.txt", "Back in ten minutes.", "Back in ten minutes."),
  fact("@ 里写的房间号是多少？", "notes/hotel.txt", "房间号：1208", "房间号：1208"),
];

const TABLES = [
  table(
    "Give me the total of @.",
    "shop/takings.csv",
    "takings: sum 8841.2, mean 442.06, min 95, max 910.4, count 20",
    "The sum of takings is 8841.2.",
  ),
  table(
    "Add up the litres column of @.",
    "farm/milk.csv",
    "litres: sum 3172, mean 198.25, min 140, max 251, count 16",
    "The sum of litres is 3172.",
  ),
  table(
    "What is the sum of the fees in @?",
    "fees.tsv",
    "fee: sum 617.5, mean 123.5, min 40, max 260, count 5",
    "The sum of fee is 617.5.",
  ),
  table(
    "How much was paid altogether according to @?",
    "books/payouts.csv",
    "paid: sum 25930, mean 3241.25, min 800, max 7200, count 8",
    "The sum of paid is 25930.",
  ),
  table(
    "How many visitors were there in total in @?",
    "museum/visits.csv",
    "visitors: sum 4906, mean 490.6, min 212, max 803, count 10",
    "The sum of visitors is 4906.",
  ),
  table(
    "Read @ and work out the overall weight.",
    "depot/parcels.csv",
    "weight: sum 73.8, mean 12.3, min 0.9, max 31, count 6",
    "The sum of weight is 73.8.",
  ),
  table(
    "@: what do the points come to?",
    "league/results.csv",
    "points: sum 264, mean 22, min 7, max 41, count 12",
    "The sum of points is 264.",
  ),
  table(
    "What is the average height in @?",
    "garden/trees.csv",
    "height: sum 58.5, mean 6.5, min 2.1, max 14, count 9",
    "The mean of height is 6.5.",
  ),
  table(
    "Find the mean rating in @.",
    "reviews.tsv",
    "rating: sum 95, mean 3.8, min 1, max 5, count 25",
    "The mean of rating is 3.8.",
  ),
  table(
    "What is the highest speed in @?",
    "track/laps.csv",
    "speed: sum 1268, mean 158.5, min 131, max 187, count 8",
    "The max of speed is 187.",
  ),
  table(
    "Find the largest deposit in @.",
    "bank/deposits.csv",
    "deposit: sum 5400, mean 1350, min 150, max 3100, count 4",
    "The max of deposit is 3100.",
  ),
  table(
    "What is the lowest pressure in @?",
    "lab/gauges.csv",
    "pressure: sum 5045, mean 1009, min 987, max 1024, count 5",
    "The min of pressure is 987.",
  ),
  table(
    "Find the smallest bid in @.",
    "auction/bids.csv",
    "bid: sum 2170, mean 310, min 45, max 720, count 7",
    "The min of bid is 45.",
  ),
  table(
    "On average, what is the score in @?",
    "quiz.csv",
    "score: sum 438, mean 73, min 52, max 96, count 6",
    "The mean of score is 73.",
  ),
  table(
    "Work out the average value in @.",
    "meter.csv",
    "value: sum 84.4, mean 21.1, min 16, max 29, count 4",
    "The mean of value is 21.1.",
  ),
  table(
    "What is the maximum load in @?",
    "crane.csv",
    "load: sum 3010, mean 430, min 120, max 880, count 7",
    "The max of load is 880.",
  ),
  table(
    "Which is the biggest number in @?",
    "catch.csv",
    "fish: sum 195, mean 39, min 11, max 74, count 5",
    "The max of fish is 74.",
  ),
  table(
    "Tell me the total value in @.",
    "assets.csv",
    "value: sum 70420, mean 14084, min 900, max 41000, count 5",
    "The sum of value is 70420.",
  ),
  table(
    "Sum all the charges listed in @.",
    "phone.csv",
    "charge: sum 96.3, mean 10.7, min 0.4, max 35, count 9",
    "The sum of charge is 96.3.",
  ),
  table("How many rows does @ have?", "exports/members.csv", "rows: 318", "The number of rows is 318."),
  table(
    "@ 的总金额是多少？",
    "账本/三月.csv",
    "金额: sum 9264, mean 772, min 58, max 2300, count 12",
    "The sum of 金额 is 9264.",
  ),
];

const OTHER_TOOLS = [
  weather("What is the weather like in @?", "Lisbon", "overcast", 17.5),
  weather("Is it raining in @ right now?", "Buenos Aires", "clear", 28),
  weather("How warm is @ today?", "Nairobi", "light drizzle", 21),
  weather("@今天天气怎么样？", "成都", "fog", 12),
  run(
    "List the files in the recipes folder.",
    "list_files",
    { path: "recipes" },
    "bread.md\nsoup.md",
    "The files are bread.md and soup.md.",
  ),
  run("Which files are here?", "list_files", {}, "plan.txt\nphotos/", "The files are plan.txt and photos/."),
];

const NO_TOOL = [
  chat("Hello!", "Hello! What can I do for you?"),
  chat("Thanks, that was helpful.", "You are welcome."),
  chat("Who are you and what can you do?", "I am an assistant that can use tools to answer simple questions."),
  chat("What is the capital of Norway?", "The capital of Norway is Oslo."),
  chat("Who wrote Moby-Dick?", "Herman Melville wrote Moby-Dick."),
  chat("Explain what a glacier is.", "A glacier is a large mass of ice that moves slowly over land."),
  chat("Write a sentence about autumn.", "The leaves turn gold as the days grow short."),
  chat("Translate 'good night' into Spanish.", "Buenas noches."),
  chat("你好", "你好！有什么可以帮你的？"),
];

/** Shown only to models marked small, and only those that are nearest to the task. */
export const BUILT_IN_EXAMPLES: readonly Example[] = [
  ...LONGER_EXAMPLES,
  ...ARITHMETIC,
  ...FACTS,
  ...TABLES,
  ...OTHER_TOOLS,
  ...NO_TOOL,
];

/** On made-up tools: they show the form of a call when the tools on offer have no example of their own. */
export const FORMAT_EXAMPLES: readonly Example[] = [
  run(
    "Where is parcel KX-204?",
    "track_parcel",
    { id: "KX-204" },
    '{"place":"Leeds depot"}',
    "The place is Leeds depot.",
  ),
  run(
    "How tall does a silver birch grow?",
    "find_plant",
    { name: "silver birch" },
    "height: 25 m",
    "The height is 25 m.",
  ),
];
