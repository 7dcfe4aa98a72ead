import { describe } from "vitest";
import { memoryContract } from "./contract.test-kit.ts";
import { scratchFile } from "./folder.test-kit.ts";
import { sqliteMemory } from "./sqlite.ts";

describe("memory in SQLite", () => {
  memoryContract(async () => {
    const path = scratchFile("memory.db");
    return (options) => sqliteMemory(path, options);
  });
});
