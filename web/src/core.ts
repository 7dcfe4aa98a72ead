// The page's one way into the runtime: the same pure fold that the driver uses.
export * from "../../src/core/index.ts";
