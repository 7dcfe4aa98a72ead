import assert from "node:assert/strict";
import { test } from "node:test";
import { total } from "./total.mjs";

test("nine cups cost the full price", () => assert.equal(total([{ cents: 600, count: 9 }]), 5400));
test("ten cups are 10% off", () => assert.equal(total([{ cents: 600, count: 10 }]), 5400));
