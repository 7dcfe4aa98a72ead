export { backgroundOf, usersWordsOn } from "./background.ts";
export { forgetExchanges, rememberExchange } from "./exchange.ts";
export { recallFor } from "./recall.ts";
export { withoutPlaceholders } from "./redaction.ts";
