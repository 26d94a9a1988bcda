import { copyFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";
import { exampleFolder, shell } from "./install/packaging.js";
import { projectRoot, run, scratchDirectory, stopAll } from "./stack/index.js";

afterAll(stopAll);

async function tarball() {
  const clone = scratchDirectory("clone");
  await shell(
    clone,
    'git clone --quiet "$1" . && ln -s "$1/node_modules" . && npm pack && mv *.tgz package.tgz',
    projectRoot,
  );
  return join(clone, "package.tgz");
}

const gitUrl = () => `git+${pathToFileURL(projectRoot).href.replace(/\/$/, "")}`;

test.each([
  ["the npm pack tarball", tarball],
  ["a git URL", gitUrl],
])(
  "installed from %s, patchwarden checks policies outside the checkout",
  { timeout: 600_000 },
  async (_name, source) => {
    const folder = exampleFolder();
    writeFileSync(join(folder, "package.json"), '{ "private": true }');
    // The lock only steers npm to the versions in its cache. What the package does not depend on is pruned.
    copyFileSync(join(projectRoot, "package-lock.json"), join(folder, "package-lock.json"));
    await shell(folder, 'npm install "$1"', await source());
    expect(existsSync(join(folder, "node_modules/typescript"))).toBe(false);
    expect(existsSync(join(folder, "node_modules/patchwarden/manifests/chart/Chart.yaml"))).toBe(true);

    const check = (file: string) =>
      run(["env", "--chdir", folder, "node_modules/.bin/patchwarden", "check", "--config-dump", "dump.json", file]);
    expect(await check("good.json")).toMatchObject({ code: 0 });
    expect(await check("bad.json")).toMatchObject({ code: 1, stdout: expect.stringContaining("default_filter_chain") });
  },
);

test("the README's demo shows a denial and an admission", async () => {
  const { code, stdout } = await run(["env", "--chdir", projectRoot, "node_modules/.bin/tsx", "docs/example/demo.ts"]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/: denied\n.*\[PW205\].*: admitted\nWarning: \[PW501\]/s)]);
});
