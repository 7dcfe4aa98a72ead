import { execFile } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sqliteStore } from "../stores/sqlite/index.ts";
import { memoryContract } from "./contract.test-kit.ts";
import { toyEmbedder } from "./embedder.test-kit.ts";
import { scratchFile } from "./folder.test-kit.ts";
import { sqliteMemory } from "./sqlite.ts";

describe("memory in SQLite", () => {
  memoryContract(async () => {
    const path = scratchFile("memory.db");
    return (options) => sqliteMemory(path, options);
  });

  test("processes that start together share the journal's file, and a reader sees their writes", async () => {
    const path = scratchFile("shared.db");
    const store = sqliteStore(path);
    const writer = `
      const { sqliteMemory } = await import(${JSON.stringify(new URL("./sqlite.ts", import.meta.url).href)});
      const memory = sqliteMemory(process.argv[1]);
      for (let n = 0; n < 25; n++) await memory.add("ann", [{ text: "note " + n }, { text: "city", topic: "city" }]);`;
    const flags = ["--import", "tsx", "--input-type=module", "--eval", writer, path];
    const writers = [1, 2].map(() => promisify(execFile)(process.execPath, flags));
    const memory = sqliteMemory(path);
    await Promise.all(writers);
    expect(await memory.search("ann", "note", { limit: 100 })).toHaveLength(50);
    expect(await memory.search("ann", "city")).toHaveLength(1);
    expect(await store.listRuns()).toEqual([]);
    await Promise.all([memory.close(), store.close()]);
  });

  test("what is forgotten is gone from the disk, keywords and user's name included", async () => {
    const path = scratchFile("memory.db");
    const onDisk = () =>
      readdirSync(dirname(path))
        .map((name) => readFileSync(join(dirname(path), name), "latin1"))
        .join();
    const memory = sqliteMemory(path, { embedder: toyEmbedder() });
    await memory.add("user-zyx", [{ id: "x", text: "qwxzv" }, { text: "jjkkq" }]);
    expect(onDisk()).toContain("qwxzv");
    await memory.forget("user-zyx", "x");
    expect(onDisk()).not.toContain("qwxzv");
    await memory.deleteUser("user-zyx");
    expect(onDisk()).not.toMatch(/jjkkq|user-zyx/u);
    await memory.close();
  });

  test("an embedder that hangs is given up on, and not waited for again at once", async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const embed = vi.fn(() => new Promise<never>(() => {}));
    const memory = sqliteMemory(":memory:", { embedder: { id: "hung", embed }, onWarning: () => {} });
    await Promise.all([memory.add("ann", [{ text: "tea" }]), vi.advanceTimersByTimeAsync(20_000)]);
    expect(await memory.search("ann", "tea")).toHaveLength(1);
    expect(embed).toHaveBeenCalledTimes(1);
  });

  test("a file of format 1 is searched by its stored keywords and vectors", async () => {
    const path = scratchFile("old.db");
    writeFileSync(path, gunzipSync(readFileSync(new URL("./fixtures/format-1.db.gz", import.meta.url))));
    const embedder = toyEmbedder();
    const memory = sqliteMemory(path, { embedder });
    const best = async (query: string) => (await memory.search("ann", query))[0];
    expect(await best("dog")).toMatchObject({ id: "pet", text: "My puppy runs fast", tainted: true, at: 1 });
    expect(await best("北京天气")).toMatchObject({ text: "默认查北京天气", kind: "preference", topic: "city" });
    expect(await sqliteMemory(path).search("ann", "running")).toMatchObject([{ id: "pet" }]);
    expect(embedder.passages).toEqual([]);
    await memory.close();
  });
});
