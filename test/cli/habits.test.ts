import { chmodSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { Ajv } from "ajv";
import { afterEach, describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { findBinaries } from "../../src/cli/binaries.js";
import { examples } from "../../src/cli/help.js";
import { program } from "../../src/cli/program.js";
import { unlimited } from "../../src/lib/budget.js";
import { catalogue } from "../../src/review/catalogue.js";
import { parseMerge } from "../../src/rewrite/merge/parse.js";
import { ExpansionError, orProblem } from "../../src/rewrite/problem.js";
import { file, folder, patchwarden } from "../support/cli.js";

/** The command with its flags read, and not run. */
function parsed(name, ...args) {
  const command = program().commands.find((each) => each.name() === name);
  return { command, ...command.parseOptions(args) };
}

describe("explain", () => {
  test.each(["PW205", "pw205", "205", "[PW205]"])("gives the text of %s", async (asked) => {
    const { status, stdout } = await patchwarden("explain", asked);
    expect([status, stdout]).toEqual([0, expect.stringContaining(catalogue.PW205.detail)]);
  });

  test("lists all codes, searches them, and refuses one that does not exist", async () => {
    expect((await patchwarden("explain")).stdout.trim().split("\n")).toHaveLength(Object.keys(catalogue).length);
    expect((await patchwarden("explain", "drain")).stdout).toContain("PW501");
    expect(await patchwarden("explain", "PW999")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("PW999"),
    });
  });
});

describe("--help", () => {
  test.each(program().commands.map((command) => command.name()))(
    "of %s has examples with flags that exist",
    async (name) => {
      const { stdout } = await patchwarden(name, "--help");
      for (const [, args] of examples[name]) {
        expect(stdout).toContain(`patchwarden ${name} ${args}`);
        expect(parsed(name, ...args.match(/'[^']*'|\S+/g)).unknown).toEqual([]);
      }
    },
  );

  test("has the rare flags last", async () => {
    const [common, rare] = (await patchwarden("check", "--help")).stdout.split("Rarely needed:");
    expect([common.includes("--resources"), common.includes("--twin-dir <"), rare.includes("--twin-dir")]).toEqual([
      true,
      false,
      true,
    ]);
    expect(rare.match(/^\S.*:$/gm)).toEqual(["Examples:"]);
  });
});

test.each(["bash", "zsh", "fish"])("the completion for %s has every command and flag", async (shell) => {
  const { stdout } = await patchwarden("completion", shell);
  for (const command of program().commands)
    for (const word of [command.name(), ...command.options.map(({ long }) => long.slice(2))])
      expect(stdout).toContain(word);
});

describe("schema", () => {
  const validator = async (name) =>
    new Ajv({ strictTypes: false, validateFormats: false }).compile(
      JSON.parse((await patchwarden("schema", name)).stdout),
    );

  test("writes a file for each", async () => {
    const path = folder();
    await patchwarden("schema", "--to-files", path);
    expect(readdirSync(path)).toEqual(["guardrail.schema.json", "merge.schema.json", "test.schema.json"]);
  });

  test("of guardrails and test files refuses a misspelt field", async () => {
    const [guardrail, suite] = [await validator("guardrail"), await validator("test")];
    const withSpec = (spec) => ({
      apiVersion: "patchwarden.dev/v1alpha1",
      kind: "PatchGuardrail",
      metadata: { name: "a" },
      spec,
    });
    expect([{ profile: "baseline" }, { profil: "baseline" }].map((spec) => guardrail(withSpec(spec)))).toEqual([
      true,
      false,
    ]);
    const cases = ["expect", "expects"].map((key) => [{ name: "a", apply: ["a.yaml"], [key]: "denied" }]);
    expect(cases.map((each) => suite({ version: 1, cases: each }))).toEqual([true, false]);
  });

  test.each([
    ["{scope: route, select: {httpRoute: a, rule: 0}, merge: {}}", true],
    ["{scope: cluster, select: {backend: extAuth}, replace: [health_checks], merge: {health_checks: []}}", true],
    ["{scope: httpFilter, first: true, add: {name: a}}", true],
    ["{scope: route, select: {rule: 0}, merge: {}}", false],
    ["{scope: routes, merge: {}}", false],
    ["{scope: connectionManager, add: {name: a}}", false],
    ["{scope: httpFilter, merge: {}}", false],
    ["{scope: httpFilter, first: false, add: {name: a}}", false],
    ["{scope: cluster, select: {listener: a}, add: {name: a}}", false],
    ["{scope: cluster, add: {}}", false],
    ["{scope: listener}", false],
  ])("of merges agrees with their reader on %s", async (text, isValid) => {
    const read = orProblem(() => parseMerge(parse(text), "", loadRelease().schema, unlimited()));
    const fits = (await validator("merge"))({ version: 1, merges: [parse(text)] });
    expect([fits, !(read instanceof ExpansionError)]).toEqual([isValid, isValid]);
  });
});

describe.runIf(process.platform === "linux")("binaries", () => {
  afterEach(() => void (vi.unstubAllEnvs(), vi.restoreAllMocks()));

  async function twinOf(args, variable = undefined) {
    const binary = file("\nmod\tgithub.com/envoyproxy/gateway\tv1.9.0\t", "envoy-gateway");
    chmodSync(binary, 0o755);
    vi.stubEnv("PATH", dirname(binary)).stubEnv("KUBECONFIG", "config").stubEnv("PATCHWARDEN_ENVOY_GATEWAY", variable);
    vi.spyOn(process.stderr, "write").mockReturnValue(true);
    const { command } = parsed("check", ...args);
    await findBinaries(command);
    return command.opts().envoyGateway?.replace(binary, "found");
  }

  test.each([
    [["--envoy-gateway", "envoy-gateway"], "found"],
    [["--envoy-gateway", "./other"], "./other"],
    [["--resources", "stored"], "found"],
    [["--from", "main", "--release", "v1.9"], "found"],
    [["--from", "main", "--release", "v1.10"], undefined],
    [["--resources", "stored", "--base", "base.json"], undefined],
    [[], undefined],
  ])("with %j the twin is %s", async (args, expected) => {
    expect(await twinOf(args)).toBe(expected);
  });

  test("an empty variable turns the search off, and a name that is nowhere is an error", async () => {
    expect(await twinOf(["--offline"], "")).toBeUndefined();
    await expect(twinOf(["--envoy-gateway", "nowhere"])).rejects.toThrow("nowhere is not on the PATH");
  });
});
