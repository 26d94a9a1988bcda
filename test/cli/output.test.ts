import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { folder } from "../support/cli.js";

const path = (relative: string) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
const dump = ["--config-dump", path("docs/example/config-dump.json")];

function inShell(script: string, args: string[]) {
  const command = [process.execPath, "--import", "tsx", path("src/cli/main.ts"), ...args];
  const env = { ...process.env, TSX_DISABLE_CACHE: "1", OUT: join(folder(), "out") };
  return { ...spawnSync("sh", ["-c", script, "sh", ...command], { env, encoding: "utf8" }), out: env.OUT };
}

test("output that is cut short, as by a disk that fills, gives exit code 2", () => {
  const { status, stderr, out } = inShell('ulimit -f 1 && exec "$@" > "$OUT"', ["render", "--release=v1.9", ...dump]);
  expect(statSync(out).size).toBeGreaterThan(0);
  expect([status, stderr]).toEqual([2, expect.stringMatching(/^patchwarden: cannot write the output: EFBIG[^\n]*\n$/)]);
});

test.each(["check", "diff"])("%s writes no colours to a pipe, in CI too, unless it is asked to", (command) => {
  const args = [command, path("docs/example/denied.yaml"), ...dump];
  const plain = inShell('unset FORCE_COLOR NO_COLOR; CI=true exec "$@"', args);
  const coloured = inShell('unset NO_COLOR; FORCE_COLOR=1 exec "$@"', args);
  expect(coloured.stdout).not.toBe(plain.stdout);
  expect([stripVTControlCharacters(coloured.stdout), coloured.stderr]).toEqual([plain.stdout, plain.stderr]);
});

test.skipIf(!existsSync("/dev/full"))("a denial that cannot be written gives 2 as well, with nowhere to say so", () => {
  const args = ["check", path("docs/example/denied.yaml"), ...dump];
  expect(inShell('exec "$@" > /dev/full 2>&1', args).status).toBe(2);
});
