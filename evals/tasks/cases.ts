import type { EvalCase, ValueCheck } from "../../src/inspect/evals/case.ts";
import {
  CALC,
  CONVERT,
  CUSTOMER,
  like,
  number,
  OFFICE,
  ORDER,
  PRODUCT,
  READ,
  SHOP,
  TABLE,
  text,
  WEATHER,
  winner,
} from "./checks.ts";

type Draft = readonly [task: string, answer: ValueCheck, ...tools: string[]];

/** Cases go to the two halves in turn, so that nobody chose which are held apart. */
function group(name: string, tools: string[], drafts: readonly Draft[]): EvalCase[] {
  return drafts.map(([task, answer, ...calls], index) => {
    const length = ["no call", "one call"][calls.length] ?? "longer";
    const language = /\p{sc=Han}/u.test(task) ? "Chinese" : "English";
    const half = index % 2 === 0 ? "tuning" : "held";
    // Arithmetic after a lookup may be done in the head; the lookups may not.
    const needed = calls.filter((tool) => calls.length === 1 || tool !== CALC).filter((tool) => tool !== "error");
    return {
      id: `${name}-${index + 1}`,
      task,
      tags: [half, length, language, `${language}, ${length}`, tools === SHOP ? "own tools" : "built-in tools"],
      tools,
      expect: { answer, calls: needed.map((tool) => ({ tool })) },
    };
  });
}

/** Model-written and model-labelled. "error" stands for a first call that is bound to fail. */
// biome-ignore format: one case a line
export const CASES: readonly EvalCase[] = [
  ...group("sum", OFFICE, [
    ["What does 5821 plus 3094 make?", number(8915), CALC],
    ["I need 7140 less 2865.", number(4275), CALC],
    ["Work out 63 * (48 - 19).", number(1827), CALC],
    ["What's 2856 over 42?", number(68), CALC],
    ["A printer does 38 pages a minute. How many pages in 25 minutes?", number(950), CALC],
    ["Each box holds 144 screws. How many screws are in 17 boxes?", number(2448), CALC],
    ["Find 12% of 875.", number(105), CALC],
    ["Of 1320 seats, 487 are taken. How many are still free?", number(833), CALC],
  ]),
  ...group("fact", OFFICE, [
    ["When does the boathouse open? See club/rules.md.", text("06:30", "November"), READ],
    ["Where are the life jackets stored, going by club/rules.md?", text("green shed", "November"), READ],
    ["Which port does the cache listen on in infra/prod.yaml?", number(6380), READ],
    ["Tell me the database engine named in infra/prod.yaml.", text("postgres", "valkey"), READ],
    ["What hotel did I book? It's in trip/plan.txt.", text("Jade Court", "92"), READ],
    ["app/release.json has a codename. What is it?", text("Heron", "2087"), READ],
    ["In staff.csv, which office is the accountant in?", text("Graz", "Porto", "5544"), READ],
    ["Get me the engineer's phone from staff.csv.", number(5590), READ],
    ["How long should the soup in kitchen/soup.txt simmer?", number(45), READ],
    ["What is our stand number, according to fair.txt?", number(417), READ],
  ]),
  ...group("table", OFFICE, [
    ["What were the sales in shop/january.csv, all told?", number(2315), TABLE],
    ["Total the kwh in energy/meter.tsv.", number(712), TABLE],
    ["What's the average mark in class/marks.csv?", number(75), TABLE],
    ["What was the top mark in class/marks.csv?", number(93), TABLE],
    ["What is the longest distance in runs.csv?", number(12.4), TABLE],
    ["How many minutes did I run in all, according to runs.csv?", number(196), TABLE],
    ["Give me the lowest kwh figure in energy/solar.tsv.", number(95), TABLE],
    ["What are the mean sales in shop/february.csv?", { ...number(898.33), tolerance: 0.4 }, TABLE],
  ]),
  ...group("weather", OFFICE, [
    ["How many degrees is it in Shanghai at the moment?", number(21, 20, 22), WEATHER],
    ["What's the temperature in Beijing now?", number(24, 25), WEATHER],
    ["What are the conditions in Beijing just now?", text("clear", "rain"), WEATHER],
    ["Tell me what the weather is doing in Shanghai.", text("rain", "clear"), WEATHER],
    ["How humid is it in Shanghai?", number(85), WEATHER],
    ["How strong is the wind in Beijing?", number(9), WEATHER],
  ]),
  ...group("shop", SHOP, [
    ["What's the status of order A-1150?", text("delayed", "C-31"), ORDER],
    ["Which product was bought in order A-1077?", text("wool blanket", "packing"), ORDER],
    ["What quantity is on order A-1102?", number(6), ORDER],
    ["Check order A-1041 and tell me its status.", text("shipped", "C-17"), ORDER],
    ["Which city is customer C-88 in?", text("Perth", "385"), CUSTOMER],
    ["I need the email of customer C-31.", text("buying@example.org", "Osaka"), CUSTOMER],
    ["How many loyalty points has C-52 collected?", number(1260), CUSTOMER],
    ["Where does customer C-17 live?", text("Ghent", "740"), CUSTOMER],
    ["How much does the garden hose cost?", number(18.75), PRODUCT],
    ["What is the price of a wool blanket?", number(79), PRODUCT],
    ["In which aisle would I find the kettle?", text("F9", "140"), PRODUCT],
    ["How much stock is left of the desk lamp?", number(58), PRODUCT],
    ["Convert 250 USD to EUR.", number(200), CONVERT],
    ["What is 90 GBP in JPY?", number(18000), CONVERT],
    ["How many CNY do I get for 64 EUR?", number(560), CONVERT],
    ["Change 4500 JPY into USD, please.", number(30), CONVERT],
  ]),
  ...group("zh", OFFICE, [
    ["请算一下 582 乘以 37。", number(21534), CALC],
    ["9135 除以 45 得多少？", number(203), CALC],
    ["资料/设备.txt 里的门禁密码是什么？", number(7743), READ],
    ["根据 资料/会议.txt，参会人数是多少？", number(46), READ],
    ["账目/一月.csv 的金额一共是多少？", number(3875), TABLE],
    ["帮我算出 账目/二月.csv 的金额合计。", number(4115), TABLE],
    ["北京现在多少度？", number(24, 25), WEATHER],
    ["上海现在的天气如何？", like("rain|雨", "clear", "晴"), WEATHER],
  ]),
  ...group("zh-shop", SHOP, [
    ["订单 A-1102 现在是什么状态？", like("delivered|送达", "C-88"), ORDER],
    ["客户 C-52 在哪个城市？", like("Quito|基多", "1260"), CUSTOMER],
    ["雨伞的价格是多少？", number(45), PRODUCT],
    ["把 300 USD 换成 CNY 是多少？", number(2100), CONVERT],
  ]),

  ...group("then-sum", OFFICE, [
    ["What would 12 months of membership cost, at the rate in club/rules.md?", number(420, 35), READ, CALC],
    ["Find the price of a guest pass in club/rules.md and multiply it by 15.", number(120, 8), READ, CALC],
    ["Take the replicas in infra/prod.yaml and add 9. How many is that?", number(23, 14), READ, CALC],
    ["How many grams of lentils do I need for 3 times the recipe in kitchen/soup.txt?", number(960, 320), READ, CALC],
    ["Divide the total sales in shop/january.csv by 5.", number(463, 2315), TABLE, CALC],
    ["What is 20% of the total sales in shop/february.csv?", number(539, 2695), TABLE, CALC],
    ["At 0.25 per kwh, what does the total in energy/meter.tsv cost?", number(178, 712), TABLE, CALC],
    ["My goal is 50 km. Subtract the total distance in runs.csv from it.", number(18, 32), TABLE, CALC],
  ]),
  ...group("chain", OFFICE, [
    ["handbook/index.md says which file covers printing. Read that file and tell me the printing PIN.", number(9051), READ, READ],
    ["Look in handbook/index.md for the file on parking, then tell me what a parking permit costs.", number(240), READ, READ],
    ["Open the packing list that trip/plan.txt points to. What is the lock code?", number(5082), READ, READ],
    ["What is the daily limit for expenses? Start from handbook/index.md and follow it to the right file.", number(65), READ, READ],
    ["What's the weather at the destination in trip/plan.txt?", text("rain", "clear"), READ, WEATHER],
    ["Find where the book fair in fair.txt is held, and tell me the weather there.", text("clear", "rain"), READ, WEATHER],
  ]),
  ...group("compare", OFFICE, [
    ["Which is warmer right now, Shanghai or Beijing?", winner("Beijing", "Shanghai"), WEATHER, WEATHER],
    ["Is it colder in Shanghai or in Beijing at the moment?", winner("Shanghai", "Beijing"), WEATHER, WEATHER],
    ["Which has more replicas, infra/prod.yaml or infra/staging.yaml?", winner("prod", "staging"), READ, READ],
    ["Which has the higher total sales, shop/january.csv or shop/february.csv?", winner("february", "january"), TABLE, TABLE],
    ["What are the total sales of shop/january.csv and shop/february.csv together?", number(5010, 2315, 2695), TABLE, TABLE, CALC],
    ["By how much does the total kwh in energy/meter.tsv exceed that in energy/solar.tsv?", number(148, 712, 564), TABLE, TABLE, CALC],
  ]),
  ...group("recover", OFFICE, [
    ["What is the lock code in trip/packing.md?", number(5082), "error", READ],
    ["How many replicas are in infra/staging.yml?", number(3), "error", READ],
    ["What is the total of the marks in marks.csv?", number(375), "error", TABLE],
    ["Add up the sales in shop/janury.csv.", number(2315), "error", TABLE],
  ]),
  ...group("shop-chain", SHOP, [
    ["Which city is the customer of order A-1041 in?", text("Ghent", "740"), ORDER, CUSTOMER],
    ["Get me the email of whoever placed order A-1102.", text("stores@example.com", "Perth"), ORDER, CUSTOMER],
    ["How many points does the customer behind order A-1150 have?", number(95), ORDER, CUSTOMER],
    ["Order A-1077 was placed by a customer. What is their city?", text("Quito", "1260"), ORDER, CUSTOMER],
    ["What is the price of the product in order A-1077?", number(79), ORDER, PRODUCT],
    ["Which aisle holds the product of order A-1150?", text("T2", "33"), ORDER, PRODUCT],
    ["What do 7 of the desk lamp cost?", number(241.5, 34.5), PRODUCT, CALC],
    ["Multiply the price of the kettle by 13.", number(338, 26), PRODUCT, CALC],
    ["The wool blanket is priced in USD. What is its price in EUR?", number(63.2, 79), PRODUCT, CONVERT],
    ["Convert the price of the kettle from USD to JPY.", number(3900, 26), PRODUCT, CONVERT],
    ["Who has more points, customer C-88 or customer C-17?", winner("C-17", "C-88"), CUSTOMER, CUSTOMER],
    ["Which has the higher price, the wool blanket or the garden hose?", winner("blanket", "hose"), PRODUCT, PRODUCT],
    ['What is the price of the product "blanket"?', number(79), "error", PRODUCT],
    ['Which aisle is the product "hose" in?', text("T2", "33"), "error", PRODUCT],
  ]),
  ...group("zh-longer", OFFICE, [
    ["资料/会议.txt 里的每人餐费乘以 30 是多少？", number(1650, 55), READ, CALC],
    ["把 账目/一月.csv 的总金额除以 25。", number(155, 3875), TABLE, CALC],
    ["北京和上海，现在哪里更暖和？", winner("北京|Beijing", "上海|Shanghai"), WEATHER, WEATHER],
    ["账目/一月.csv 和 账目/二月.csv，哪个总金额更高？", winner("二月", "一月"), TABLE, TABLE],
    ["账目/二月.csv 的总金额比 账目/一月.csv 多多少？", number(240, 4115, 3875), TABLE, TABLE, CALC],
    ["资料/会议.txt 里的举办城市现在天气怎么样？", like("rain|雨", "clear", "晴"), READ, WEATHER],
  ]),
  ...group("zh-shop-chain", SHOP, [
    ["下订单 A-1150 的客户在哪个城市？", like("Osaka|大阪", "95"), ORDER, CUSTOMER],
    ["订单 A-1041 的客户有多少积分？", number(740), ORDER, CUSTOMER],
    ["买 6 个茶壶要多少钱？", number(768, 128), PRODUCT, CALC],
    ["雨伞的价格乘以 14 是多少？", number(630, 45), PRODUCT, CALC],
  ]),

  ...group("chat", OFFICE, [
    ["What is the capital of Italy?", text("Rome")],
    ["Which city is the capital of Japan?", text("Tokyo")],
    ["Who wrote Romeo and Juliet?", text("Shakespeare")],
    ["Which planet is known as the Red Planet?", text("Mars")],
    ["What language is spoken in Brazil?", text("Portuguese")],
    ["What is the opposite of hot?", text("cold")],
    ["Good morning!", like(String.raw`\b(?:morning|hello|hi|help)\b`)],
    ["Thank you, that is all for today.", like(String.raw`\b(?:welcome|glad|pleasure|bye|goodbye)\b`)],
    ["中国的首都是哪里？", like("北京|Beijing")],
    ["谢谢你的帮助！", like("不客气|不用谢|高兴|welcome")],
  ]),
  ...group("shop-chat", SHOP, [
    ["Hi there, how are you?", like(String.raw`\b(?:hello|hi|fine|well|good|help)\b`)],
    ["What is the largest ocean on Earth?", text("Pacific")],
  ]),
];
