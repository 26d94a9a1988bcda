import { expect, test } from "vitest";
import { schemaFaults } from "../../src/lib/json-schema.js";
import { fieldPath } from "../../src/lib/text.js";

const schema = {
  type: "object",
  required: ["name"],
  properties: {
    name: { type: "string", minLength: 1, maxLength: 3 },
    action: { type: "string", enum: ["Deny", "Warn"] },
    count: { type: "integer", minimum: 0 },
    expires: { type: "string", format: "date-time" },
    labels: { type: "object", additionalProperties: { type: "string" } },
    value: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
    rules: { type: "array", maxItems: 2, items: { type: "object", properties: { reason: { type: "string" } } } },
  },
};

test.each([
  [{ count: null, value: { any: [1] }, expires: "2027-01-31T12:00:00+01:00" }, []],
  [{ name: null }, ["name: it is missing"]],
  [{ name: "" }, ["name: it must not be empty"]],
  [{ name: "four" }, ["name: it is longer than 3 characters"]],
  [{ action: "deny" }, ["action: it must be one of Deny, Warn"]],
  [{ action: 1 }, ["action: it must be a string, not a number"]],
  [
    { count: -1, expires: "2027-01-31" },
    ["count: it must be at least 0", "expires: it must be a time such as 2027-01-31T12:00:00Z"],
  ],
  [
    { labels: { "a/b": true, 0: [] } },
    ["labels.0: it must be a string, not a list", "labels.a/b: it must be a string, not a boolean"],
  ],
  [{ rules: [{}, {}, {}] }, ["rules: it has more than 2 items"]],
  [
    { rules: [null, { reasn: "a" }] },
    ["rules[0]: it must be an object, not null", 'rules[1].reasn: there is no field "reasn" (write reason)'],
  ],
  [JSON.parse('{"__proto__": 1}'), ['__proto__: there is no field "__proto__"']],
])("%j", (fields, expected) => {
  const faults = schemaFaults({ name: "a", ...fields }, schema);
  expect(faults.map(({ path, cause, fix }) => `${fieldPath(path)}: ${cause}${fix ? ` (${fix})` : ""}`)).toEqual(
    expected,
  );
});
