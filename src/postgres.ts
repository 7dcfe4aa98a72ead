export { postgresStore } from "./stores/postgres/index.ts";
