// Test files share a process and its modules, so each must leave the process as it found it.
import { afterAll, vi } from "vitest";

const env = { ...process.env };
const cwd = process.cwd();

vi.mock = vi.doMock = (): never => {
  throw new Error("vi.mock misses modules that an earlier file has loaded. Use vi.spyOn on `import * as` instead.");
};

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
  for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
});
