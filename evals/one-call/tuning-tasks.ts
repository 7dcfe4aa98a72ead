import { arithmetic, file, type Task } from "./task.ts";

const wifi = file("notes/wifi.txt", "Network name: HarbourGuest\nPassword: tide-9-pool\nRouter: hallway cupboard\n");
const config = file(
  "config/app.yaml",
  "name: ledger\nserver:\n  host: 0.0.0.0\n  port: 8443\ndatabase:\n  host: db.internal\n  port: 5433\nretries: 6\n",
);
const manifest = file(
  "pkg/package.json",
  '{\n  "name": "tiny-queue",\n  "version": "3.8.1",\n  "license": "Apache-2.0",\n  "main": "lib/main.js"\n}\n',
);
const meeting = file(
  "meeting.md",
  "# Planning meeting\n\nThe launch was moved to 14 October. The budget stays at 45000 euros. The next meeting is in room Aurora.\n\n## Owner\n\nPlatform team\n",
);
const story = file(
  "docs/town.txt",
  "Eldmoor was founded in 1742 by wool traders. Its river is called the Skell. About 8300 people live there today. The town is known for its blue cheese.\n",
);
const ini = file(
  "settings.ini",
  "[cache]\nsize = 512\ntimeout = 90\n\n[mail]\nsender = alerts@example.org\ntimeout = 15\n",
);
const stock = file("data/stock.csv", "item,aisle,supplier\nhammer,B2,Ironworks\nladder,D7,Highline\npaint,A1,Tintco\n");
const recipe = file(
  "kitchen/scones.txt",
  "Scones\n\nBake at 220 degrees.\nBaking takes 12 minutes.\nMakes 8 scones.\n",
);
const secret = file("word.txt", "marmalade\n");
const flight = file(
  "travel/booking.txt",
  "Booking reference: QX7T2B\r\nFlight: LH 454\r\nSeat: 23C\r\nDeparture: 10:25\r\nDestination: San Francisco\r\n",
);
const policy = file(
  "hr/policy.md",
  "# Leave\n\n- Staff get 28 days of paid holiday each year.\n- Sick notes are needed after 3 days.\n\n# Equipment\n\n- Laptops are replaced every 4 years.\n- The helpdesk is reached at help@example.com.\n",
);
const pets = file("pets.txt", "My cat is called Biscuit.\nMy dog is called Rocket.\nThe vet is on Mill Lane.\n");

const rent = file("data/rent.csv", "month,rent\nJan,950\nFeb,950\nMar,975.50\n");
const orders = file(
  "reports/2025/orders_q1.csv",
  "order_id,customer,quantity,price\n1001,North,3,19.99\n1002,South,10,4.50\n1003,East,2,120\n",
);
const hours = file("timesheet.tsv", "day\thours\tbreaks\nMon\t7.5\t2\nTue\t8\t1\nWed\t6.25\t3\n");
const sales = file(
  "sales.csv",
  '\ufeffRegion,Units,Revenue\r\nNorth,120,"$1,200.50"\r\nSouth,85,$930.00\r\nWest,40,$415.25\r\n',
);
const gifts = file("charity/donations.csv", "id,donor,amount\n1,Bakery,250\n2,School,75.5\n3,Club,1200\n4,Garage,40\n");
const trips = file(
  "./logs/trips.csv",
  "date;distance_km;fuel_l\n2025-01-04;312;21\n2025-01-09;88;7\n2025-01-15;140;11\n",
);
const bills = file("bills.csv", "year,item,cost\n2024,water,310\n2024,power,1240\n2025,gas,655\n");

/** The guidance was developed on these, so their score overstates it. */
export const TUNING_TASKS: readonly Task[] = [
  arithmetic("What is 1234 * 5678?", 7006652),
  arithmetic("How much is 847 + 396?", 1243),
  arithmetic("Please compute 9000 - 4321.", 4679),
  arithmetic("whats 144/12", 12),
  arithmetic("Can you multiply 48 and 27 for me?", 1296),
  arithmetic("Subtract 250 from 1,000.", 750),
  arithmetic("What do you get if you divide 7.5 by 0.25?", 30),
  arithmetic("Calculate 15% of 240.", 36),
  arithmetic("What's 2 to the power of 10?", 1024),
  arithmetic("Square root of 1764, please.", 42),
  arithmetic("Evaluate (18 + 7) * (9 - 5).", 100),
  arithmetic("Sum 12, 45, 78, 23 and 91.", 249),
  arithmetic("I bought 7 notebooks at 3.25 each. What did I pay?", 22.75),
  arithmetic("A tank holds 500 litres and 185 are drained. How many litres are left?", 315),
  arithmetic("Share 96 apples evenly across 8 baskets. How many per basket?", 12),
  arithmetic("Use the calculator to find 365 × 24.", 8760),
  arithmetic("What is twelve times eleven?", 132),
  arithmetic("Tell me the result of 19.99 plus 5.01.", 25),
  arithmetic("25 squared is what?", 625),
  arithmetic("What is 100 minus 250?", -150),
  arithmetic("By how much does 912 exceed 478?", 434),
  arithmetic("I need 3 * 4 + 5 * 6 worked out.", 42),
  arithmetic("Add 58 to 977.", 1035),
  arithmetic("Triple 219.", 657),
  arithmetic("What's 81 ÷ 9?", 9),
  arithmetic("If I earn 22 dollars an hour and work 38 hours, what is my pay?", 836),
  arithmetic("Deduct 45.5 from 300.", 254.5),
  arithmetic("What is 17 * 23 - 40?", 351),
  wifi.fact("What's the wifi password? It's in @.", "tide-9-pool", "HarbourGuest"),
  wifi.fact("Where is the router, according to @?", "hallway cupboard", "tide-9-pool"),
  config.fact("What port does the database use in @?", 5433),
  config.fact("How many retries are configured in @?", 6),
  manifest.fact("What version is in @?", "3.8.1", "Apache-2.0"),
  manifest.fact("Tell me the name of the package from @", "tiny-queue", "3.8.1"),
  meeting.fact("When is the launch? Check @.", "14 October", "Aurora"),
  meeting.fact("From @, what is the budget?", 45000),
  meeting.fact("Who is the owner in @?", "Platform team", "Aurora"),
  story.fact("In what year was Eldmoor founded? The answer is in @.", 1742),
  story.fact("Read @. What is the name of the river?", "Skell", "cheese"),
  story.fact("What is the population of the town in @?", 8300),
  ini.fact("What is the mail timeout in @?", 15),
  ini.fact("Find the sender address in @.", "alerts@example.org"),
  stock.fact("Which aisle has the ladder? Use @.", "D7", "B2", "A1"),
  stock.fact("Who supplies the paint in @?", "Tintco", "Highline"),
  recipe.fact("How many minutes do the scones need, per @?", 12),
  recipe.fact("What oven temperature does @ give?", 220),
  secret.fact("What is the secret word in @?", "marmalade"),
  flight.fact("Which seat do I have? See `@`.", "23C", "QX7T2B"),
  flight.fact("What time does my flight depart according to @?", "10:25", "23C"),
  policy.fact("How many days of holiday do staff get according to @?", 28),
  policy.fact("How often are laptops replaced? (@)", 4),
  pets.fact("What is my dog's name? It is in the file @.", "Rocket", "Biscuit"),
  rent.table("What is the total in @?", 2875.5),
  rent.table("How much rent did I pay in all? The data is in @.", 2875.5),
  orders.table("Sum the quantity column in @.", 15),
  orders.table("What's the total price in @?", 144.49),
  hours.table("How many hours were worked in total in @?", 21.75),
  hours.table("Total up the breaks in @", 6),
  sales.table("What is the total revenue in @?", 2545.75),
  sales.table("How many units were sold according to @?", 245),
  gifts.table("What is the total in @?", 1565.5),
  gifts.table("How much money was donated? See @.", 1565.5),
  gifts.table("Add up all the amounts in '@'.", 1565.5),
  gifts.table("What is the biggest amount in @?", 1200),
  trips.table("Calculate the total distance in @.", 540),
  trips.table("What is the average fuel in @?", 13),
  bills.table("What do the bills in @ add up to?", 2205),
  bills.table("I need the grand total for @.", 2205),
];
