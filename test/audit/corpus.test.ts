import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { isAccepted, observe } from "../../src/features/status/gateway.js";
import { policyStatus } from "../../src/features/status/policy.js";
import { corpus, readCorpus } from "../support/corpus.js";
import { gateway, proxyWith, signal, worldWith } from "./gateway.js";

const cases = readdirSync(corpus("patches"))
  .map((name) => ({ name: name.replace(".json", ""), ...readCorpus(`patches/${name}`) }))
  // The recordings leave out endpoints and secrets.
  .filter(({ policy }) => !policy.spec.jsonPatches?.some(({ type }) => /(Secret|Assignment)$/.test(type)));

/** The proxy as it was recorded after the patch. */
function proxyAfter({ changed, outcome, envoyRejections }) {
  const proxy = proxyWith([]);
  let { config } = proxy.dump;
  for (const [key, held] of Object.entries(changed)) {
    const [, type, name] = /^(\w+) (.*)$/.exec(key);
    const { "@type": _type, ...resource } = held ?? {};
    config = held ? config.replace(type, name, resource) : config.remove(type, name);
  }
  const listeners = new Map(config.all("Listener").map((active) => [active.name, { active }]));
  const scopes = [
    "listener_manager.lds",
    "cluster_manager.cds",
    ...config.names("RouteConfiguration").map((name) => `http.a.rds.${name}`),
  ];
  const stats = new Map(scopes.map((scope) => [`${scope}.update_rejected`, Number(outcome === "envoy-rejects")]));
  const rejections = envoyRejections.flatMap(({ type, message: details }) =>
    type === "Listener" ? { type, name: /listener\(s\) (\S+):/.exec(details)?.[1], details } : [],
  );
  return { ...proxy, stats, dump: { ...proxy.dump, config, listeners, rejections } };
}

const expected = { applied: /^(applied|probable)$/, "envoy-rejects": /^(rejected|unknown)$/ };

/** Envoy ignores the first. The second adds an item that was there, which only the unpatched config can show. */
const displaced = "new-cluster-with-bootstrap-name: applied, but failed";
const unseen = "field-duplicate-domain: envoy-rejects, but applied";

test.each([
  ["twin", [displaced]],
  ["dump", [unseen, displaced]],
])("status agrees with what Envoy did with each recorded patch, on a %s's base", async (origin, exceptions) => {
  const wrong = [];
  for (const recorded of cases.filter(({ outcome }) => outcome in expected)) {
    const proxies = [proxyAfter(recorded)];
    const { config } = (origin === "dump" ? proxies[0] : proxyWith([])).dump;
    const bases = { current: async () => ({ kind: "found", base: { config, origin } }) };
    const world = worldWith([recorded.policy], proxies, { bases });
    const observation = await observe(gateway, { proxies, problems: [] }, world, signal);
    const status = policyStatus(observation.policies[0], observation, world);
    const accepted = isAccepted(observation, [status], world);
    if (!expected[recorded.outcome].test(status.state) || accepted !== (recorded.outcome === "applied"))
      wrong.push(`${recorded.name}: ${recorded.outcome}, but ${status.state}`);
  }
  expect(wrong).toEqual(exceptions);
});
