import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { KubeApi } from "../../src/adapters/cluster/api.js";
import { loadKubeConfig } from "../../src/adapters/cluster/kubeconfig.js";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { adminUrls, liveProxies } from "../../src/adapters/proxies/index.js";
import { controllerOf } from "../../src/kube/controller.js";
import { fakeApi, log, object, serve } from "../cluster/fake-api.js";
import { forward, portForwardServer } from "../e2e/stack/kubelet.js";

const schema = loadRelease().schema;
const gateway = "esrp/couchdb";
const recorded = (name) => readFileSync(new URL(`../fixtures/corpus/worlds/couchdb/${name}`, import.meta.url), "utf8");
const connections = "listener.0.0.0.0_10080.downstream_cx_active";

/** An admin port that plays back what a real Envoy answered. An answer can also be a function of the response. */
async function fakeAdmin() {
  const answers = {
    "/stats": recorded("draining-unpatched.stats.txt"),
    "/config_dump": recorded("draining-unpatched.json"),
  };
  const requests = [];
  const server = await serve(({ method, url }, response) => {
    const [path] = url.split("?");
    requests.push(`${method} ${path}`);
    return typeof answers[path] === "string" ? response.end(answers[path]) : answers[path](response);
  });
  return { answers, requests, url: server.url, port: server.address().port };
}

function reader(options, name = gateway) {
  const source = liveProxies({ schema: () => schema, log, ...options });
  onTestFinished(() => source.close());
  return () => source.fresh(name, new AbortController().signal);
}

const byUrl = (admins, options) =>
  reader({ urls: adminUrls(admins.map(({ url }) => `${gateway}=${url}`)), ...options });

describe("from a URL", () => {
  test("listener states and stats are read, by GET alone", async () => {
    const admin = await fakeAdmin();
    const { proxies, problems } = await byUrl([{ url: admin.url.replace("//", "//user:hunter2@") }])();
    expect(problems).toEqual([]);
    expect(proxies.map(({ name }) => name)).toEqual([`127.0.0.1:${admin.port}`]);
    expect(proxies[0].dump.listeners.get("esrp/couchdb/http-couchdb").draining).toBeDefined();
    expect(proxies[0].stats.get(connections)).toBe(1);
    expect(admin.requests).toEqual(["GET /stats", "GET /config_dump"]);
  });

  test("the dump is fetched again only when the stats show a change to the config", async () => {
    const admin = await fakeAdmin();
    const read = byUrl([admin]);
    const [first] = (await read()).proxies;
    admin.answers["/stats"] = admin.answers["/stats"].replace(`${connections}: 1`, `${connections}: 5`);
    admin.answers["/config_dump"] = recorded("unpatched.json");
    const [second] = (await read()).proxies;
    expect(second.stats.get(connections)).toBe(5);
    expect(second.dump).toBe(first.dump);

    admin.answers["/stats"] = admin.answers["/stats"].replace(
      "total_listeners_draining: 2",
      "total_listeners_draining: 0",
    );
    const [third] = (await read()).proxies;
    expect(third.dump.listeners.get("esrp/couchdb/http-couchdb").draining).toBeUndefined();
    expect(third.dump.config.all("Cluster")[0]).toBe(first.dump.config.all("Cluster")[0]);
  });

  test("a dump is not kept for more than five minutes", async () => {
    const admin = await fakeAdmin();
    const read = byUrl([admin]);
    await read();
    vi.setSystemTime(Date.now() + 301_000);
    onTestFinished(() => void vi.useRealTimers());
    await read();
    expect(admin.requests.filter((request) => request === "GET /config_dump")).toHaveLength(2);
  });

  test.each([
    ["all stats", /.*/g],
    ["all but those that Envoy Gateway recommends", /^(?!cluster_manager\.warming_clusters|http\.).*/gm],
    ["those of route tables", /^http\..*/gm],
  ])("the dump is always fetched from a proxy that filters away %s", async (_, filter) => {
    const admin = await fakeAdmin();
    admin.answers["/stats"] = admin.answers["/stats"].replace(filter, "");
    const read = byUrl([admin]);
    await read();
    await read();
    expect(admin.requests.filter((request) => request === "GET /config_dump")).toHaveLength(2);
  });

  const flood = (response) => response.write("{".padEnd(2 ** 16), (error) => error || flood(response));

  test.each([
    ["plain text", "Failed to convert: tenant.Secret", /: its \/config_dump is not JSON, as happens when a patch/],
    ["half a dump", '{"configs": [', /: its \/config_dump is not an Envoy config dump$/],
    ["other JSON", "{}", /: its \/config_dump is not an Envoy config dump$/],
    ["a redirect", (response) => response.writeHead(302, { location: "/stats" }).end(), /answered with status 302$/],
    ["an endless body", flood, /: \/config_dump is larger than the limit of 1 MiB$/],
    ["a cut connection", (response) => response.write("{", () => response.destroy()), /: the request failed$/],
  ])("%s is a problem of that proxy alone", async (_, answer, problem) => {
    const [broken, sound] = [await fakeAdmin(), await fakeAdmin()];
    broken.answers["/config_dump"] = answer;
    const { proxies, problems } = await byUrl([broken, sound], { limits: { bytes: 2 ** 20 } })();
    expect(problems).toEqual([expect.stringMatching(problem)]);
    expect(problems[0]).not.toContain("tenant");
    expect(proxies.map(({ name }) => name)).toEqual([`127.0.0.1:${sound.port}`]);
  });

  test.each([
    ["never begins", () => {}],
    ["never ends", (response) => response.write("{")],
  ])("an answer that %s is given up on", async (_, answer) => {
    const admin = await fakeAdmin();
    admin.answers["/stats"] = answer;
    const { problems } = await byUrl([admin], { limits: { milliseconds: 100 } })();
    expect(problems).toEqual([`cannot read the proxy 127.0.0.1:${admin.port}: it did not answer in 0.1 s`]);
  });

  test.each(["http://localhost", "shop/edge=file:///etc/hosts", "shop/edge=http://["])("%s is refused", (value) => {
    expect(() => adminUrls([value])).toThrow("must be given as GATEWAY=URL");
  });
});

describe("by port-forward", () => {
  const owning = "gateway.envoyproxy.io/owning-gateway";
  const owner = { [`${owning}-namespace`]: "esrp", [`${owning}-name`]: "couchdb" };

  function pod(name, { labels = owner, phase = "Running", namespace = "envoy-gateway-system", ...metadata } = {}) {
    const bare = object("Pod", `${namespace}/${name}`, {
      labels: { "app.kubernetes.io/component": "proxy", "app.kubernetes.io/managed-by": "envoy-gateway", ...labels },
      spec: { containers: [{ name: "envoy", args: ["--log-level", "warn", "--drain-time-s", "45"] }] },
      status: { phase },
    });
    return { ...bare, metadata: { ...bare.metadata, ...metadata } };
  }

  async function clusterWith(pods, { config, upgrade } = {}) {
    const [api, admin] = [await fakeApi(pods), await fakeAdmin()];
    const accept = (request, socket, head) =>
      portForwardServer().handleUpgrade(request, socket, head, (tunnel) => forward(tunnel, "127.0.0.1", admin.port));
    api.server.on("upgrade", upgrade ?? accept);
    const cluster = { api: new KubeApi(loadKubeConfig(api.kubeconfig)), controller: () => controllerOf(config) };
    return { api, cluster };
  }

  const namesIn = ({ proxies }) => proxies.map(({ name }) => name);

  test("a gateway's running pods are read, the terminating ones last", async () => {
    const { cluster } = await clusterWith([
      pod("leaving", { deletionTimestamp: "2026-01-01T00:00:00Z" }),
      pod("serving"),
      pod("starting", { phase: "Pending" }),
      pod("other", { labels: { ...owner, [`${owning}-name`]: "other" } }),
      pod("look-alike", { namespace: "esrp" }),
    ]);
    expect(await reader({ cluster })()).toMatchObject({
      problems: [],
      proxies: [
        { name: "serving", terminating: false, drainSeconds: 45 },
        { name: "leaving", terminating: true },
      ],
    });
  });

  test("a server lists a namespace's pods once, and then follows a watch", async () => {
    const { api, cluster } = await clusterWith([pod("first"), pod("other", { labels: { [`${owning}class`]: "eg" } })]);
    const read = reader({ cluster, watch: true });
    expect((await read()).proxies).toMatchObject([{ name: "first", drainSeconds: 45 }]);
    api.put(pod("second"));
    api.delete(pod("first"));
    await vi.waitFor(async () => expect(namesIn(await read())).toEqual(["second"]), 10_000);
    expect(api.requests.filter(({ plural, watch }) => plural === "pods" && !watch)).toHaveLength(1);
  });

  test("a merged class has the pods of the class", async () => {
    const { cluster } = await clusterWith([pod("single"), pod("merged", { labels: { [`${owning}class`]: "eg" } })]);
    expect(namesIn(await reader({ cluster }, "eg")())).toEqual(["merged"]);
  });

  test("in Gateway namespace mode the pods are beside the Gateway", async () => {
    const config = { provider: { kubernetes: { deploy: { type: "GatewayNamespace" } } } };
    const { cluster } = await clusterWith([pod("central"), pod("beside", { namespace: "esrp" })], { config });
    expect(namesIn(await reader({ cluster })())).toEqual(["beside"]);
  });

  test("pods past the limit are counted, not read", async () => {
    const { cluster } = await clusterWith(["a", "b", "c"].map((name) => pod(name)));
    const reading = await reader({ cluster, limits: { proxies: 2 } })();
    expect([namesIn(reading), reading.problems]).toEqual([["a", "b"], ["only 2 of 3 proxies were read"]]);
  });

  test("having no pods, or port-forward off, is no problem", async () => {
    const { cluster } = await clusterWith([]);
    expect(await reader({ cluster })()).toMatchObject({ proxies: [], problems: [] });
    expect(await reader({})()).toMatchObject({ proxies: [], problems: [] });
  });

  test.each([false, true])("having no right to list pods is a problem (watched: %s)", async (watch) => {
    const { api, cluster } = await clusterWith([pod("a")]);
    api.refused.set("pods", 403);
    const read = reader({ cluster, watch });
    expect((await read()).problems).toEqual(["cannot find the proxies: patchwarden may not list pods"]);
    api.refused.clear();
    expect(namesIn(await read())).toEqual(["a"]);
  });

  const refuse = (status) => (_request, socket) => socket.end(`HTTP/1.1 ${status} No\r\ncontent-length: 0\r\n\r\n`);
  const tunnel = (use) => (request, socket, head) => portForwardServer().handleUpgrade(request, socket, head, use);

  test.each([
    ["patchwarden may not port-forward to it", refuse(403)],
    ["the port-forward failed", refuse(500)],
    ["its admin port cannot be reached", tunnel((socket) => socket.send(Buffer.from("\x01\0\0connection refused")))],
    ["the request failed", tunnel((socket) => socket.close())],
  ])("a failed port-forward says: %s", async (reason, upgrade) => {
    const { cluster } = await clusterWith([pod("a")], { upgrade });
    expect(await reader({ cluster })()).toMatchObject({
      proxies: [],
      problems: [`cannot read the proxy a: ${reason}`],
    });
  });
});
