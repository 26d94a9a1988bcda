import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { catalogue } from "../src/review/catalogue.js";
import { patchwarden } from "./support/cli.js";
import { codesPage } from "./support/codes-page.js";

const read = (path: string) => readFileSync(path, "utf8");
const filesIn = (folder: string, ending: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

test("the page of codes is what `npm run codes` writes", () => {
  expect(read("docs/codes.md")).toBe(codesPage());
});

test("every code is named by a test", () => {
  const tests = filesIn("test", ".ts").map(read).join();
  expect(Object.keys(catalogue).filter((code) => !tests.includes(code))).toEqual([]);
});

test("the README's denial is what its command prints", async () => {
  const [, command, output] = /```console\n\$ npx patchwarden (.*)\n([^]*?)```/.exec(read("README.md"));
  expect(await patchwarden(...command.split(" "))).toEqual({ status: 1, stdout: output, stderr: "" });
});

const anchorsIn = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(["README.md", ...filesIn("docs", ".md")])("the links in %s lead somewhere", (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor && !anchorsIn(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
