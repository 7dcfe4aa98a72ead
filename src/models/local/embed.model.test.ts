import { beforeAll, describe, expect, test } from "vitest";
import { localEmbedder } from "./index.ts";
import { FETCH_QUIETLY } from "./real-model.test-kit.ts";
import { prepareLocalEmbedder } from "./setup.ts";

const dot = (left, right) => left.reduce((sum, value, index) => sum + value * right[index], 0);

describe.each(["all-MiniLM-L6-v2", "e5-small-v2"])("%s", (name) => {
  const embedder = localEmbedder(name);
  beforeAll(() => prepareLocalEmbedder(name, FETCH_QUIETLY));

  test("a query is nearest to the passage that answers it, with no word in common", async () => {
    const passages = await embedder.embed(
      ["Our puppy chews shoes.", "Inflation rose sharply.", "Simmer onions in butter."],
      "passage",
    );
    const queries = await embedder.embed(["dog behaviour", "the economy", "cooking advice"], "query");
    const nearest = queries
      .map((query) => passages.map((passage) => dot(query, passage)))
      .map((row) => row.indexOf(Math.max(...row)));
    expect(nearest).toEqual([0, 1, 2]);
  });

  test("any text has a vector of unit length", async () => {
    for (const vector of await embedder.embed(
      ["", " \n", "北京 🙂 \ud83d", "[CLS]", "word ".repeat(100_000)],
      "passage",
    )) {
      expect(vector).toHaveLength(384);
      expect(dot(vector, vector)).toBeCloseTo(1);
    }
  });

  test("callers at the same time each get their own vector", async () => {
    const texts = ["red", "a long walk by the sea", "seven"];
    const together = await Promise.all(texts.map((text) => embedder.embed([text], "query")));
    expect(together.flat()).toEqual(await embedder.embed(texts, "query"));
  });
});
