import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { catalogue } from "../src/review/catalogue.js";
import { patchwarden } from "./support/cli.js";
import { codesPage } from "./support/codes-page.js";
import { transcriptOf } from "./support/transcript.js";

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

test.each([
  ["README.md", { check: 1, trace: 0 }],
  ["docs/ls.md", { ls: 0 }],
])("%s shows what its commands print", async (page, expected) => {
  const statuses = {};
  for (const { command, shown } of transcriptOf(page)) {
    const args = command.replace("npx patchwarden ", "").split(" ");
    const { status, stdout, stderr } = await patchwarden(...args);
    expect({ stdout, stderr }).toEqual({ stdout: shown, stderr: "" });
    statuses[args[0]] = status;
  }
  expect(statuses).toEqual(expected);
});

const pages = ["README.md", ...filesIn("docs", ".md")];
const { files, scripts } = JSON.parse(read("package.json"));

test.each(pages)("%s names only npm scripts that exist", (page) => {
  const named = [...read(page).matchAll(/npm run ([\w:-]+)/g)].map(([, script]) => script);
  expect(named.filter((script) => !(script in scripts))).toEqual([]);
});

const linksIn = (page: string) =>
  [...read(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].map(([link, path, anchor]) => ({
    link,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));

const anchorsIn = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(pages)("the links in %s lead somewhere", (page) => {
  const broken = linksIn(page).filter(
    ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsIn(target).includes(anchor)),
  );
  expect(broken.map(({ link }) => link)).toEqual([]);
});

test("the package holds all that its README links", () => {
  const isPacked = (path: string) => files.some((entry) => path === entry || path.startsWith(`${entry}/`));
  expect(linksIn("README.md").filter(({ target }) => !isPacked(target))).toEqual([]);
});
