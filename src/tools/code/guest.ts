/**
 * The JavaScript that runs inside QuickJS before a program. It gives the program `tools` and `console`, and gives the
 * worker three functions. Only text passes between the two, so the program never holds an object of the host's.
 */
export const GUEST = `(function (namesJson, mostOutput) {
  const { parse, stringify } = JSON;
  const names = parse(namesJson);
  const waiting = new Map();
  let report = { calls: [], logs: [] };
  let nextId = 0;
  let output = 0;

  const keepData = (_key, value) => {
    if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
    if (value instanceof Error) return value.name + ": " + value.message;
    if (value instanceof Promise) throw new TypeError("A promise stands where its value should. Await it.");
    if (value instanceof Set) return [...value];
    return value instanceof Map ? Object.fromEntries(value) : value;
  };
  const textOf = (value) => (typeof value === "string" ? value : (stringify(value, keepData) ?? String(value)));
  const counted = (text) => {
    output += text.length;
    if (output <= mostOutput) return text;
    throw new RangeError("Its output passed the limit of " + mostOutput + " characters. Return or log less.");
  };
  const log = (...values) => void report.logs.push(counted(values.map(textOf).join(" ")));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log, table: log };

  const callerOf = (name) => (input = {}) => {
    if (typeof input !== "object" || input === null || Array.isArray(input)) {
      throw new TypeError("tools." + name + " takes one object of named arguments.");
    }
    // Made here, so that its stack has the program's own line.
    const error = new Error();
    const call = { id: nextId++, name, input: parse(stringify(input, keepData)) };
    report.calls.push(call);
    return new Promise((resolve, reject) => waiting.set(call.id, { resolve, reject, error }));
  };
  globalThis.tools = new Proxy(Object.fromEntries(names.map((name) => [name, callerOf(name)])), {
    get(known, name) {
      if (typeof name === "symbol" || name === "then" || name === "toJSON" || name in known) return known[name];
      throw new TypeError("There is no tool " + name + ". The tools are: " + names.join(", ") + ".");
    },
  });

  const fail = (error) => {
    const message = error instanceof Error ? error.name + ": " + error.message : "It threw " + textOf(error);
    report.end = { error: message, stack: String(error?.stack ?? ""), hint: error?.hint };
  };
  return {
    start(program) {
      const finish = (value) => {
        report.end = { json: value === undefined ? undefined : counted(stringify(value, keepData) ?? "null") };
      };
      program().then(finish).catch(fail);
    },
    settle(id, kind, text) {
      const { resolve, reject, error } = waiting.get(id);
      waiting.delete(id);
      if (kind === "failure") reject(Object.assign(error, { name: "ToolError" }, parse(text)));
      else resolve(kind === "text" ? text : parse(text));
    },
    take() {
      const taken = stringify(report);
      report = { calls: [], logs: [] };
      return taken;
    },
  };
})`;
