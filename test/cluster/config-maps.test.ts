import { expect, onTestFinished, test, vi } from "vitest";
import { openCluster } from "../../src/adapters/cluster/index.js";
import { withConfigMaps } from "../../src/adapters/cluster/referenced.js";
import { fakeApi, log, object } from "./fake-api.js";

const timing = { watchSeconds: 600, retry: [5, 50], absentPoll: 600_000 };
const never = () => new AbortController().signal;
const until = (assertion) => vi.waitFor(assertion, { timeout: 30_000, interval: 10 });
const configMap = (name, body = "old") => object("ConfigMap", `shop/${name}`, { data: { "response.body": body } });
const filter = (name, refersTo = name) =>
  object("HTTPRouteFilter", `shop/${name}`, {
    spec: { directResponse: { body: { valueRef: { group: "", kind: "ConfigMap", name: refersTo } } } },
  });

async function open(initial) {
  const api = await fakeApi(initial);
  const cluster = await openCluster({ log, kubeconfig: api.kubeconfig, timing });
  onTestFinished(() => cluster.close());
  const held = () =>
    Object.fromEntries(
      cluster.objects.list("ConfigMap").map(({ metadata, data }) => [metadata.name, data["response.body"]]),
    );
  const allWatching = () => until(() => expect(api.watches.size).toBe(api.kinds.length));
  return { api, cluster, held, allWatching };
}

test("only the ConfigMaps that something refers to are read, at the start and after a lost watch", async () => {
  const initial = [
    configMap("used"),
    configMap("dashboard"),
    filter("used"),
    filter("missing"),
    filter("odd", "a,b=c"),
  ];
  const { api, cluster, held, allWatching } = await open(initial);
  expect(held()).toEqual({ used: "old" });
  expect(["used", "missing", "dashboard"].map((name) => cluster.isReferenced(configMap(name)))).toEqual([
    true,
    true,
    false,
  ]);
  await allWatching();
  const lost = api.silence();
  [configMap("used", "new"), configMap("dashboard", "new"), configMap("missing")].forEach(api.put);
  lost.forEach(({ response }) => response.destroy());
  await until(() => expect(held()).toEqual({ used: "new", missing: "old" }));
  const lists = api.requests.filter(({ plural, watch }) => plural === "configmaps" && !watch);
  expect(lists.filter(({ fieldSelector }) => !fieldSelector)).toEqual([]);
});

test("a ConfigMap is kept current from its first reference to its last", async () => {
  const { api, held } = await open([configMap("page")]);
  [filter("one", "page"), filter("two", "page")].forEach(api.put);
  await until(() => expect(held()).toEqual({ page: "old" }));
  api.delete(filter("one", "page"));
  api.put(configMap("page", "new"));
  await until(() => expect(held()).toEqual({ page: "new" }));
  api.delete(filter("two", "page"));
  await until(() => expect(held()).toEqual({}));
});

test("catching up brings the ConfigMaps of the objects that it brings", async () => {
  const { api, cluster, held, allWatching } = await open([configMap("first"), filter("first")]);
  await allWatching();
  api.silence();
  [configMap("first", "new"), configMap("second"), filter("second")].forEach(api.put);
  expect(await cluster.catchUp(["HTTPRouteFilter", "ConfigMap"], never())).toBe(true);
  expect(held()).toEqual({ first: "new", second: "old" });
});

test("a change is translated with the ConfigMaps that it refers to, or not at all", async () => {
  const { api, cluster, held } = await open([configMap("page"), configMap("other")]);
  const bases = withConfigMaps({ whatIf: async () => held() }, cluster);
  const whatIf = (name) => bases.whatIf([{ after: filter(name) }], ["shop/edge"], never());
  expect(await whatIf("page")).toEqual({ page: "old" });
  api.refused.set("configmaps", 503);
  expect((await whatIf("other")).get("shop/edge").after).toMatchObject({ kind: "unknown" });
  api.refused.clear();
  await until(() => expect(held()).toEqual({ page: "old", other: "old" }));
});
