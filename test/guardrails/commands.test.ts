import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { check, file, folder, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { blueCluster, byRed, cluster, guardrail, route, table } from "./world.js";

const [dump, stored] = ["config-dump.json", "stored.yaml"].map((name) => corpus(`worlds/merged/${name}`));
const blocks = (page, language) =>
  [...readFileSync(`docs/${page}`, "utf8").matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(
    ([, text]) => text,
  );

describe("patchwarden test", () => {
  const onBlue = byRed(cluster("/connect_timeout", "1s", blueCluster));
  const suite = (cases, more = {}, rule = { profile: "restricted" } as object) =>
    file(
      stringify({ version: 1, base: [`shared=${dump}`], resources: [stored, file(guardrail(rule))], cases, ...more }),
      "a.test.yaml",
    );

  test.each([
    [{ expect: "admitted" }, "expected admitted, but it was denied"],
    [{ expect: "denied", codes: ["PW602"] }, "expected PW602, which was not reported"],
    [{ expect: "denied", without: ["PW610"] }, "did not expect PW610"],
    [{ expect: "denied", message: "nothing of the kind" }, "no message has"],
  ])("fails a case with %j, and shows where it is and what was found", async (expectation, reason) => {
    const { status, stdout } = await patchwarden("test", suite([{ name: "one", object: onBlue, ...expectation }]));
    expect(status).toBe(1);
    expect(stdout).toMatch(new RegExp(`^FAIL one \\(.*a.test.yaml:8\\)\n  ${reason}.*\n  error \\[PW610\\]`));
  });

  test("reviews as the requester, and writes JUnit", async () => {
    const cases = [
      { name: "a <dev>", object: onBlue, asGroups: ["devs"], expect: "denied" },
      { name: "another", object: onBlue, as: "ann", expect: "admitted" },
    ];
    const path = suite(cases, {}, { profile: "restricted", requesters: { groups: ["devs"] } });
    const { status, stdout } = await patchwarden("test", dirname(path), "-o", "junit");
    expect(status).toBe(0);
    expect(stdout).toMatch(/tests="2" failures="0".*<testcase name="a &#60;dev&#62;"/s);
  });

  test("reviews at the time that a case gives", async () => {
    const rule = { validations: [{ name: "nights", expression: "now.getHours() < 6" }] };
    const at = (now, expect) => ({ name: now, object: onBlue, now, expect });
    const cases = [at("2027-01-04T05:00:00Z", "admitted"), at("2027-01-04T06:00:00Z", "denied")];
    expect((await patchwarden("test", suite(cases, {}, rule))).status).toBe(0);
  });

  test("does not pass a case that was never verified", async () => {
    const { status, stdout } = await patchwarden(
      "test",
      suite([{ name: "one", object: onBlue, expect: "denied" }], { base: [] }),
    );
    expect({ status, stdout }).toEqual({ status: 1, stdout: expect.stringContaining("list PW801 under codes") });
  });

  const sound = { name: "one", object: onBlue, expect: "denied" };
  test.each([
    ["an empty folder", () => folder(), /there is no case in it/],
    ["a missing folder", () => join(folder(), "none"), /none/],
    ["a newer format", () => suite([sound], { version: 2 }), /a.test.yaml:1: .*version: 1/],
    ["a mistyped member", () => suite([{ ...sound, code: [] }]), /a.test.yaml:\d+: cases\[0\]\.code: .*write codes/],
    ["an unknown code", () => suite([{ ...sound, without: ["PW6100"] }]), /no finding code PW6100/],
    ["a case with no object", () => suite([{ name: "one", expect: "admitted" }]), /the case has no object/],
    [
      "a broken guardrail",
      () => suite([sound], {}, { profile: "strict" }),
      /guardrail tenants: \[PW600\] spec\.profile/,
    ],
  ])("cannot run on %s", async (_name, path, message) => {
    expect(await patchwarden("test", path())).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  });
});

describe("check", () => {
  async function report(format) {
    const everyone = table({ op: "add", jsonPath: "$..routes[*]", path: "/route/timeout", value: "1s" });
    const path = file(stringify(byRed(everyone, { metadata: { name: "everyone" } })), "everyone.yaml");
    const sources = ["--base", dump, "--resources", stored, "--resources", file(guardrail({ profile: "restricted" }))];
    const own = file(byRed(route("/route/timeout", "30s")));
    const { status, stdout } = await patchwarden("check", path, own, "-o", format, ...sources);
    expect(status).toBe(1);
    const line =
      readFileSync(path, "utf8")
        .split("\n")
        .findIndex((text) => text.includes("- type:")) + 1;
    return { stdout, path, line };
  }

  test("writes SARIF with the file and the line of the operation", async () => {
    const { stdout, path, line } = await report("sarif");
    const { version, runs } = JSON.parse(stdout);
    const [result] = runs[0].results;
    expect(version).toBe("2.1.0");
    expect(result).toMatchObject({ ruleId: "PW610", level: "error" });
    expect(result.locations[0].physicalLocation).toEqual({
      artifactLocation: { uri: `file://${path}` },
      region: { startLine: line },
    });
    expect(runs[0].tool.driver.rules[result.ruleIndex].id).toBe("PW610");
  });

  test("writes JUnit with one case for each object", async () => {
    const { stdout, path, line } = await report("junit");
    expect(stdout).toContain('<testsuite name="patchwarden check" tests="2" failures="1">');
    expect(stdout).toContain(`file="${path}" line="${line}">\n      <failure message="${path}:${line}: error [PW610]`);
  });
});

test("the examples of the reference are sound", async () => {
  const specs = blocks("guardrails.md", "yaml").flatMap((text) => parse(text).spec ?? []);
  expect(specs.length).toBeGreaterThan(3);
  const results = await check(file(specs.map((spec, index) => guardrail(spec, `g${index}`))), "--resources", stored);
  // They name Gateways that this world lacks.
  expect(results.flatMap(({ findings }) => findings).filter(({ code }) => code !== "PW638")).toEqual([]);
});
