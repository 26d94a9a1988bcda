import { expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { Bases } from "../../src/adapters/twin/bases.js";
import { BaseCache } from "../../src/adapters/twin/cache.js";
import { MemoryStore } from "../../src/kube/store.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { configOf, controller, gateway, never, route, service, shop } from "./objects.js";

const stopped = { kind: "stopped", reason: "it is refused" };

/** Bases over a translator that makes one cluster for each route. `rounds` holds the routes that each round showed. */
function basesOver(objects) {
  const store = new MemoryStore([...shop(), ...objects]);
  const twin = { rounds: [] as string[], meanwhile: (_routes: string): unknown => undefined };
  const cache = new BaseCache(store, { ...loadRelease(), controller }, async (orders) => {
    const translations = [];
    for (const { view } of orders) {
      const routes = [...view.objects.values()].filter(({ kind }) => kind === "HTTPRoute");
      const names = routes.map(({ metadata }) => metadata.name).sort();
      twin.rounds.push(names.join());
      await twin.meanwhile(names.join());
      const config = Snapshot.of({ Cluster: names.map((name) => ({ name })) });
      translations.push({
        ...(names.includes("refused") ? { failure: stopped } : { config, pieces: new Map() }),
        conditions: [],
      });
    }
    return translations;
  });
  store.subscribe((change) => cache.notice(change));
  const bases = new Bases({ store, cache: () => cache, groupLimit: 1 });
  return {
    store,
    twin,
    current: (name = "shop/edge", signal = never) => bases.current(name, signal),
    whatIf: async (after, signal = never) => (await bases.whatIf([{ after }], ["shop/edge"], signal)).get("shop/edge")!,
  };
}

const routesOf = (lookup) => configOf(lookup).names("Cluster").join();

/** Holds the twin in its next round until `release`. */
function hold(twin) {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const entered = new Promise<void>((resolve) => (twin.meanwhile = () => (resolve(), released)));
  return { entered, release };
}

test("a cached base is served while the twin is busy, and never holds a proposal", async () => {
  const { twin, current, whatIf } = basesOver([route("shop/a")]);
  await current();
  const { entered, release } = hold(twin);
  const asking = whatIf(route("shop/b"));
  await entered;
  expect(routesOf(await current())).toBe("a");
  release();
  expect(routesOf((await asking).after)).toBe("a,b");
  expect(routesOf(await current())).toBe("a");
  expect(twin.rounds).toEqual(["a", "a,b"]);
});

test("a proposal that is then stored takes no second round", async () => {
  const { store, twin, current, whatIf } = basesOver([route("shop/a")]);
  await whatIf(route("shop/a", "/new"));
  store.put(route("shop/a", "/new"));
  await current();
  expect(twin.rounds).toHaveLength(2);
});

test("a change that cannot reach the gateway takes no round", async () => {
  const { twin, current, whatIf } = basesOver([route("shop/a")]);
  const base = await current();
  expect(await whatIf(service("shop/unused"))).toEqual({ before: base, after: base });
  expect(twin.rounds).toEqual(["a"]);
});

test("an object stored during a round is in neither half of its answer, and in the next base", async () => {
  const { store, twin, current, whatIf } = basesOver([route("shop/a")]);
  const { entered, release } = hold(twin);
  const asking = whatIf(route("shop/b"));
  await entered;
  store.put(route("shop/c"));
  release();
  const { before, after } = await asking;
  expect([before, after, await current()].map(routesOf)).toEqual(["a", "a,b", "a,c"]);
});

test("namespaces take turns", async () => {
  const { twin, whatIf } = basesOver([]);
  await Promise.all(["busy/b1", "busy/b2", "busy/b3", "quiet/q1"].map((id) => whatIf(route(id))));
  expect(twin.rounds).toEqual(["", "b1", "q1", "b2", "b3"]);
});

test("at its deadline a query is unknown at once, and no round is spent on it", async () => {
  const { twin, current, whatIf } = basesOver([]);
  await current();
  const { entered, release } = hold(twin);
  const deadline = new AbortController();
  const [first, late] = [whatIf(route("shop/a")), whatIf(route("shop/late"), deadline.signal)];
  await entered;
  deadline.abort();
  expect((await late).after).toEqual({ kind: "unknown", reason: "the twin did not answer in time" });
  release();
  await Promise.all([first, whatIf(route("shop/b"))]);
  expect(twin.rounds).toEqual(["", "a", "b"]);
});

test("a failed translation is reported, never the base from before", async () => {
  const { store, current, whatIf } = basesOver([route("shop/a")]);
  expect((await whatIf(route("shop/refused"))).after).toEqual(stopped);
  store.put(route("shop/refused"));
  expect(await current()).toEqual(stopped);
});

test("while the twin gives no answer, the last base is served with a caveat", async () => {
  const { store, twin, current } = basesOver([route("shop/a")]);
  await current();
  twin.meanwhile = () => Promise.reject(new Error("it exited"));
  store.put(route("shop/b"));
  expect(await current()).toMatchObject({ base: { caveat: "a config that predates the latest changes (it exited)" } });
});

test("a gateway whose objects keep bringing the twin down is backed off from, so that others are served", async () => {
  const other = route("shop/b", "/", { parentRefs: [{ name: "other" }] });
  const { twin, current } = basesOver([route("shop/fatal"), gateway("shop/other"), other]);
  twin.meanwhile = (routes) => routes === "fatal" && Promise.reject(new Error("it panicked"));
  for (let asked = 0; asked < 5; asked++) expect(await current()).toEqual({ kind: "unknown", reason: "it panicked" });
  expect(routesOf(await current("shop/other"))).toBe("b");
  expect(twin.rounds.filter((routes) => routes === "fatal")).toHaveLength(2);
});
