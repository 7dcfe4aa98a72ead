import { expect, test } from "vitest";
import { splitOpening } from "./opening.ts";

test("a grammar's fixed opening is taken off it", () => {
  expect(splitOpening('root ::= "A:\\x0a天" reply\nreply ::= [0-9]\n')).toEqual({
    opening: "A:\n天",
    rest: "root ::= reply\nreply ::= [0-9]\n",
  });
});

test.each([undefined, 'root ::= "" reply\n', 'root ::= "a" b | "c"\n', 'root ::= "a"? b\n', 'root ::= "a\\n" b\n'])(
  "any other grammar is left whole: %s",
  (grammar) => expect(splitOpening(grammar)).toEqual({ opening: "", rest: grammar }),
);
