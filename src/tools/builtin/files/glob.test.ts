import { expect, test } from "vitest";
import { globMatcher } from "./glob.ts";

test.each(["[user-id]", "[[post-id]]", "[a-z]"])("the folder %s is matched by its own name", (folder) => {
  expect(globMatcher([`app/${folder}/*.tsx`], true)(`app/${folder}/page.tsx`)).toBe(true);
});
