export { type LocalModelSettings, localEmbedder, localModel } from "../models/local/index.ts";
