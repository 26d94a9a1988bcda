import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { KubeApi } from "../../src/adapters/cluster/api.js";
import { loadKubeConfig } from "../../src/adapters/cluster/kubeconfig.js";
import { kubeconfigFor, object, serve } from "./fake-api.js";

const configMaps = { apiVersion: "v1", plural: "configmaps" };
const configMap = object("ConfigMap", "shop/notes");

/** A client of a server that answers with these statuses in turn, and then not at all. */
async function answering(...statuses) {
  const requests = [];
  const server = await serve(async (request, response) => {
    const { method, url, headers } = request;
    requests.push({ line: `${method} ${url}`, headers, body: await text(request) });
    const status = statuses.shift();
    if (status) response.writeHead(status, { "content-type": "application/json" }).end(`{"message":"is ${status}"}`);
  });
  return { api: new KubeApi(loadKubeConfig(kubeconfigFor(server.url))), requests };
}

test("writes go to the object's own path, with the kubeconfig's credentials", async () => {
  const { api, requests } = await answering(201, 200, 200, 200);
  await api.create(configMaps, configMap);
  await api.update(configMaps, configMap);
  await api.patch(configMaps, "shop", "notes", { data: null });
  await api.delete({ apiVersion: "gateway.networking.k8s.io/v1", plural: "gatewayclasses" }, undefined, "a/b?c");
  expect(requests.map(({ line }) => line)).toEqual([
    "POST /api/v1/namespaces/shop/configmaps",
    "PUT /api/v1/namespaces/shop/configmaps/notes",
    "PATCH /api/v1/namespaces/shop/configmaps/notes",
    "DELETE /apis/gateway.networking.k8s.io/v1/gatewayclasses/a%2Fb%3Fc",
  ]);
  expect(requests[2]).toMatchObject({
    body: '{"data":null}',
    headers: { authorization: "Bearer fake", "content-type": "application/merge-patch+json" },
  });
});

test("a missing object is no error to get or delete, and other failures carry their status", async () => {
  const { api } = await answering(404, 404, 409);
  expect(await api.get(configMaps, "shop", "notes")).toBeUndefined();
  await api.delete(configMaps, "shop", "notes");
  await expect(api.update(configMaps, configMap)).rejects.toMatchObject({ status: 409, message: "is 409" });
});

test("a request that is turned away for now is sent again", async () => {
  const { api } = await answering(429, 200);
  expect(await api.get(configMaps, "shop", "notes")).toEqual({ message: "is 200" });
});

test("a request waits for as long as Retry-After says", async () => {
  const times = [];
  const server = await serve((_request, response) => {
    times.push(performance.now());
    response.writeHead(times.length > 1 ? 200 : 429, { "retry-after": "1" }).end("{}");
  });
  expect(await new KubeApi(loadKubeConfig(kubeconfigFor(server.url))).call("GET", "/")).toEqual({});
  expect(times[1] - times[0]).toBeGreaterThan(990);
});

test("a list that keeps expiring between its pages starts again, and at last comes whole", async () => {
  const server = await serve(({ url }, response) => {
    const page = url.includes("limit=") ? { metadata: { continue: "2" }, items: [{}] } : { items: [{}, {}] };
    response.writeHead(url.includes("continue=") ? 410 : 200).end(JSON.stringify(page));
  });
  expect(await new KubeApi(loadKubeConfig(kubeconfigFor(server.url))).list(configMaps)).toHaveLength(2);
});

test("reads share a connection, and one that finds it closed is sent again", async () => {
  const ports = [];
  const server = await serve(({ socket }, response) => {
    ports.push(socket.remotePort);
    return ports.length === 2 ? socket.destroy() : response.end("{}");
  });
  const api = new KubeApi(loadKubeConfig(kubeconfigFor(server.url)));
  for (let turn = 0; turn < 2; turn++) expect(await api.call("GET", "/")).toEqual({});
  expect(ports.map((port) => port === ports[0])).toEqual([true, true, false]);
});

test("a request that hangs can be cancelled", async () => {
  const { api, requests } = await answering();
  const hanging = api.list(configMaps);
  await expect.poll(() => requests, { timeout: 30_000 }).toHaveLength(1);
  api.cancel();
  await expect(hanging).rejects.toThrow("socket hang up");
});
