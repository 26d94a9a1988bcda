import { describe, expect, test, vi } from "vitest";
import { influenceOf } from "../../src/review/influence.js";
import { recordedWorld } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, policy, stored } from "../support/policies.js";
import { object } from "../twin/objects.js";
import { shop, shopBase, signal, storing, verdictOn, withBases } from "./harness.js";

const filter = (name: string) => ({
  name,
  typed_config: { "@type": "type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors" },
});
const appending = (name: string) => onListener(add(`${hcm}/http_filters/-`, filter(name)));
const afterRouter = policy(appending("late"));
const laterCluster = "httproute/shop/later/rule/0";
const onLaterCluster = policy(onCluster(add("/connect_timeout", "2s"), laterCluster));

const onBase = (base, world = shop) =>
  withBases(world, { current: async () => ({ kind: "found", base: { ...shopBase, ...base } }) });
const staleIn = (...kinds: string[]) => ({ ...shop, staleness: { kinds, reason: "a list is behind" } });

describe("a doubt lowers only what rests on it", () => {
  const justChanged = (premise: string) => ({
    ...onBase({ origin: "dump" }),
    changedAt: () => new Map([[premise, shop.now]]),
  });

  test.each([
    ["a dump that lags", justChanged("clusters")],
    ["a dump whose filters lag", justChanged("http-filters")],
    ["a ConfigMap list that is behind", staleIn("ConfigMap")],
    ["an old record", onBase({ caveat: "a record, 5 minutes old" })],
  ])("a filter appended after the router is denied beside %s", async (_, world) => {
    expect((await verdictOn(afterRouter, world)).codes).toContain("error PW205");
  });

  test.each([
    ["clusters lag", justChanged("clusters"), true],
    ["listeners lag", justChanged("listeners"), false],
    ["routes may be missed", staleIn("HTTPRoute"), true],
    ["unused ConfigMaps may be missed", staleIn("ConfigMap"), false],
  ])("a missing cluster, while %s", async (_, world, allowed) => {
    const { findings } = await verdictOn(onLaterCluster, world);
    expect(findings.find(({ code }) => code === "PW102").reason).toBe(allowed ? "in-doubt" : "default");
  });

  test("a label on a Service that no route uses puts nothing in doubt", () => {
    const [before, after] = ["1", "2"].map((tick) => object("Service", "shop/unused", {}, { labels: { tick } }));
    expect(influenceOf({ before, after }, shop).size).toBe(0);
  });

  test("drift in another filter of the listener does not excuse it", async () => {
    const live = await recordedWorld("shop");
    const [proxy] = (await live.proxies.current("shop/edge", signal)).proxies;
    const listener = structuredClone(proxy.dump.config.get("Listener", "shop/edge/http"));
    listener.default_filter_chain.filters[0].typed_config.http_filters.unshift(filter("hooked"));
    const dump = { ...proxy.dump, config: proxy.dump.config.replace("Listener", listener.name, listener) };
    const world = { ...live, proxies: { current: async () => ({ problems: [], proxies: [{ ...proxy, dump }] }) } };
    expect((await verdictOn(afterRouter, world)).codes).toContain("error PW205");
  });
});

describe("a watch that is late", () => {
  const config = shopBase.config.add("Cluster", { name: laterCluster, connect_timeout: "1s" });

  test("is waited for before a missing name is denied", async () => {
    const catchUp = vi.fn(async () => onBase({ config }));
    expect(await verdictOn(onLaterCluster, { ...shop, catchUp })).toMatchObject({ allowed: true, codes: [] });
    expect(catchUp).toHaveBeenCalledExactlyOnceWith(expect.arrayContaining(["HTTPRoute"]), signal);
  });

  test("leaves the denial where the cache was current", async () => {
    expect((await verdictOn(onLaterCluster, { ...shop, catchUp: async () => undefined })).allowed).toBe(false);
  });

  test("is not waited for when the object alone is at fault", async () => {
    const catchUp = vi.fn();
    expect((await verdictOn(afterRouter, { ...shop, catchUp })).allowed).toBe(false);
    expect(catchUp).not.toHaveBeenCalled();
  });
});

test.each(["early", "late"])("a second filter after the router is new beside a stored one named %s", async (name) => {
  expect((await verdictOn(afterRouter, storing(shop, stored(appending(name))))).codes).toContain("error PW205");
});

test("a stored policy without a creation time runs before the new one", async () => {
  const created = { name: "extra", connect_timeout: "1s" };
  const maker = policy(onCluster(add("", created), "extra"), { name: "z-maker" });
  const user = policy(onCluster(add("/connect_timeout", "2s"), "extra"), { name: "a-user" });
  expect((await verdictOn(user, storing(shop, maker))).allowed).toBe(true);
});

test.each([
  ["shop/edge/htpp", false],
  ["shop/edeg/http", false],
  ["shop/edge/grpc", true],
  ["shop/edge/http2", true],
])("from a GitOps requester, the listener %s may be yet to come: %s", async (name, allowed) => {
  const world = { ...shop, options: { anyOrderRequesters: ["flux"] } };
  const patch = policy(onListener(add("/per_connection_buffer_limit_bytes", 1024), name));
  expect((await verdictOn(patch, world, { requester: { username: "flux", groups: [] } })).allowed).toBe(allowed);
});

test.each([
  ["a kind that is not reviewed", { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" } }],
  ["another project's Gateway", { apiVersion: "networking.istio.io/v1", kind: "Gateway", metadata: { name: "g" } }],
  ["a ConfigMap that nothing uses", object("ConfigMap", "shop/unused")],
])("%s is said to be unchecked", async (_, after) => {
  expect(await verdictOn(after)).toMatchObject({ allowed: true, codes: ["info PW821"] });
});
