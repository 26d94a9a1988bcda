import { pino } from "pino";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openCluster } from "../../src/adapters/cluster/index.js";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { liveProxies } from "../../src/adapters/proxies/index.js";
import {
  controllerNamespace,
  eventually,
  gatewayClass,
  httpGateway,
  httpRoute,
  installAccount,
  installCrds,
  namespace,
  patchPolicy,
  startApiServer,
  startBackend,
  startEnvoy,
  startEnvoyGateway,
  startKubelet,
  stopAll,
  stoppable,
} from "./stack/index.js";

// The tests are the steps of one story: patchwarden is installed first, and Envoy Gateway after it.
const log = pino({ level: "silent" });
let api, cluster, source, controller;

const read = (gateway) => source.fresh(gateway, AbortSignal.timeout(60_000));
const gateways = () => cluster.objects.list("Gateway").map(({ metadata }) => metadata.name);

beforeAll(async () => {
  api = await startApiServer();
  await startKubelet(api);
  const { kubeconfig } = await installAccount(api);
  cluster = await openCluster({ log, kubeconfig });
  source = liveProxies({ schema: () => loadRelease().schema, log, cluster });
  stoppable(() => (source.close(), cluster.close()));
});
afterAll(stopAll);

test("CRDs and a controller that are installed later are found", async () => {
  expect(cluster.controller().version).toBeUndefined();
  await installCrds(api);
  controller = await startEnvoyGateway(api);
  await api.mustApply([
    gatewayClass("eg", { shutdown: { drainTimeout: "45s" } }),
    namespace("shop"),
    httpGateway("shop", "edge"),
    (await startBackend()).service("shop", "web"),
    httpRoute("shop", "web", { gateway: "edge", service: "web" }),
  ]);
  await eventually(() => expect(gateways()).toEqual(["edge"]));
  await eventually(() => expect(cluster.controller()).toMatchObject({ version: "v1.9.0", patchPoliciesEnabled: true }));
  expect(cluster.objects.get("Gateway", "shop", "edge").metadata).not.toHaveProperty("managedFields");
});

test("every running pod is read by port-forward, a terminating one too", async () => {
  expect(await read("shop/edge")).toMatchObject({ proxies: [], problems: [] });
  const [leaving, serving] = [await startEnvoy(api, "shop/edge"), await startEnvoy(api, "shop/edge")];
  await leaving.terminate();
  await eventually(async () => {
    const { proxies, problems } = await read("shop/edge");
    expect(problems).toEqual([]);
    expect(proxies).toMatchObject([
      { name: serving.name, terminating: false, drainSeconds: 45 },
      { name: leaving.name, terminating: true, drainSeconds: 45 },
    ]);
    expect(proxies[0].dump.config.names("Listener")).toContain("shop/edge/http");
    expect(proxies[0].stats.get("listener.0.0.0.0_10080.downstream_cx_active")).toBe(0);
  });

  await eventually(async () => {
    const [[before], [after]] = [(await read("shop/edge")).proxies, (await read("shop/edge")).proxies];
    expect(after.dump).toBe(before.dump);
    const clusterStats = [...after.stats.keys()].filter((name) => name.startsWith("cluster."));
    expect(new Set(clusterStats.map((name) => name.split(".").at(-1)))).toEqual(new Set(["update_rejected"]));
  });

  await leaving.program.stop();
  const problem = `cannot read the proxy ${leaving.name}: its admin port cannot be reached`;
  await eventually(async () => expect((await read("shop/edge")).problems).toEqual([problem]));
  await leaving.stop();
});

test.each([
  ["Listener", "shop/edge/http", "/per_connection_buffer_limit_bytes", 4096],
  ["RouteConfiguration", "shop/edge/http", "/max_direct_response_body_size_bytes", 8192],
])("a change to a %s is seen in the next dump", async (type, name, path, value) => {
  const policy = patchPolicy("shop", type.toLowerCase(), "edge", [{ type, name, op: "add", path, value }]);
  await api.mustApply(policy);
  await eventually(async () => {
    const [{ dump }] = (await read("shop/edge")).proxies;
    expect(dump.config.get(type, name)[path.slice(1)]).toBe(value);
  });
});

test("fields that are newer than Envoy are missing from its dump, and the rest loads", async () => {
  const add = (path, value) => ({ type: "Listener", name: "shop/edge/http", op: "add", path, value });
  const details = "/default_filter_chain/filters/0/typed_config/set_current_client_cert_details";
  const operations = [add("/stats_matcher", { reject_all: true }), add(details, { subject: true, issuer: true })];
  await api.mustApply(patchPolicy("shop", "newer", "edge", operations));
  await eventually(async () => {
    const [{ dump }] = (await read("shop/edge")).proxies;
    const listener = dump.config.get("Listener", "shop/edge/http");
    expect(listener.default_filter_chain.filters[0].typed_config.set_current_client_cert_details).toEqual({
      subject: true,
    });
    expect(listener).not.toHaveProperty("stats_matcher");
  });
});

test("a dump that a patch has turned into plain text is a problem until the patch goes", async () => {
  const value = {
    name: "buffer",
    typed_config: { "@type": "/envoy.extensions.filters.http.buffer.v3.Buffer", max_request_bytes: 1024 },
  };
  const path = "/default_filter_chain/filters/0/typed_config/http_filters/0";
  const policy = patchPolicy("shop", "hostless", "edge", [
    { type: "Listener", name: "shop/edge/http", op: "add", path, value },
  ]);
  await api.mustApply(policy);
  await eventually(async () =>
    expect((await read("shop/edge")).problems).toEqual([expect.stringContaining("is not JSON")]),
  );
  await api.delete(policy);
});

test("without the right to port-forward, it says so", async () => {
  const role = ["role", "patchwarden-proxies", "--namespace", controllerNamespace];
  const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["list"] }];
  await api.kubectl(["patch", ...role, "--type=merge", "--patch", JSON.stringify({ rules })]);
  await eventually(async () => {
    expect(await read("shop/edge")).toMatchObject({
      proxies: [],
      problems: [expect.stringContaining("may not port-forward")],
    });
  });
});

test("the cache is stale while the API server is down, and catches up when it is back", async () => {
  await controller.stop();
  await api.restart(async () => {
    await eventually(() => expect(cluster.staleness()?.reason).toMatch(/^the API server has not reported changes/));
    expect(gateways()).toEqual(["edge"]);
  });
  const seen = [];
  cluster.objects.subscribe(({ after }) => seen.push(after));
  await api.mustApply(httpGateway("shop", "second"));
  await eventually(() => expect([gateways(), cluster.staleness()]).toEqual([["edge", "second"], undefined]));
  expect(seen).not.toContain(undefined);
});

test("in Gateway namespace mode, pods are found beside their Gateway", async () => {
  await startEnvoyGateway(api, { provider: { kubernetes: { deploy: { type: "GatewayNamespace" } } } });
  const envoy = await startEnvoy(api, "shop/second");
  const account = "--serviceaccount=patchwarden-system:patchwarden";
  await api.kubectl([
    "-n",
    "shop",
    "create",
    "role",
    "proxies",
    "--verb=list,get,create",
    "--resource=pods,pods/portforward",
  ]);
  await api.kubectl(["-n", "shop", "create", "rolebinding", "proxies", "--role=proxies", account]);
  expect(envoy.namespace).toBe("shop");
  await eventually(async () => expect(await read("shop/second")).toMatchObject({ proxies: [{ name: envoy.name }] }));
});
