// The page's one way into the runtime: the same pure fold that the driver uses.

export { decodeFile } from "../../src/core/decode.ts";
export * from "../../src/core/index.ts";
