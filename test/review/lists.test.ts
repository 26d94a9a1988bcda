import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { checks } from "../../src/checks/index.js";
import { rules } from "../../src/guardrails/rules/index.js";
import { catalogue, codeTables } from "../../src/review/catalogue.js";
import { findingsToShow } from "../../src/review/shown.js";
import { grade } from "../../src/review/grade.js";

test.each([
  ["checks", /Check$/, checks],
  ["guardrails/rules", /Rule$/, rules],
])("all that src/%s defines is in its list, once", async (folder, pattern, list) => {
  const root = new URL(`../../src/${folder}/`, import.meta.url);
  const files = readdirSync(root, { recursive: true }).filter((file) => file.endsWith(".ts"));
  const modules = await Promise.all(files.map((file) => import(new URL(file, root).pathname)));
  const defined = modules.flatMap(Object.entries).filter(([name, value]) => pattern.test(name) && value.codes);
  expect(defined.filter(([, value]) => !list.includes(value)).map(([name]) => name)).toEqual([]);
  expect(list).toHaveLength(defined.length);
});

test("no code is defined twice", () => {
  const ids = codeTables.flatMap(Object.keys);
  expect(ids.filter((id, index) => ids.indexOf(id) !== index)).toEqual([]);
});

test("once a policy trespasses, no finding of any code that rests on config is shown", () => {
  const guardrail = { name: "g" };
  const trespass = { code: catalogue.PW640, place: "spec", cause: "trespass", restsOn: [], guardrail, trespass: true };
  const others = Object.values(catalogue).flatMap((code) =>
    [undefined, guardrail].map((by) => ({ code, place: "spec", cause: "secret", restsOn: ["routes"], guardrail: by })),
  );
  const graded = [trespass, ...others].map((fact) => ({ fact, finding: grade(fact, {}) }));
  expect(findingsToShow(graded, false).map(({ cause }) => cause)).toEqual(["trespass"]);
});
