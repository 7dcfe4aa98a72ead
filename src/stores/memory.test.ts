import { storeContract } from "./contract.test-kit.ts";
import { memoryStore } from "./memory.ts";

storeContract(async () => memoryStore());
