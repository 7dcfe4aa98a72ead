export { ACCEPT_ENCODING, readAtMost, readBody } from "./body.ts";
export { redirectTarget, sendRequest, startRequest } from "./client.ts";
export { isLoopback, PROXY_VARIABLES, proxyIn } from "./proxy-variables.ts";
export type { HttpResponse, ResponseHeaders } from "./types.ts";
