import { expect, onTestFinished, test } from "vitest";
import { type Embedder, type Memory, type NewMemory, type StoredMemory, UsageError } from "../core/index.ts";
import { toyEmbedder } from "./embedder.test-kit.ts";
import type { MemoryOptions } from "./memory.ts";
import { exportMemories, importMemories } from "./transfer.ts";

export type Opener = (options?: MemoryOptions) => Memory;

const notes = (...texts: string[]): NewMemory[] => texts.map((text) => ({ text }));
const texts = async (found: Promise<StoredMemory[]>): Promise<string[]> => (await found).map(({ text }) => text);
const best = async (memory: Memory, query: string): Promise<string | undefined> =>
  (await memory.search("ann", query))[0]?.text;

/** What every `Memory` must do. `fresh` makes an empty database, and gives a way to open it any number of times. */
export function memoryContract(fresh: () => Promise<Opener>): void {
  const database = async (): Promise<Opener> => {
    const open = await fresh();
    return (options) => {
      const memory = open(options);
      onTestFinished(() => memory.close());
      return memory;
    };
  };
  const empty = async (options?: MemoryOptions): Promise<Memory> => (await database())(options);

  test("a memory comes back as it was added, through another connection too", async () => {
    const open = await database();
    const memory = {
      id: "a1",
      text: "默认查北京天气 🌤",
      kind: "preference",
      topic: "city",
      source: "t",
      at: 1.7e12,
    } as const;
    const added = await open().add("ann", [memory, { text: "plain\0\ud800", tainted: true }]);
    expect(added).toEqual([
      memory,
      { id: expect.any(String), text: "plain\ufffd\ufffd", kind: "fact", tainted: true, at: expect.any(Number) },
    ]);
    expect(await open().list("ann")).toEqual(added.toReversed());
  });

  test("a list pages through everything once, and filters", async () => {
    const memory = await empty();
    await memory.add("ann", [
      { text: "a", at: 5, kind: "preference" },
      { text: "b", at: 5, tainted: true },
      { text: "c", at: 5, topic: "Home City" },
      { text: "d", at: 1 },
    ]);
    const first = await memory.list("ann", { limit: 2 });
    expect(first.map(({ text }) => text)).toEqual(["c", "b"]);
    expect(await texts(memory.list("ann", { before: first[1]?.id }))).toEqual(["a", "d"]);
    expect(await texts(memory.list("ann", { kind: "preference" }))).toEqual(["a"]);
    expect(await texts(memory.list("ann", { tainted: true }))).toEqual(["b"]);
    expect(await texts(memory.list("ann", { topic: "home_city" }))).toEqual(["c"]);
    await expect(memory.list("ann", { before: "gone" })).rejects.toMatchObject({ code: "not_found" });
  });

  test("keywords match across inflection, accents and width, and in Chinese words of any length", async () => {
    const memory = await empty();
    await memory.add(
      "ann",
      notes("She runs a café", "我住在北京朝阳区", "南京的东北菜", "家里有只猫", "新买了iPhone15"),
    );
    expect(await best(memory, "RUNNING")).toBe("She runs a café");
    expect(await best(memory, "cafes")).toBe("She runs a café");
    expect(await best(memory, "北京")).toBe("我住在北京朝阳区");
    expect(await best(memory, "我的猫呢")).toBe("家里有只猫");
    expect(await best(memory, "ｉｐｈｏｎｅ１５")).toBe("新买了iPhone15");
    expect(await memory.search("ann", "what is the zebra")).toEqual([]);
  });

  test("query text is never query syntax", async () => {
    const memory = await empty();
    await memory.add("ann", notes("green tea", "black coffee"));
    for (const query of [
      '"tea',
      "tea NOT green",
      "tea*) OR (",
      "x:tea",
      "tea'; DROP TABLE x; --",
      "tea\0\ud800 $1 ?",
    ]) {
      expect(await texts(memory.search("ann", query))).toEqual(["green tea"]);
    }
    for (const query of ["", " ", "*", "%", "\\"]) expect(await memory.search("ann", query)).toEqual([]);
  });

  test("one user's memories neither reach another nor change their scores", async () => {
    const memory = await empty({ embedder: toyEmbedder() });
    const [mine] = await memory.add("ann", [{ text: "green tea", topic: "drink", source: "s" }, { text: "green car" }]);
    const id = mine?.id ?? "";
    const before = await memory.search("ann", "green tea");
    expect([await memory.forget("Ann", id), await memory.trust("Ann", id)]).toEqual([false, false]);
    await memory.add("Ann", [{ id, text: "tea tea", topic: "drink", source: "s" }, ...notes("more tea")], {
      replaceSource: "s",
    });
    expect(await memory.search("ann", "green tea")).toEqual(before);
    expect((await texts(memory.search("Ann", "green"))).join()).not.toContain("green");
    await memory.deleteUser("Ann");
    expect(await memory.users()).toEqual(["ann"]);
    expect(await memory.search("Ann", "tea")).toEqual([]);
    expect(await memory.search("ann", "green tea")).toEqual(before);
  });

  test("a forgotten memory leaves no mark on a search", async () => {
    const memory = await empty();
    await memory.add("ann", notes("green tea with mint", "green car", "mint"));
    const before = await memory.search("ann", "green mint grass");
    await memory.add("ann", [{ id: "x", text: "green green grass of a very long summer" }]);
    expect([await memory.forget("ann", "x"), await memory.forget("ann", "x")]).toEqual([true, false]);
    expect(await memory.search("ann", "green mint grass")).toEqual(before);
  });

  test("a newer memory replaces the older of its topic, but a tainted one never a trusted one", async () => {
    const memory = await empty();
    await memory.add("ann", [{ text: "Beijing", topic: "City" }]);
    await memory.add("ann", [
      { text: "Xi'an", topic: "city" },
      { id: "kept", text: "Shanghai", topic: "city" },
    ]);
    const [, planted] = await memory.add("ann", [
      { id: "kept", text: "overwritten", tainted: true },
      { text: "Atlantis", topic: "city", tainted: true },
    ]);
    expect(await texts(memory.list("ann"))).toEqual(["Atlantis", "Shanghai"]);
    expect(await memory.trust("ann", planted?.id ?? "")).toBe(true);
    expect(await memory.list("ann", { tainted: true })).toEqual([]);
    await memory.add("ann", [{ text: "Wuhan", topic: "city" }]);
    expect(await texts(memory.list("ann"))).toEqual(["Wuhan"]);
  });

  test("bad input is refused by name, and nothing of its batch is stored or replaced", async () => {
    const memory = await empty();
    await memory.add("ann", [{ text: "old", source: "s" }]);
    const bad = [
      { text: " " },
      { text: "x".repeat(20_001) },
      { text: "x", kind: "rumour" },
      { text: "x", at: Number.NaN },
    ];
    for (const each of bad as NewMemory[]) {
      await expect(memory.add("ann", [{ text: "new" }, each], { replaceSource: "s" })).rejects.toThrow(UsageError);
    }
    for (const user of ["", "ann\0", "ann\ud800"]) await expect(memory.list(user)).rejects.toThrow("user's id");
    await expect(memory.search("ann", "old", { limit: -1 })).rejects.toThrow("limit");
    expect(await texts(memory.list("ann"))).toEqual(["old"]);
  });

  test("a source too large for one transaction is replaced whole and stays in order", async () => {
    const memory = await empty();
    const edition = (name: string): NewMemory[] =>
      Array.from({ length: 9 }, (_, page) => ({ text: `${name} page${page} ${"-".repeat(15_000)}`, source: "s" }));
    await memory.add("ann", [...notes("apart"), ...edition("first")]);
    const added = await memory.add("ann", edition("second"), { replaceSource: "s" });
    expect(await memory.list("ann")).toEqual([...added.toReversed(), expect.objectContaining({ text: "apart" })]);
    expect(await memory.search("ann", "first")).toEqual([]);
    expect((await memory.search("ann", "page3"))[0]).toMatchObject({ id: added[3]?.id });
    // An unchanged edition keeps its rows, with their ids and times.
    expect(await memory.add("ann", edition("second"), { replaceSource: "s" })).toEqual(added);
  });

  test("a changed source keeps its unchanged passages, and is searched as if it were new", async () => {
    const embedder = toyEmbedder();
    const memory = await empty({ embedder });
    const put = (userId: string, ...passages: string[]): Promise<StoredMemory[]> =>
      memory.add(
        userId,
        passages.map((text) => ({ text, source: "s", at: 1 })),
        { replaceSource: "s" },
      );
    const [tea, , mint] = await put("ann", "green tea", "red car", "mint", "mint");
    const edition = ["mint", "Where is the bus?", "green tea", "blue sky"];
    embedder.passages.length = 0;
    const added = await put("ann", ...edition);
    expect([added[0], added[2]]).toEqual([mint, tea]);
    expect(embedder.passages).toEqual(["Where is the bus?", "blue sky"]);
    expect(await put("ann", ...edition)).toEqual(added);
    await put("bob", ...edition);
    expect(await texts(memory.search("ann", "bus car"))).toEqual(await texts(memory.search("bob", "bus car")));
    expect(await memory.list("ann")).toHaveLength(4);
  });

  test("forgetting reaches more answers than one transaction removes, and no others", async () => {
    const memory = await empty();
    const answers = Array.from({ length: 12 }, (_, n) => ({
      id: `a${n + 1}`,
      text: `Assistant: ${"word ".repeat(200)}`,
      kind: "exchange" as const,
      derivedFrom: n === 5 ? [] : [`a${n < 6 ? n : n - 6}`],
    }));
    await memory.add("ann", [{ id: "a0", text: "origin" }, ...answers]);
    expect(await memory.forget("ann", "a0")).toBe(true);
    expect(await memory.list("ann")).toMatchObject([{ id: "a6" }]);
  });

  test("a reply is found by the question before it, within its own source and kind", async () => {
    const memory = await empty();
    await memory.add("ann", [
      { text: "Where did you park?", source: "one", kind: "exchange" },
      { text: "Unrelated.", source: "two", kind: "exchange" },
      { text: "Level three.", source: "one", kind: "exchange" },
    ]);
    expect(await texts(memory.search("ann", "parking"))).toEqual(["Where did you park?", "Level three."]);
    expect(await memory.search("ann", "parking", { kind: "fact" })).toEqual([]);
  });

  test("one chance word does not outweigh the meaning", async () => {
    const memory = await empty({ embedder: toyEmbedder() });
    await memory.add("ann", notes("默认查北京天气", "开会"));
    expect(await best(memory, "明日会下雨吗")).toBe("默认查北京天气");
  });

  test("a date in the query favours what was said then", async () => {
    const memory = await empty();
    const ate = (text: string, month: number): NewMemory => ({ text, at: new Date(2024, month, 5, 12).getTime() });
    await memory.add("ann", [ate("dinner: noodles", 2), ate("dinner: pizza", 5), ate("dinner: soup", 8)]);
    expect(await best(memory, "dinner in June 2024")).toBe("dinner: pizza");
    expect(await best(memory, "2024年3月5日吃了什么")).toBe("dinner: noodles");
  });

  test("a failing embedder loses nothing, warns once, and is caught up with", async () => {
    const embedder = toyEmbedder();
    const warnings: string[] = [];
    const memory = await empty({ embedder, onWarning: (message) => warnings.push(message) });
    embedder.down = true;
    await memory.add("ann", notes("my puppy", "my car"));
    expect(await best(memory, "puppy")).toBe("my puppy");
    expect(await best(memory, "dog")).toBeUndefined();
    await expect(memory.reindex("ann")).rejects.toThrow("connection refused");
    expect(warnings).toEqual([expect.stringMatching(/^The embedder (?!.*connection refused)/s)]);
    embedder.down = false;
    expect(await best(memory, "dog")).toBe("my puppy");
  });

  test("a text that the embedder refuses holds up no other", async () => {
    const memory = await empty({ embedder: toyEmbedder(), onWarning: () => {} });
    await memory.add("ann", notes("my puppy", "unembeddable walrus", "my car"));
    expect(await best(memory, "dog")).toBe("my puppy");
    expect(await texts(memory.search("ann", "walrus"))).toContain("unembeddable walrus");
  });

  test("another embedder, or another length under one name, is re-indexed once and never mixed", async () => {
    const open = await database();
    await open({ embedder: toyEmbedder() }).add("ann", notes("my puppy", "my car", "my tea"));
    for (const embedder of [toyEmbedder({ id: "b", shift: 1 }), toyEmbedder({ id: "b", dimensions: 16 })]) {
      const memory = open({ embedder });
      expect([await best(memory, "dog"), await best(memory, "vehicle")]).toEqual(["my puppy", "my car"]);
      expect(embedder.passages).toHaveLength(3);
    }
    const queriesOnly: Embedder = {
      id: "c",
      embed: (given, purpose) =>
        purpose === "query" ? toyEmbedder({ dimensions: 16 }).embed(given, purpose) : Promise.reject(new Error("no")),
    };
    expect(await open({ embedder: queriesOnly, onWarning: () => {} }).search("ann", "dog")).toEqual([]);
  });

  test("among more memories than a shortlist holds, the nearest is found wherever it was added", async () => {
    // Every vector is mostly one common part, as those of real embedders are.
    const vectorOf = (text: string): Float32Array => {
      const seed = Number(text.slice(1));
      const raw = Array.from({ length: 32 }, (_, index) => 2 + ((Math.sin(seed * 32 + index) * 1e4) % 1));
      return Float32Array.from(raw, (value) => value / Math.hypot(...raw));
    };
    const memory = await empty({ embedder: { id: "many", embed: async (given) => given.map(vectorOf) } });
    await memory.add("ann", notes(...Array.from({ length: 1800 }, (_, index) => `m${index}`)));
    for (const index of [0, 199, 700, 1600, 1799]) expect(await best(memory, `q${index}`)).toBe(`m${index}`);
    const [gone] = await memory.search("ann", "q1600");
    await memory.forget("ann", gone?.id ?? "");
    await memory.add("ann", [{ text: "m5000", kind: "document" }]);
    expect(await best(memory, "q1600")).not.toBe("m1600");
    expect(await best(memory, "q1601")).toBe("m1601");
    expect(await texts(memory.search("ann", "q7", { kind: "document" }))).toEqual(["m5000"]);
  });

  test("writers that race leave one memory for a topic and lose none of the rest", async () => {
    const open = await database();
    const writers = [open(), open(), open(), open()];
    await Promise.all(
      writers.map((memory, index) =>
        memory.add("ann", [{ text: `city ${index}`, topic: "city" }, ...notes(`note ${index}`)]),
      ),
    );
    expect(await open().search("ann", "city")).toHaveLength(1);
    expect(await open().search("ann", "note")).toHaveLength(4);
  });

  test("export and import carry every user's memories over, and can be repeated", async () => {
    const [from, to] = [await empty(), await empty()];
    await from.add("ann", [
      { text: "Where?", source: "s", topic: "t" },
      { text: "Here.", source: "s", topic: "t", tainted: true },
    ]);
    await from.add("张三", notes(...Array.from({ length: 501 }, (_, index) => `note ${index}`)));
    expect(await importMemories(to, exportMemories(from))).toBe(503);
    await importMemories(to, exportMemories(from));
    for (const user of ["ann", "张三"]) {
      expect(await to.list(user, { limit: 600 })).toEqual(await from.list(user, { limit: 600 }));
    }
  });
}
