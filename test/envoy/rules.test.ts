import { expect, test } from "vitest";
import { cases } from "./cases/index.js";
import { codesOf } from "./judge.js";

test.each(cases)("$title", ({ versions, code }) => {
  expect(codesOf(versions)).toEqual(code ? [code] : []);
});
