/** BFCL's rules for matching calls against a record's accepted answers. A record passes or fails whole. */
import { type Dict, equal, Float, isDict, type Kind, kindOf, type Value } from "./python-json.ts";
import type { BfclRecord, ExpectedCall, Parameter } from "./records.ts";

export interface Call {
  readonly name: string;
  readonly input: Dict;
}

const KINDS: Readonly<Record<string, Kind>> = {
  string: "string",
  any: "string",
  integer: "int",
  float: "float",
  boolean: "bool",
  array: "list",
  tuple: "list",
  dict: "dict",
};

/** Each expected call takes the first call that fits it, and never gives it back, as upstream. */
export function passes(
  { functions, expected }: Pick<BfclRecord, "functions" | "expected">,
  calls: readonly Call[],
): boolean {
  const unused = [...calls];
  const takesOne = (wanted: ExpectedCall): boolean => {
    const schema = functions.find(({ name }) => name === wanted.name)?.parameters ?? {};
    const found = unused.findIndex((call) => callFits(schema, wanted, call));
    return found >= 0 && unused.splice(found, 1).length > 0;
  };
  return calls.length === expected.length && expected.every(takesOne);
}

function callFits(
  { properties = {}, required = [] }: Parameter,
  { name, accepted }: ExpectedCall,
  call: Call,
): boolean {
  const isAccepted = ([key, value]: [string, Value]): boolean => {
    const [parameter, values] = [properties[key], accepted[key]];
    return Array.isArray(values) && parameter !== undefined && argumentFits(parameter, values, value);
  };
  return (
    call.name === name &&
    required.every((key) => key in call.input) &&
    Object.entries(call.input).every(isAccepted) &&
    Object.entries(accepted).every(([key, values]) => key in call.input || values.includes(""))
  );
}

export function argumentFits({ type = "", items }: Parameter, accepted: readonly Value[], given: Value): boolean {
  const value = type === "float" && typeof given === "number" ? new Float(given) : given;
  const [declared, answered, itemKind] = [KINDS[type], firstKindOf(accepted), KINDS[items?.type ?? ""]];
  if (kindOf(value) !== declared && kindOf(value) !== answered) return false;
  if (declared === "list" && Array.isArray(value)) {
    const kindsFit = (list: Value): boolean =>
      !Array.isArray(list) || value.every((item) => [itemKind, firstKindOf(list)].includes(kindOf(item)));
    if (!accepted.some(kindsFit)) return false;
  }
  // An answer of another kind than the declared one is a variable's name, and is taken literally.
  if (answered !== undefined && answered !== declared) return accepted.some((each) => equal(each, value));
  if (isDict(value)) return accepted.some((template) => dictFits(template, value));
  if (!Array.isArray(value)) return accepted.some((each) => alike(each, value));
  const itemFits = itemKind === "dict" ? dictFits : alike;
  return accepted
    .map((list) => (list === "" ? [] : list))
    .some(
      (list) =>
        Array.isArray(list) && list.length === value.length && list.every((item, at) => itemFits(item, value[at])),
    );
}

function firstKindOf(accepted: readonly Value[]): Kind | undefined {
  const first = accepted.find((each) => each !== "");
  return first === undefined ? undefined : kindOf(first);
}

function dictFits(template: Value, value: Value | undefined): boolean {
  if (!isDict(template) || !isDict(value)) return false;
  return Object.keys({ ...template, ...value }).every((key) => {
    const accepted = template[key];
    return (
      Array.isArray(accepted) &&
      (key in value ? accepted.some((each) => alike(each, value[key])) : accepted.includes(""))
    );
  });
}

function alike(left: Value, right: Value | undefined): boolean {
  const normal = (value: Value | undefined): Value | undefined =>
    typeof value === "string"
      ? value
          .replace(/[ ,./\-_*^]/g, "")
          .toLowerCase()
          .replaceAll("'", '"')
      : value;
  return equal(normal(left), normal(right));
}
