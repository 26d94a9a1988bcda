import { describe, expect, test } from "vitest";
import { isAccepted, observe } from "../../src/features/status/gateway.js";
import { policyStatus } from "../../src/features/status/policy.js";
import { verdictOn } from "../review/harness.js";
import { add, hcm, onCluster, onListener, onRoutes, policy } from "../support/policies.js";
import { badListener, badRoutes, gateway, good, header, listenerWith, named, proxyWith } from "./gateway.js";
import { refusingListener, refusingRoutes, signal, worldWith } from "./gateway.js";

async function look(stored, proxies, { problems = [], fromDump = false } = {}) {
  const base = { kind: "found", base: { config: proxies[0]?.dump.config, origin: "dump" } };
  const world = worldWith([stored], proxies, fromDump ? { bases: { current: async () => base } } : {});
  const observation = await observe(gateway, { proxies, problems }, world, signal);
  const status = policyStatus(observation.policies[0], observation, world);
  return { ...status, accepted: isAccepted(observation, [status], world) };
}

const older = named("good", onListener(add("/per_connection_buffer_limit_bytes", 1)));
const hidden = { stats: { "listener_manager.total_filter_chains_draining": 1 } };

describe.each([false, true])("with a dump as the base: %s", (fromDump) => {
  test.each([
    ["applied", true, good, [proxyWith([good])]],
    ["pending", false, good, [proxyWith([])]],
    ["pending", false, good, [proxyWith([older])]],
    ["pending", false, good, [proxyWith([good]), proxyWith([], { name: "pod-2" })]],
    ["warming", false, good, [proxyWith([], { http: { warming: listenerWith(good) } })]],
    ["draining", true, good, [proxyWith([good], { http: { draining: listenerWith() } })]],
    ["applied", true, good, [proxyWith([good], { http: { draining: listenerWith(good) } })]],
    ["draining", true, good, [proxyWith([good], hidden)]],
    ["applied", true, good, [proxyWith([good], { stats: refusingListener.stats })]],
    ["rejected", false, badListener, [proxyWith([], refusingListener)]],
    ["rejected", false, badRoutes, [proxyWith([], refusingRoutes)]],
  ])("%# is %s", async (state, accepted, stored, proxies) => {
    expect(await look(stored, proxies, { fromDump })).toMatchObject({ state, accepted });
  });
});

test("a rejection comes with its reason and counters, and without the config that Envoy quotes", async () => {
  const [listener] = (await look(badListener, [proxyWith([], refusingListener)])).pods[0].resources;
  expect(listener).toMatchObject({ active: "absent", updateRejected: 1, updateSuccess: 3 });
  expect(listener.rejection).toBe("Proto constraint validation failed (StatPrefix: too short)");
  const [table] = (await look(badRoutes, [proxyWith([], refusingRoutes)])).pods[0].resources;
  expect(table.rejection).toContain("NO_SUCH_COMMAND");
});

test("stats that are filtered away prove nothing", async () => {
  const filtered = (policies) => ({
    ...proxyWith(policies),
    stats: new Map([["cluster_manager.warming_clusters", 0]]),
  });
  expect(await look(good, [filtered([good])])).toMatchObject({ state: "probable" });
  const { drains } = await verdictOn(policy(good.spec.jsonPatches), worldWith([], [filtered([])]));
  expect(drains).toMatchObject([{ listener: "shop/edge/http", connections: null }]);
});

test("nothing counts as applied while a proxy cannot be read, or there is none", async () => {
  const problems = ["cannot read the proxy pod-2"];
  const unknown = { state: "unknown", accepted: false };
  expect(await look(good, [proxyWith([good])], { problems })).toMatchObject({ ...unknown, notes: problems });
  expect(await look(good, [])).toMatchObject(unknown);
});

test("a generation that Envoy Gateway has not reported on is pending, and an operation that fails has failed", async () => {
  const conditions = [{ type: "Programmed", status: "True", observedGeneration: 1 }];
  const edited = { ...good, metadata: { ...good.metadata, generation: 2 }, status: { ancestors: [{ conditions }] } };
  expect(await look(edited, [proxyWith([good])])).toMatchObject({ state: "pending" });
  const stray = named("stray", onListener({ op: "remove", path: "/filter_chains/3" }));
  expect(await look(stray, [proxyWith([])])).toMatchObject({ state: "failed", accepted: false });
});

test("without the base, a removal by position is only probable", async () => {
  const removal = named("removal", onRoutes({ op: "remove", path: "/virtual_hosts/0/routes/0" }));
  expect(await look(removal, [proxyWith([removal])])).toMatchObject({ state: "applied" });
  expect(await look(removal, [proxyWith([])])).toMatchObject({ state: "pending" });
  expect(await look(removal, [proxyWith([removal])], { fromDump: true })).toMatchObject({ state: "probable" });
});

describe("a freeze", () => {
  const options = { freezeRejected: true, anyOrderRequesters: ["flux"] };
  const frozen = worldWith([badListener], [proxyWith([], refusingListener)], { options });
  const unrelated = policy(onCluster(add("/connect_timeout", "3s")));
  const freezes = async (change, world = frozen, request = {}) =>
    (await verdictOn(change, world, request)).codes.filter((code) => code.endsWith("PW910"));

  test("denies a change that fixes nothing, even to the rejected resource", async () => {
    expect(await freezes(unrelated)).toEqual(["error PW910"]);
    expect(await freezes(policy(good.spec.jsonPatches))).toEqual(["error PW910"]);
    const routes = worldWith([badRoutes], [proxyWith([], refusingRoutes)], { options });
    expect(await freezes(unrelated, routes)).toEqual(["error PW910"]);
  });

  test("admits a cure and a delete", async () => {
    const after = named("bad", onListener({ op: "replace", path: `${hcm}/stat_prefix`, value: "http" }));
    expect(await verdictOn({ before: badListener, after }, frozen)).toMatchObject({ allowed: true });
    expect(await verdictOn({ before: badListener }, frozen)).toMatchObject({ allowed: true });
  });

  test("only warns on the dry run of a requester that applies in any order", async () => {
    const request = { dryRun: true, requester: { username: "flux", groups: [] } };
    expect(await freezes(unrelated, frozen, request)).toEqual(["warning PW910"]);
  });

  test("needs the option, and a rejection that still stands", async () => {
    expect(await freezes(unrelated, { ...frozen, options: {} })).toEqual([]);
    expect(await freezes(unrelated, frozen, { audit: true })).toEqual([]);
    const fixed = named("bad", onRoutes(header("x-a", "1")));
    expect(await freezes(unrelated, worldWith([fixed], [proxyWith([fixed], refusingRoutes)], { options }))).toEqual([]);
  });
});
