import { readdirSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { describe, expect, test } from "vitest";
import { explain, isError } from "../../src/findings/finding.js";
import { review } from "../../src/review/review.js";
import { file, patchwarden } from "../support/cli.js";
import { corpus, readCorpus, worldOf } from "../support/corpus.js";

const cases = readdirSync(corpus("patches")).map((name) => ({
  name: name.replace(".json", ""),
  ...readCorpus(`patches/${name}`),
}));
const dump = corpus("worlds/shop/config-dump.json");
const world = await worldOf({ configDump: [dump], resources: [corpus("worlds/shop/stored.yaml")] });
const reviewOf = (policy) => review({ change: { after: policy } }, world, new AbortController().signal);

const isNoise = (finding) => finding.severity !== "info" && !["drain", "advice"].includes(finding.category);

/** Read from Envoy Gateway's status message. Every other policy that it refuses has one operation. */
const failingOperation = {
  "bad-op-between-good-ops": 1,
  "field-one-chain-path-for-both-listeners": 0,
  "field-quic-twin-absent": 1,
  "remove-then-add-oneof": 0,
  "rename-listener-then-patch-old-name": 1,
  "second-op-cannot-see-default-value": 1,
  "test-fails-later-op-still-applies": 0,
};

describe("the verdict", () => {
  test.each(cases)("$name: $verdict", async ({ name, policy, verdict, outcome }) => {
    const { allowed, findings } = await reviewOf(policy);
    const said = findings.filter(isNoise).map(explain);
    if (verdict === "allow") return expect(said).toEqual([]);
    expect(said).not.toEqual([]);
    if (verdict !== "deny") return;
    expect(allowed, said.join("\n")).toBe(false);
    const dropped = findings.filter((finding) => isError(finding) && finding.category === "gateway");
    if (outcome !== "gateway-rejects") return expect(dropped.map(explain)).toEqual([]);
    expect(dropped[0].place).toContain(`spec.jsonPatches[${failingOperation[name] ?? 0}]`);
  });
});

/** The listeners, route tables and clusters that `render` prints, keyed as in a recording. */
async function rendered(...files: string[]) {
  const { configs } = JSON.parse((await patchwarden("render", "--config-dump", dump, ...files)).stdout);
  const resources = configs.flatMap((section) => [
    ...(section.dynamic_listeners ?? []).map((entry) => entry.active_state.listener),
    ...(section.dynamic_route_configs ?? []).map((entry) => entry.route_config),
    ...(section.dynamic_active_clusters ?? []).map((entry) => entry.cluster),
  ]);
  return Object.fromEntries(resources.map((item) => [`${item["@type"].split(".").at(-1)} ${item.name}`, item]));
}

describe("what Envoy then holds", async () => {
  const unpatched = await rendered();

  test.each(cases.filter(({ outcome }) => outcome === "applied"))("$name", async (recorded) => {
    const expected = Object.entries({ ...unpatched, ...recorded.changed }).filter(([, resource]) => resource);
    expect(await rendered(file(recorded.policy))).toEqual(Object.fromEntries(expected));

    const { drains } = await reviewOf(recorded.policy);
    const scoped = (wanted: string) => drains.filter(({ scope }) => scope === wanted).map(({ listener }) => listener);
    expect(scoped("listener")).toEqual(recorded.drainingListeners);
    // An update in place that only adds a chain drains nothing.
    const listeners = Object.entries(recorded.changed).filter(([key]) => key.startsWith("Listener "));
    const replacesChain = listeners.filter(([key, now]) => {
      const chains = (listener) => [...(listener?.filter_chains ?? []), listener?.default_filter_chain];
      return chains(unpatched[key]).some((old) => old && !chains(now).some((kept) => isDeepStrictEqual(old, kept)));
    });
    expect(scoped("filter-chains")).toHaveLength(Math.min(recorded.listenerUpdates.inPlace, replacesChain.length));
  });
});
