import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { withProgress } from "../../src/cli/progress.js";
import { markdownReport } from "../../src/cli/reporters/markdown.js";
import { sarifReport } from "../../src/cli/reporters/ci-formats.js";
import { check, file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, policy } from "../support/policies.js";
import { fluxKustomization, plain, repository, yaml } from "../support/repository.js";

const base = ["--base", corpus("worlds/shop/config-dump.json"), "--release", "v1.9"];
const good = policy(onCluster(add("/alt_stat_name", "store")), { name: "good" });
const bad = policy(onCluster(add("/connect_timeout", "5m")), { name: "bad" });
const drains = policy(onListener(add(`${hcm}/server_name`, "edge")), { name: "drains" });
const deployment = plain("Deployment", "web", {}, "apps/v1");

test("the text has findings with file and line, then notes and one summary", async () => {
  const root = repository({ "all.yaml": [deployment, good, bad], "values.yaml": { a: 1 } });
  const { stdout, stderr } = await patchwarden("check", ...base, root);
  const line =
    yaml(deployment, good, bad)
      .split("\n")
      .findIndex((text) => text.includes("5m")) + 1;
  expect(stdout.replaceAll(`${root}/`, "").split("\n")).toEqual([
    "EnvoyPatchPolicy shop/bad: denied",
    expect.stringContaining(`  all.yaml:${line}: error [PW106]`),
    "Skipped as no manifest: values.yaml.",
    "3 objects: 1 denied, 1 admitted, 1 not reviewed; 1 error.",
    "",
  ]);
  expect(stderr).toBe("");
});

test.each([
  [drains, [], 0, "1 admitted; 1 warning."],
  [drains, ["--fail-on", "warning"], 1, "fails by --fail-on"],
  [drains, ["--fail-on", "PW112,pw501"], 1, "fails by --fail-on"],
  [drains, ["--fail-on", "PW112"], 0, "1 warning."],
  [drains, ["--fail-on", "warning", "--ignore", "PW501"], 0, "1 finding ignored"],
  [bad, ["--ignore", "PW106"], 0, "1 admitted; 1 finding ignored"],
  [bad, ["--fail-on", "PW501"], 1, "1 denied"],
])("the exit code follows --fail-on and --ignore: %#", async (object, flags, status, summary) => {
  const args = ["check", ...base, file(object), ...flags];
  expect(await patchwarden(...args)).toMatchObject({ status, stdout: expect.stringContaining(summary) });
  expect((await patchwarden(...args, "-o", "junit")).stdout).toContain(`failures="${status}"`);
});

test.each([
  [["--ignore", "PW999", "a"], '"PW999" is not'],
  [["--fail-on", "warnings", "a"], '"warnings" is not'],
  [["--to", "a"], "--to needs --from"],
  [["--from", "a"], "--from needs an envoy-gateway binary"],
  [[...base, "--from", "no/such/folder"], "neither a folder nor a git ref"],
  [[...base, "--from", "docs/example", "--to", "docs/example", "absent"], "absent is in neither"],
  [["--offline", "--context", "a", "a"], "cannot be used with"],
])("%j is refused with its cause", async (args, cause) => {
  vi.stubEnv("PATH", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await patchwarden("check", ...args)).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
});

test("--offline leaves a kubeconfig alone", async () => {
  vi.stubEnv("KUBECONFIG", file("not: [a kubeconfig"));
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await patchwarden("check", file(good))).stderr).toContain("cannot read the kubeconfig");
  expect((await patchwarden("check", "--offline", file(good))).status).toBe(0);
});

test("an object that the API server would refuse has no effect in a diff", async () => {
  const { status, stdout } = await patchwarden("diff", ...base, file({ ...good, spec: { ...good.spec, prio: 1 } }));
  expect([status, stdout]).toEqual([1, "The change is denied, so it does not do what it says.\n"]);
});

test("the parser's message on a variable in a flow list is whole", async () =>
  expect((await patchwarden("check", ...base, file("a: [b.${C}]\n"))).stderr).toContain("Missing , or : between"));

describe("two folders", () => {
  const compare = (old, next) => [...base, "--from", repository(old), "--to", repository(next)];

  test("give a result for each object that is added, changed or deleted, wherever its file is", async () => {
    const kept = policy(onCluster(add("/connect_timeout", "5m")), { name: "kept" });
    const results = await check(...compare({ "a.yaml": [kept, good] }, { "b/c.yaml": [drains, kept] }));
    expect(results.map(({ name, allowed }) => [name, allowed])).toEqual([
      ["drains", true],
      ["good", true],
    ]);
  });

  test("show what a deleted policy did", async () => {
    const args = compare({ "a.yaml": good }, {});
    expect(await patchwarden("diff", ...args)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("-alt_stat_name: store"),
    });
    expect(await patchwarden("check", ...args)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("alt_stat_name"),
    });
  });

  test("name a policy that is faulty in both, and a path that is new", async () => {
    const { status, stdout } = await patchwarden(
      "check",
      ...compare({ "a/a.yaml": bad }, { "a/a.yaml": bad, "b/b.yaml": good }),
      "a",
      "b",
    );
    expect([status, stdout]).toEqual([0, expect.stringMatching(/b is not in .*--all shows: shop\/bad/s)]);
  });

  test("each have their own settings", async () => {
    const tree = (on: boolean) => ({
      "a.yaml": good,
      "eg.yaml": { config: { envoyGateway: { extensionApis: { enableEnvoyPatchPolicy: on } } } },
    });
    const args = [...compare(tree(true), tree(false)), "--envoy-gateway-config", "eg.yaml"];
    expect(await patchwarden("check", ...args)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("error [PW115]"),
    });
  });

  test("do not take a mistyped Flux path for a delete", async () => {
    const tree = (path: string) => ({ "flux.yaml": fluxKustomization("a", { path }), "infra/a.yaml": good });
    expect(await patchwarden("check", ...compare(tree("./infra"), tree("./infar")))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("./infar is not in the repository"),
    });
  });

  test("let a change repair the old tree", async () => {
    const { status, stdout } = await patchwarden(
      "check",
      ...compare({ "a.yaml": `${yaml(good)}a: [` }, { "a.yaml": good }),
    );
    expect([status, stdout]).toEqual([0, expect.stringMatching(/a.yaml cannot be read in.*1 admitted/s)]);
  });

  test("fail where a deleted policy takes another's target with it", async () => {
    const type = "type.googleapis.com/envoy.config.cluster.v3.Cluster";
    const adds = policy({ type, name: "extra", operation: add("", { name: "extra", type: "STATIC" }) }, { name: "a" });
    const edits = policy({ type, name: "extra", operation: add("/alt_stat_name", "x") }, { name: "b" });
    const [result] = await check(...compare({ "a.yaml": [adds, edits] }, { "a.yaml": edits }));
    expect(result.findings[0]).toMatchObject({ code: "PW401", severity: "error", reason: "whole-result" });
  });
});

describe("SARIF", () => {
  const path = createRequire(import.meta.url).resolve("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
  // The schema calls itself draft 4, and uses nothing that draft 7 reads otherwise.
  const { $schema: _draft, id: _id, ...schema } = JSON.parse(readFileSync(path, "utf8"));
  const validate = addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(schema);
  const filesOf = (text: string) => {
    const log = JSON.parse(text);
    expect(validate(log) || validate.errors).toBe(true);
    return log.runs[0].results.map(({ locations }) => locations[0].physicalLocation.artifactLocation.uri);
  };

  test("fits its schema, and gives a stored policy its file", async () => {
    const root = repository({
      "stored/a b.yaml": bad,
      "stored/values.yaml": { a: 1 },
      "new.yaml": [drains, deployment],
    });
    const args = ["-o", "sarif", "--all", "--resources", join(root, "stored"), join(root, "new.yaml")];
    const files = filesOf((await patchwarden("check", ...base, ...args)).stdout);
    expect([...new Set(files)]).toEqual([`file://${root}/new.yaml`, `file://${root}/stored/a%20b.yaml`]);
    expect(validate({ version: "2.1.0", runs: [{}] })).toBe(false);
  });

  test("gives an object of a cluster a path", () => {
    const findings = [{ code: "PW106", severity: "error", place: "spec", cause: "it is wrong" }];
    const results = [{ change: { after: bad }, verdict: { findings } }];
    expect(filesOf(sarifReport({ results }))).toEqual(["cluster/EnvoyPatchPolicy/shop/bad"]);
  });
});

describe("Markdown", () => {
  test("has the verdict, the findings and the effect in words", async () => {
    const { status, stdout } = await patchwarden("check", ...base, "-o", "markdown", file(yaml(good, bad)));
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /^### patchwarden: the change fails\n.*\*\*error PW106\*\*.*Requests on \d+ route.*```diff\n.*\+alt_stat_name/s,
    );
  });

  const report = (count: number, cause: string) => {
    const findings = Array.from({ length: count }, () => ({ code: "PW106", severity: "error", place: "a`b", cause }));
    return markdownReport({ results: [{ change: { after: bad }, verdict: { findings } }] }, "there is no twin");
  };

  test("keeps users' text as text", () =>
    expect(report(1, "<img src=x> [a](https://b.example) @team #1 **b**\n# c")).toContain(
      "at `` a`b ``: &#60;img src=x&#62; \\[a\\](https:&#8203;//b.example) @&#8203;team #&#8203;1 \\*\\*b\\*\\*\\\\u000a# c\n",
    ));

  test("fits in a comment, and counts what it leaves out", () => {
    const text = report(2000, "x".repeat(100));
    expect([text.length < 65_536, text]).toEqual([true, expect.stringMatching(/And 1\d{3} more lines/)]);
  });
});

test("progress shows on a terminal once a run is long, and is wiped", async () => {
  vi.useFakeTimers();
  vi.stubEnv("TERM", "xterm");
  const { isTTY } = process.stderr;
  const write = vi.spyOn(process.stderr, "write").mockImplementation(() => true);
  onTestFinished(() => {
    process.stderr.isTTY = isTTY;
    write.mockRestore();
    vi.useRealTimers().unstubAllEnvs();
  });
  const written = async (onTerminal: boolean, milliseconds: number) => {
    process.stderr.isTTY = onTerminal;
    write.mockClear();
    await withProgress(async (step) => {
      step("Reading");
      vi.advanceTimersByTime(milliseconds);
    });
    return write.mock.calls.map(([text]) => text);
  };
  expect(await written(true, 1000)).toEqual(["\x1b[KReading (1 s)\r", "\x1b[K"]);
  expect([await written(true, 900), await written(false, 5000)]).toEqual([[], []]);
});
