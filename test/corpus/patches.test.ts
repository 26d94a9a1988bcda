import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { categoryOf, explain, isError, severityOf } from "../../src/checks/finding.js";
import { judgeChange, review } from "../../src/review/review.js";
import { corpus, readCorpus, worldOf } from "../support/corpus.js";

const cases = readdirSync(corpus("patches")).map((file) => ({
  name: file.replace(".json", ""),
  ...readCorpus(`patches/${file}`),
}));
const world = await worldOf({
  configDump: [corpus("worlds/shop/config-dump.json")],
  resources: [corpus("worlds/shop/stored.yaml")],
});
const { signal } = new AbortController();
const reviewOf = (policy) => review({ change: { after: policy } }, world, signal);

const isNoise = (finding) => severityOf(finding) !== "info" && !["drain", "advice"].includes(categoryOf(finding));

describe("the verdict", () => {
  test.each(cases)("$name: $verdict", async ({ policy, verdict, outcome }) => {
    const { allowed, findings } = await reviewOf(policy);
    const said = findings.filter(isNoise).map(explain);
    if (verdict === "allow") return expect(said).toEqual([]);
    expect(said).not.toEqual([]);
    if (verdict !== "deny") return;
    expect(allowed, said.join("\n")).toBe(false);
    if (outcome === "gateway-rejects") expect(findings.filter(isError).map(categoryOf)).toContain("gateway");
    else expect(findings.filter(isError).map(categoryOf), said.join("\n")).not.toContain("gateway");
  });
});

describe("what Envoy then holds", () => {
  test.each(cases.filter(({ outcome }) => outcome === "applied"))("$name", async (recorded) => {
    const [{ simulation, drains }] = await judgeChange({ change: { after: recorded.policy } }, world, signal);
    const changed = simulation.changes
      .filter(({ type }) => ["Listener", "RouteConfiguration", "Cluster"].includes(type))
      .map(({ type, name, after }) => [`${type} ${name}`, after ?? null]);
    const untyped = Object.entries(recorded.changed).map(([key, resource]) => {
      const { "@type": _type, ...body } = resource ?? {};
      return [key, resource && body];
    });
    expect(Object.fromEntries(changed)).toEqual(Object.fromEntries(untyped));
    expect(drains.filter(({ scope }) => scope === "listener").map(({ listener }) => listener)).toEqual(
      recorded.drainingListeners,
    );
  });
});
