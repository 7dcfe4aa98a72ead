import type { Example } from "../../../core/index.ts";
import { ARITHMETIC } from "./arithmetic.ts";
import { FACTS, TABLES } from "./files.ts";
import { LONGER_EXAMPLES } from "./longer.ts";
import { sky, workedRun } from "./worked-run.ts";

const weather = (task: string, city: string, conditions: string, celsius: number): Example =>
  workedRun(task.replace("@", city), `It is ${conditions} and ${celsius} celsius.`, sky(city, conditions, celsius));

// biome-ignore format: one example a line
const OTHER_TOOLS = [
  weather("What is the weather like in @?", "Lisbon", "overcast", 17.5),
  weather("Is it raining in @ right now?", "Buenos Aires", "clear", 28),
  weather("How warm is @ today?", "Nairobi", "light drizzle", 21),
  weather("@今天天气怎么样？", "成都", "fog", 12),
  workedRun("List the files in the recipes folder.", "The files are bread.md and soup.md.", ["list_files", { path: "recipes" }, "bread.md\nsoup.md"]),
  workedRun("Which files are here?", "The files are plan.txt and photos/.", ["list_files", {}, "plan.txt\nphotos/"]),
];

const NO_TOOL = [
  workedRun("Hello!", "Hello! What can I do for you?"),
  workedRun("Thanks, that was helpful.", "You are welcome."),
  workedRun("Who are you and what can you do?", "I am an assistant that can use tools to answer simple questions."),
  workedRun("What is the capital of Norway?", "The capital of Norway is Oslo."),
  workedRun("Who wrote Moby-Dick?", "Herman Melville wrote Moby-Dick."),
  workedRun("Which river flows through Vienna?", "The Danube flows through Vienna."),
  workedRun("What currency is used in Kenya?", "Kenya uses the shilling."),
  workedRun("What is another word for quick?", "Another word for quick is fast."),
  workedRun("长城在哪个国家？", "长城在中国。"),
  workedRun("Explain what a glacier is.", "A glacier is a large mass of ice that moves slowly over land."),
  workedRun("Write a sentence about autumn.", "The leaves turn gold as the days grow short."),
  workedRun("Translate 'good night' into Spanish.", "Buenas noches."),
  workedRun("你好", "你好！有什么可以帮你的？"),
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
// biome-ignore format: one example a line
export const FORMAT_EXAMPLES: readonly Example[] = [
  workedRun("Where is parcel KX-204?", "The place is Leeds depot.", ["track_parcel", { id: "KX-204" }, '{"place":"Leeds depot"}']),
  workedRun("How tall does a silver birch grow?", "The height is 25 m.", ["find_plant", { name: "silver birch" }, "height: 25 m"]),
];
