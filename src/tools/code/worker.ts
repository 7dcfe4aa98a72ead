// The thread in which a program runs. Other files import only its types.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type JSValueHandle, QuickJS } from "quickjs-wasi";
import type { JsonObject } from "../../core/index.ts";

export interface Setup {
  readonly wasm: object;
  readonly guest: string;
  readonly code: string;
  readonly names: readonly string[];
  readonly seed: number;
  readonly timeZone?: string;
  readonly seconds: number;
  readonly memoryMb: number;
  readonly outputChars: number;
}

/** What moves the program on: its start, or one call's result. `now` is its clock until the next. */
export interface Turn {
  readonly now: number;
  readonly result?: { readonly id: number; readonly kind: "text" | "json" | "failure"; readonly text: string };
}

/** What the program did before it could get no further. */
export interface Report {
  readonly calls: readonly { readonly id: number; readonly name: string; readonly input: JsonObject }[];
  readonly logs: readonly string[];
  readonly end?:
    | { readonly json?: string }
    | { readonly error: string; readonly stack?: string; readonly hint?: string; readonly isOutOfTime?: boolean };
}

async function serve(port: MessagePort, setup: Setup): Promise<void> {
  const { code, timeZone } = setup;
  // QuickJS seeds Math.random from its first look at the clock.
  let now = setup.seed;
  let leftMs = setup.seconds * 1000;
  let deadline = Number.POSITIVE_INFINITY;
  const zone = timeZone && new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  const vm = await QuickJS.create({
    wasm: setup.wasm as never,
    memoryLimit: setup.memoryMb * 2 ** 20,
    interruptHandler: () => performance.now() > deadline,
    timezoneOffset: zone
      ? (seconds: number) => {
          const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(zone.format(seconds * 1000)) ?? [];
          return (sign === "+" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
        }
      : "host",
    wasi: (memory: { readonly buffer: ArrayBuffer }) => ({
      clock_time_get(_clock: number, _precision: bigint, at: number): number {
        new DataView(memory.buffer).setBigUint64(at, BigInt(now) * 1_000_000n, true);
        return 0;
      },
    }),
  });
  const given = [vm.newString(JSON.stringify(setup.names)), vm.newNumber(setup.outputChars)];
  const guest = vm.callFunction(vm.evalCode(setup.guest, "runtime"), vm.undefined, ...given);
  const [start, settle, take] = ["start", "settle", "take"].map((name) => guest.getProp(name));

  port.on("message", (turn: Turn) => {
    now = turn.now;
    deadline = performance.now() + leftMs;
    let failure: Report["end"];
    try {
      const { result } = turn;
      // The program's first line stays the first.
      const values = result
        ? [vm.newNumber(result.id), vm.newString(result.kind), vm.newString(result.text)]
        : [vm.evalCode(`(async function () {${code}\n})`, "program")];
      vm.callFunction((result ? settle : start) as JSValueHandle, vm.undefined, ...values).dispose();
      for (const value of values) value.dispose();
      vm.executePendingJobs();
    } catch (error) {
      const { name, message, stack } = error as Error;
      failure = { error: `${name}: ${message}`, stack };
    }
    leftMs = deadline - performance.now();
    deadline = performance.now() + 1000;
    let report: Report = { calls: [], logs: [] };
    try {
      report = JSON.parse(vm.callFunction(take as JSValueHandle, vm.undefined).consume((text) => text.toString()));
    } catch (error) {
      failure ??= { error: String(error) };
    }
    const end = failure ?? report.end;
    const isOutOfTime = leftMs < 0 && (!end || "error" in end);
    port.postMessage({ ...report, end: isOutOfTime ? { error: "", ...end, isOutOfTime } : end } satisfies Report);
  });
}

if (parentPort) void serve(parentPort, workerData);
