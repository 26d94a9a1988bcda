import { expect, onTestFinished, test, vi } from "vitest";
import { openCluster } from "../../src/adapters/cluster/index.js";
import { catchUpOn } from "../../src/app/catch-up.js";
import { fakeApi, log, object } from "./fake-api.js";

const timing = { watchSeconds: 600, retry: [5, 50], absentPoll: 600_000 };
const never = () => new AbortController().signal;
const route = (name, host = "old") => object("HTTPRoute", `shop/${name}`, { spec: { hostnames: [host] } });
const many = (count) => Array.from({ length: count }, (_, index) => route(`r${index}`));
const hostOf = (cluster, name) => cluster.objects.get("HTTPRoute", "shop", name)?.spec.hostnames[0];

/** A cluster whose watches deliver nothing until `deliver` is called. */
async function withLateWatches(initial, prepare = () => {}) {
  const api = await fakeApi(initial);
  prepare(api);
  const cluster = await openCluster({ log, kubeconfig: api.kubeconfig, timing });
  onTestFinished(() => cluster.close());
  await vi.waitFor(() => expect(api.watches.size).toBe(api.kinds.length), { timeout: 30_000 });
  const [late, from] = [api.silence(), api.events.length];
  api.requests.length = 0;
  return {
    api,
    cluster,
    deliver: () => api.events.slice(from).forEach((event) => late.map(({ send }) => send(event))),
  };
}

test.each([
  ["a few objects", 0, 0],
  ["many changes", 0, 30],
  ["many objects", 600, 0],
])("has what was created, changed and deleted before the call, with %s", async (_, stored, created) => {
  const { api, cluster } = await withLateWatches([route("changed"), route("gone"), ...many(stored)]);
  [route("new"), route("changed", "new"), ...many(created)].forEach(api.put);
  api.delete(route("gone"));
  expect(await cluster.catchUp(["HTTPRoute"], never())).toBe(true);
  expect(["new", "changed", "gone"].map((name) => hostOf(cluster, name))).toEqual(["old", "new", undefined]);
  expect(cluster.objects.list("HTTPRoute")).toHaveLength(2 + stored + created);
});

test("does not list a large kind, unless its changes cannot be replayed", async () => {
  const { api, cluster } = await withLateWatches(many(600));
  const lists = () => api.requests.filter(({ watch, fieldSelector }) => !watch && !fieldSelector);
  api.put(route("first"));
  await cluster.catchUp(["HTTPRoute"], never());
  expect([hostOf(cluster, "first"), lists()]).toEqual(["old", []]);
  api.put(route("second"));
  api.compact();
  expect(await cluster.catchUp(["HTTPRoute"], never())).toBe(true);
  expect(hostOf(cluster, "second")).toBe("old");
});

test("lets no late event put an older state back", async () => {
  const { api, cluster, deliver } = await withLateWatches([route("changed"), route("remade")]);
  [route("changed", "between"), route("changed", "new"), route("brief")].forEach(api.put);
  [route("brief"), route("remade")].forEach(api.delete);
  api.put(route("remade", "new"));
  await cluster.catchUp(["HTTPRoute"], never());
  const seen = [];
  cluster.objects.subscribe(({ before, after }) => seen.push((after ?? before).metadata.name));
  api.put(route("last"));
  deliver();
  await vi.waitFor(() => expect(seen).toContain("last"), { timeout: 30_000 });
  expect(seen).toEqual(["last"]);
});

test("answers calls that come together with one request, and a later call with another", async () => {
  const { api, cluster } = await withLateWatches([route("web")]);
  const calls = Array.from({ length: 50 }, () => cluster.catchUp(["HTTPRoute"], never()));
  const later = new Promise((resolve) =>
    api.server.once("request", () => {
      api.put(route("new"));
      resolve(cluster.catchUp(["HTTPRoute"], never()));
    }),
  );
  expect(await Promise.all([...calls, later])).not.toContain(false);
  expect(hostOf(cluster, "new")).toBe("old");
  expect(api.requests.map(({ fieldSelector }) => fieldSelector)).toEqual([null, null, "metadata.name=new"]);
});

test("finds a CRD that was just installed, and the controller's new settings", async () => {
  let all;
  const { api, cluster } = await withLateWatches([], (api) => {
    all = api.kinds;
    api.kinds = all.filter(({ kind }) => kind !== "HTTPRoute");
  });
  api.kinds = all;
  api.put(route("new"));
  const data = { "envoy-gateway.yaml": "{kind: EnvoyGateway, gateway: {controllerName: ours}}" };
  api.put(object("ConfigMap", "envoy-gateway-system/envoy-gateway-config", { data }));
  expect(await cluster.catchUp(["HTTPRoute", "EnvoyGateway"], never())).toBe(true);
  expect([hostOf(cluster, "new"), cluster.controller().name]).toEqual(["old", "ours"]);
});

test("is false when the API server refuses, or the signal fires first", async () => {
  const { api, cluster } = await withLateWatches([]);
  api.refused.set("httproutes", 503);
  expect(await cluster.catchUp(["Gateway", "HTTPRoute"], never())).toBe(false);
  expect(await cluster.catchUp(["Gateway"], AbortSignal.abort())).toBe(false);
  expect(await cluster.catchUp(["Gateway"], never())).toBe(true);
});

test.each([403, 503])("a review's catch-up outlasts an API server that answers %i as it starts", async (status) => {
  const { api, cluster } = await withLateWatches([]);
  api.put(route("new"));
  api.refused.set("httproutes", status);
  const caughtUp = catchUpOn(cluster, ["HTTPRoute"], 60_000, never());
  await vi.waitFor(() => expect(api.requests.length).toBeGreaterThan(1), { timeout: 30_000 });
  api.refused.clear();
  expect([await caughtUp, hostOf(cluster, "new")]).toEqual([{ confirmed: true, staleness: undefined }, "old"]);
});

test("a kind is in doubt if it could not be read in time, and not once it was read, whatever its watch does", async () => {
  const staleness = () => ({ kinds: ["Gateway", "HTTPRoute"], reason: "lost" });
  const stale = async (answer, kinds) =>
    (await catchUpOn({ catchUp: async () => answer, staleness }, kinds, 50, never())).staleness?.kinds;
  expect(await stale(false, ["Service"])).toEqual(["Service"]);
  expect(await stale(true, ["Gateway"])).toEqual(["HTTPRoute"]);
  expect(await stale(true, ["Gateway", "HTTPRoute"])).toBeUndefined();
});
