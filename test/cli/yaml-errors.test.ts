import { expect, test } from "vitest";
import { parseDocuments } from "../../src/adapters/files/yaml.js";

test.each([
  "*hunter2",
  "|hunter2",
  ">hunter2",
  "!hunter2! a",
  "!a!hunter2 a",
  '"\\hunter2"',
  '"a" hunter2',
  "]hunter2",
  "@hunter2",
])("the error for the password %s has its line and not its text", (password) => {
  const parse = () => parseDocuments(`kind: Secret\nstringData:\n  password: ${password}\n`, "a.yaml");
  expect(parse).toThrow(/^a.yaml:3: (?!.*unter2).{12,}/);
});
