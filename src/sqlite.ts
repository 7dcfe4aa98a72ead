export { sqliteStore } from "./stores/sqlite/index.ts";
