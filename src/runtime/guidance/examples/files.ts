import type { Example } from "../../../core/index.ts";
import { analyze, read, workedRun } from "./worked-run.ts";

// In a task, @ stands for the path.
const fact = (task: string, path: string, text: string, answer: string): Example =>
  workedRun(task.replace("@", path), answer, read(path, text));
const table = (task: string, path: string, figures: string, answer: string): Example =>
  workedRun(task.replace("@", path), answer, analyze(path, figures));

// biome-ignore format: one example a line
export const FACTS: readonly Example[] = [
  fact("What is the gate code in @?", "home/access.txt", "Gate code: 7316", "The gate code is 7316."),
  fact("Read @ and tell me who chairs the committee.", "club/minutes.md", "The committee is chaired by the treasurer.", "The committee is chaired by the treasurer."),
  fact("According to @, when does the ferry leave?", "trips/island.txt", "The ferry leaves at 06:45 from pier C.", "The ferry leaves at 06:45."),
  fact("Which log level is set in @?", "conf/worker.yaml", "log_level: warning", "The log level is warning."),
  fact("Look in @: what is the licence?", "lib/meta.json", '"licence": "BSD-3-Clause",', "The licence is BSD-3-Clause."),
  fact("How many lockers does the gym have? See @.", "docs/gym.md", "The gym has 140 lockers and two saunas.", "The gym has 140 lockers."),
  fact("Open @ and find where the spare key is kept.", "cabin.txt", "Spare key: under the blue flowerpot", "The spare key is under the blue flowerpot."),
  fact("What does @ say about the warranty?", "manuals/kettle.txt", "The warranty lasts 18 months.", "The warranty lasts 18 months."),
  fact("Check @ for the value of max_workers.", "etc/queue.ini", "max_workers = 24", "The value of max_workers is 24."),
  fact("In @, how much is the entry fee?", "events/race.txt", "Entry fee: $17.50 per runner", "The entry fee is $17.50 per runner."),
  fact("What is the total length of the trail, as stated in @?", "walks/ridge.md", "Total length of the trail: 23 km", "The total length of the trail is 23 km."),
  fact("Which shelf is the atlas on in @?", "library/books.csv", "title: Atlas, shelf: G4, copies: 2", "The shelf of the atlas is G4."),
  fact("Look up the extension of the reception desk in @.", "office/phones.csv", "desk: Reception, floor: 1, extension: 4410", "The extension of the reception desk is 4410."),
  fact("Who teaches the pottery class according to @?", "school/classes.csv", "class: Pottery, teacher: the caretaker, room: 9", "The teacher of the pottery class is the caretaker."),
  fact("What is the status of invoice F-88 in @?", "invoices.tsv", "invoice: F-88, status: overdue, due: 2 May", "The status of invoice F-88 is overdue."),
  fact("Which city is the north branch in? Use @.", "branches.csv", "branch: North, city: Tromsø, opened: 2009", "The city of the north branch is Tromsø."),
  fact("What size are the gloves in @?", "kit.csv", "item: gloves, size: M, pairs: 30", "The size of the gloves is M."),
  fact("How deep is the old well, according to @?", "wells.csv", "well: old, depth: 26", "The depth of the old well is 26."),
  fact("What is written in @?", "door.txt", "Back in ten minutes.", "Back in ten minutes."),
  fact("@ 里写的房间号是多少？", "notes/hotel.txt", "房间号：1208", "房间号：1208"),
];

// biome-ignore format: one example a line
export const TABLES: readonly Example[] = [
  table("Give me the total of @.", "shop/takings.csv", "takings: sum 8841.2, mean 442.06, min 95, max 910.4, count 20", "The sum of takings is 8841.2."),
  table("Add up the litres column of @.", "farm/milk.csv", "litres: sum 3172, mean 198.25, min 140, max 251, count 16", "The sum of litres is 3172."),
  table("What is the sum of the fees in @?", "fees.tsv", "fee: sum 617.5, mean 123.5, min 40, max 260, count 5", "The sum of fee is 617.5."),
  table("How much was paid altogether according to @?", "books/payouts.csv", "paid: sum 25930, mean 3241.25, min 800, max 7200, count 8", "The sum of paid is 25930."),
  table("How many visitors were there in total in @?", "museum/visits.csv", "visitors: sum 4906, mean 490.6, min 212, max 803, count 10", "The sum of visitors is 4906."),
  table("Read @ and work out the overall weight.", "depot/parcels.csv", "weight: sum 73.8, mean 12.3, min 0.9, max 31, count 6", "The sum of weight is 73.8."),
  table("@: what do the points come to?", "league/results.csv", "points: sum 264, mean 22, min 7, max 41, count 12", "The sum of points is 264."),
  table("What is the average height in @?", "garden/trees.csv", "height: sum 58.5, mean 6.5, min 2.1, max 14, count 9", "The mean of height is 6.5."),
  table("Find the mean rating in @.", "reviews.tsv", "rating: sum 95, mean 3.8, min 1, max 5, count 25", "The mean of rating is 3.8."),
  table("What is the highest speed in @?", "track/laps.csv", "speed: sum 1268, mean 158.5, min 131, max 187, count 8", "The max of speed is 187."),
  table("Find the largest deposit in @.", "bank/deposits.csv", "deposit: sum 5400, mean 1350, min 150, max 3100, count 4", "The max of deposit is 3100."),
  table("What is the lowest pressure in @?", "lab/gauges.csv", "pressure: sum 5045, mean 1009, min 987, max 1024, count 5", "The min of pressure is 987."),
  table("Find the smallest bid in @.", "auction/bids.csv", "bid: sum 2170, mean 310, min 45, max 720, count 7", "The min of bid is 45."),
  table("On average, what is the score in @?", "quiz.csv", "score: sum 438, mean 73, min 52, max 96, count 6", "The mean of score is 73."),
  table("Work out the average value in @.", "meter.csv", "value: sum 84.4, mean 21.1, min 16, max 29, count 4", "The mean of value is 21.1."),
  table("What is the maximum load in @?", "crane.csv", "load: sum 3010, mean 430, min 120, max 880, count 7", "The max of load is 880."),
  table("Which is the biggest number in @?", "catch.csv", "fish: sum 195, mean 39, min 11, max 74, count 5", "The max of fish is 74."),
  table("Tell me the total value in @.", "assets.csv", "value: sum 70420, mean 14084, min 900, max 41000, count 5", "The sum of value is 70420."),
  table("Sum all the charges listed in @.", "phone.csv", "charge: sum 96.3, mean 10.7, min 0.4, max 35, count 9", "The sum of charge is 96.3."),
  table("How many rows does @ have?", "exports/members.csv", "rows: 318", "The number of rows is 318."),
  table("How many clubs are listed in @?", "clubs.csv", "rows: 17", "The number of clubs is 17."),
  table("@ 的总金额是多少？", "账本/三月.csv", "金额: sum 9264, mean 772, min 58, max 2300, count 12", "The sum of 金额 is 9264."),
];
