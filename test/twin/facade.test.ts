import { once } from "node:events";
import { createServer, get } from "node:http";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { Facade } from "../../src/adapters/twin/facade.js";
import { byKey, servedKinds } from "../../src/adapters/twin/kinds.js";
import { controller, route, service } from "./objects.js";

const routes = "/apis/gateway.networking.k8s.io/v1/httproutes";

async function served() {
  const lost: string[] = [];
  const written = [];
  const facade = new Facade(servedKinds(controller), "/life", {
    onWatchLost: (kind) => lost.push(kind),
    onStatus: (object) => written.push(object),
  });
  const server = createServer(facade.handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
  async function watch(path: string) {
    const [response] = await once(get(`${origin}/life${path}?watch=true&sendInitialEvents=true`), "response");
    const reader = createInterface(response.on("error", () => {})).on("error", () => {});
    const lines = reader[Symbol.asyncIterator]();
    const next = async () => {
      const { type, object } = JSON.parse((await lines.next()).value);
      return `${type} ${object.metadata.name ?? ""}`.trim();
    };
    return { next, drop: () => response.destroy() };
  }
  return { facade, lost, written, origin, watch, call: (path: string, init?) => fetch(`${origin}/life${path}`, init) };
}

test("a watch gets what is there, a bookmark, and then only what changes", async () => {
  const { facade, watch } = await served();
  facade.show("view", byKey([route("shop/a"), route("shop/b"), route("shop/c"), service()]));
  const { next } = await watch(routes);
  expect([await next(), await next(), await next(), await next()]).toEqual([
    "ADDED a",
    "ADDED b",
    "ADDED c",
    "BOOKMARK",
  ]);

  const sent = facade.show("view", byKey([route("shop/b"), route("shop/c", "/new"), route("shop/d"), service()]));
  expect([...sent]).toEqual(["HTTPRoute"]);
  expect([await next(), await next(), await next()]).toEqual(["DELETED a", "MODIFIED c", "ADDED d"]);
});

test("one layer does not replace another", async () => {
  const { facade, call } = await served();
  facade.show("view", byKey([route("shop/a")]));
  facade.show("sentinels", byKey([route("private/mark")]));
  facade.show("view", byKey([]));
  const { items } = await (await call(routes)).json();
  expect(items.map(({ metadata }) => metadata.name)).toEqual(["mark"]);
});

test("a lost watch is reported, as its client may have missed events", async () => {
  const { watch, lost } = await served();
  (await watch(routes)).drop();
  await expect.poll(() => lost, { timeout: 30_000 }).toEqual(["HTTPRoute"]);
});

test("a watch cannot resume from an older version", async () => {
  const { facade, call } = await served();
  facade.show("view", byKey([route("shop/a")]));
  expect((await call(`${routes}?watch=true&resourceVersion=1`)).status).toBe(410);
});

test.each(["POST", "PUT", "PATCH", "DELETE"])("%s is refused", async (method) => {
  const { call } = await served();
  expect((await call(routes, { method })).status).toBe(403);
});

test("a status write is reported, and changes nothing that is served", async () => {
  const { facade, call, written } = await served();
  facade.show("view", byKey([route("shop/a")]));
  const path = "/apis/gateway.networking.k8s.io/v1/namespaces/shop/httproutes/a";
  const withStatus = { ...route("shop/a"), status: { parents: [] } };
  expect((await call(`${path}/status`, { method: "PUT", body: JSON.stringify(withStatus) })).status).toBe(200);
  expect((await call(`${path}/status`, { method: "PUT", body: "{" })).status).toBe(400);
  expect(written).toEqual([withStatus]);
  expect(await (await call(path)).json()).not.toHaveProperty("status");
});

test("an object can be read by name, but not by the twin of an earlier life", async () => {
  const { facade, call, origin } = await served();
  facade.show("view", byKey([service()]));
  const path = "/api/v1/namespaces/shop/services/web";
  expect(await (await call(path)).json()).toMatchObject({ kind: "Service", metadata: { name: "web" } });
  expect((await call(`${path}-2`)).status).toBe(404);
  expect((await fetch(`${origin}/earlier${path}`)).status).toBe(404);
});

test("patch policies are not among the kinds", async () => {
  const { call } = await served();
  const { resources } = await (await call("/apis/gateway.envoyproxy.io/v1alpha1")).json();
  expect(resources.map(({ kind }) => kind)).toContain("SecurityPolicy");
  expect(resources.map(({ kind }) => kind)).not.toContain("EnvoyPatchPolicy");
});
