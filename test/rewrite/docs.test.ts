import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { admit } from "./world.js";

const examplesIn = (page) =>
  [...readFileSync(new URL(`../../docs/${page}.md`, import.meta.url), "utf8").matchAll(/```yaml\n([^]*?)```/g)].map(
    ([, text]) => parse(text),
  );

const objects = ["rewrites", "templates"].flatMap(examplesIn).filter(({ kind }) => kind);

test.each(objects)("the example $metadata.name is admitted", async (object) => {
  const { allowed, codes, text } = await admit(object);
  expect([allowed, codes.filter((code) => code > "PW721")], text).toEqual([true, []]);
});

test("the example of a repair is stored as the page says", async () => {
  const [written, stored] = examplesIn("rewrites");
  expect((await admit(written)).operations).toEqual([stored]);
});
