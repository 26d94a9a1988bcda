import { copyFileSync, existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";
import { transcriptOf } from "../support/transcript.js";
import { exampleFolder, shell } from "./install/packaging.js";
import { projectRoot, run, scratchDirectory, stopAll, tool } from "./stack/index.js";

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

/** Runs the commands of the CI tutorial, each of which must print what the page shows. */
async function followTutorial(folder: string) {
  const git = Object.fromEntries(
    ["AUTHOR", "COMMITTER"].flatMap((role) => [
      [`GIT_${role}_NAME`, "Test"],
      [`GIT_${role}_EMAIL`, "test@example.com"],
    ]),
  );
  const env = {
    ...git,
    PATCHWARDEN_ENVOY_GATEWAY: undefined,
    PATH: `${dirname(tool("envoy-gateway"))}:${process.env.PATH}`,
  };
  const steps = transcriptOf(join(projectRoot, "docs/ci.md"));
  const codes = [];
  for (const { command, shown } of steps) {
    const { code, stdout, stderr } = await run(["env", "--chdir", folder, "sh", "-ec", command], { env });
    expect(stdout.replace(/v1\.\d+\.\d+/, "v1.9.0"), `${command}\n${stderr}`).toBe(shown);
    if (code !== 0 || command.includes("patchwarden check")) codes.push(code);
  }
  expect(codes).toEqual([0, 1, 1]);
}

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
    expect(existsSync(join(folder, "node_modules/patchwarden/schemas/test.schema.json"))).toBe(true);

    const check = (file: string) =>
      run(["env", "--chdir", folder, "node_modules/.bin/patchwarden", "check", "--config-dump", "dump.json", file]);
    expect(await check("good.json")).toMatchObject({ code: 0 });
    expect(await check("bad.json")).toMatchObject({ code: 1, stdout: expect.stringContaining("default_filter_chain") });

    await followTutorial(folder);
  },
);

test("the README's demo shows a denial and an admission", async () => {
  const { code, stdout } = await run(["env", "--chdir", projectRoot, "node_modules/.bin/tsx", "docs/example/demo.ts"]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/: denied\n.*\[PW205\].*: admitted\nWarning: \[PW501\]/s)]);
});
