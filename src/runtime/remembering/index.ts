export { rememberExchange } from "./exchange.ts";
export { recallFor } from "./recall.ts";
export { memoryTools } from "./tools.ts";
