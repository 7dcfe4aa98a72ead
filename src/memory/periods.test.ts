import { expect, test } from "vitest";
import { periodsIn } from "./periods.ts";

const WEDNESDAY = new Date(2025, 2, 12, 15);
const day = (time: number) => new Date(time).toLocaleDateString("sv");

test.each([
  ["on May 3, 2023", "2023-05-03 2023-05-04"],
  ["the 3rd of May 2023", "2023-05-03 2023-05-04"],
  ["2023-05-03", "2023-05-03 2023-05-04"],
  ["２０２３年５月３日", "2023-05-03 2023-05-04"],
  ["in December, 2023", "2023-12-01 2024-01-01"],
  ["in June", "2024-06-01 2024-07-01"],
  ["去年2月", "2024-02-01 2024-03-01"],
  ["3月1号", "2025-03-01 2025-03-02"],
  ["during 2022", "2022-01-01 2023-01-01"],
  ["yesterday", "2025-03-11 2025-03-12"],
  ["上周说的", "2025-03-03 2025-03-10"],
  ["last month", "2025-02-01 2025-03-01"],
  ["May I have 2000 apples?", ""],
  ["01/02/2024", ""],
  ["February 30, 2023", ""],
  ["2023-00", ""],
  ["3个月", ""],
])("%j names the period %j", (text, expected) => {
  const periods = periodsIn(text, WEDNESDAY).map(({ start, end }) => `${day(start)} ${day(end)}`);
  expect(periods.join()).toBe(expected);
});

test("yesterday is the user's, whatever the machine's zone", () => {
  expect(periodsIn("昨天", new Date("2025-01-14T23:00:00.250Z"), "Asia/Shanghai")).toEqual([
    { start: Date.parse("2025-01-14T00:00+08:00"), end: Date.parse("2025-01-15T00:00+08:00") },
  ]);
});
