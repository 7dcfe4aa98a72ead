import { describe } from "vitest";
import { freshDatabase, skipPostgres } from "../stores/postgres/server.test-kit.ts";
import { memoryContract } from "./contract.test-kit.ts";
import { postgresMemory } from "./postgres.ts";

describe.skipIf(skipPostgres)("memory in Postgres", () => {
  memoryContract(async () => {
    const url = await freshDatabase();
    return (options) => postgresMemory(url, options);
  });
});
