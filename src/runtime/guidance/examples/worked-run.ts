import type { Example, Json, JsonObject } from "../../../core/index.ts";

export type Call = readonly [tool: string, input: JsonObject, result: Json];

export const workedRun = (task: string, answer: string, ...calls: Call[]): Example => ({
  task,
  calls: calls.map(([tool, input, result]) => ({ tool, input, result })),
  answer,
});

export const calculate = (expression: string, result: number): Call => ["calculator", { expression }, String(result)];

export const read = (path: string, text: string): Call => ["read_file", { path }, text];

export const analyze = (path: string, figures: string): Call => ["analyze_table", { path }, figures];

export const sky = (city: string, conditions: string, celsius: number): Call => [
  "get_weather",
  { city },
  `local_time: 2025-04-09T14:00, conditions: ${conditions}, celsius: ${celsius}, feels_like_celsius: ${celsius - 2}`,
];
