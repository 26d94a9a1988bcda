import { join } from "node:path";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { afterAll, beforeAll, expect, test } from "vitest";
import { managerType } from "../../src/traffic/walk.js";
import { policy, templateFolder, templates, using } from "../rewrite/world.js";
import { envoyFilter, luaFilter, patchOf, underFilter } from "../support/envoy-filters.js";
import { codesIn, expectAdmitted, expectDenied, served, startGuardedStack } from "./live.js";
import {
  eventually,
  freePort,
  gatewayClass,
  httpGateway,
  httpRoute,
  installCrds,
  namespace,
  nodeAddress,
  patchwarden,
  projectRoot,
  request,
  startEnvoy,
  stopAll,
  stoppable,
  succeeded,
  tlsSecret,
  tool,
} from "./stack/index.js";

let api, envoy, untilReview, backend;

const onRoute = (kind, name, spec) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind,
  metadata: { name, namespace: "shop" },
  spec: { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "HTTPRoute", name }], ...spec },
});

beforeAll(async () => {
  ({ api, backend, untilReview } = await startGuardedStack());
  await installCrds(api, join(projectRoot, "manifests/chart/crds"));
  const web = { backendRefs: [{ name: "web", namespace: "shop", port: 80 }] };
  const telemetry = {
    tracing: { provider: { type: "OpenTelemetry", ...web } },
    accessLog: { settings: [{ sinks: [{ type: "OpenTelemetry", openTelemetry: web }] }] },
  };
  const gateway = httpGateway("shop", "edge");
  gateway.spec.listeners.push({
    name: "https",
    protocol: "HTTPS",
    port: 443,
    tls: { certificateRefs: [{ name: "tls" }] },
  });
  const http3 = onRoute("ClientTrafficPolicy", "edge", {
    targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge", sectionName: "https" }],
    http3: {},
  });
  await api.mustApply([
    namespace("shop"),
    backend.service("shop", "web"),
    tlsSecret("shop", "tls", "shop.example.com"),
    gatewayClass("eg", { telemetry }),
    gateway,
    http3,
    ["db", "auth", "proc"].map((name) =>
      httpRoute("shop", name, { gateway: "edge", service: "web", prefix: `/${name}` }),
    ),
    onRoute("SecurityPolicy", "auth", { extAuth: { grpc: web } }),
    onRoute("EnvoyExtensionPolicy", "proc", { extProc: [web] }),
  ]);
  envoy = await startEnvoy(api, "shop/edge");
  await eventually(async () => expect((await request(envoy.url(80, "/db"))).status).toBe(200));
});
afterAll(stopAll);

const plain = (path) => request(envoy.url(80, path));
const secure = (path) => request(envoy.url(443, path).replace("http:", "https:"), { rejectUnauthorized: false });

const used = new Set();

/** Stores a policy that uses a template, and waits until `effect` passes. Applying it again must change nothing. */
async function use(name, template, parameters, effect) {
  used.add(template);
  const manifest = policy(using(template, parameters), [], { name });
  const stored = () => api.get("envoypatchpolicy", "-n", "shop", name);
  await untilReview(manifest, expectAdmitted);
  expect(codesIn((await api.mustApply(manifest)).warnings)).toContain("PW721");
  await eventually(async () => {
    const [{ conditions }] = (await stored()).status.ancestors;
    expect(conditions).toContainEqual(expect.objectContaining({ type: "Programmed", status: "True" }));
    await effect();
  });
  expect((await envoy.admin("/stats?filter=update_rejected$")).body).not.toMatch(/: [1-9]/);
  await eventually(async () => expect(await envoy.stat("listener_manager.total_listeners_warming")).toBe(0));

  const first = await stored();
  expect((await api.mustApply(manifest)).stdout).toContain("unchanged");
  expect(await stored()).toEqual(first);
  // The first server-side apply adds a field manager. From then on, it is what Flux does at each interval.
  const asFlux = ["--server-side", "--force-conflicts", "--field-manager=kustomize-controller"];
  await api.mustApply(manifest, ...asFlux);
  const second = await stored();
  await api.mustApply(manifest, ...asFlux);
  expect(await stored()).toEqual(second);
  expect([second.spec, second.metadata.generation]).toEqual([first.spec, 1]);
}

test("escaped-slashes lets %2F through on HTTP and HTTPS, and sets it on the HTTP/3 listener too", async () => {
  expect((await plain("/db/a%2Fb")).status).toBe(307);
  await use("slashes", "escaped-slashes", {}, async () => {
    for (const send of [plain, secure]) expect(JSON.parse((await send("/db/a%2Fb")).body).path).toBe("/db/a%2Fb");
    expect(JSON.stringify((await served(envoy)).Listener["shop/edge/https-quic"])).toContain("KEEP_UNCHANGED");
  });
});

test("local-replies changes the reply for no route, and a % in the body stays text", async () => {
  expect(await plain("/nowhere")).toMatchObject({ status: 404, body: "" });
  const body = '{"error":"100% lost, %REQ(:PATH)%"}';
  const replies = [{ status: 404, newStatus: 410, body, contentType: "application/json" }];
  await use("replies", "local-replies", { replies }, async () => {
    for (const send of [plain, secure])
      expect(await send("/nowhere")).toMatchObject({
        status: 410,
        body,
        headers: { "content-type": "application/json" },
      });
  });
});

/** Answers OVER_LIMIT to a request that mentions the user "greedy", and OK to any other. */
async function startRateLimitService() {
  const [server, port, asked] = [new Server(), await freePort(), []];
  const same = (bytes) => bytes;
  const method = {
    path: "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit",
    requestDeserialize: String,
    responseSerialize: same,
  };
  server.addService(
    { method },
    {
      method({ request: text }, reply) {
        asked.push(text);
        reply(null, Buffer.from([0x08, text.includes("greedy") ? 2 : 1]));
      },
    },
  );
  await new Promise((bound) => server.bindAsync(`${nodeAddress()}:${port}`, ServerCredentials.createInsecure(), bound));
  stoppable(() => server.forceShutdown());
  return { port, asked };
}

test("rate-limit-service asks the service, and refuses what it refuses", async () => {
  const { port, asked } = await startRateLimitService();
  const descriptors = [
    [{ source: "remoteAddress" }],
    [
      { source: "constant", value: "api" },
      { source: "header", header: "x-user", key: "user" },
    ],
  ];
  const as = async (user) => (await request(envoy.url(80, "/db"), { headers: { "x-user": user } })).status;
  const parameters = { host: nodeAddress(), port, domain: "shop-limits", timeout: "5s", descriptors };
  await use("limits", "rate-limit-service", parameters, async () => {
    expect([await as("greedy"), await as("modest")]).toEqual([429, 200]);
  });
  expect(asked.at(-1)).toMatch(/shop-limits[^]*remote_address[^]*api[^]*user[^]*modest/);
});

test.each([
  ["extAuth", "securitypolicy/shop/auth/extauth/0", "GRPC", "RoundRobin"],
  ["extProc", "envoyextensionpolicy/shop/proc/extproc/0", "TCP", "Random"],
  ["accessLog", "accesslog_otel_0_0", "HTTP", "LeastRequest"],
  ["tracing", "tracing", "TCP", "RoundRobin"],
])("backend-settings tunes the cluster behind %s", async (backend, cluster, type, loadBalancer) => {
  const parameters = {
    backend,
    keepalive: { probes: 3, idleSeconds: 60, intervalSeconds: 10 },
    connectTimeout: "2s",
    healthCheck: { type },
    loadBalancer,
    circuitBreaker: { maxConnections: 4096 },
  };
  await use(backend.toLowerCase(), "backend-settings", parameters, async () => {
    expect((await served(envoy)).Cluster[cluster]).toMatchObject({
      connect_timeout: "2s",
      upstream_connection_options: {
        tcp_keepalive: { keepalive_probes: 3, keepalive_time: 60, keepalive_interval: 10 },
      },
      health_checks: [{ [`${type.toLowerCase()}_health_check`]: {} }],
      circuit_breakers: { thresholds: [{ max_connections: 4096, max_retries: 1024 }] },
      load_balancing_policy: {
        policies: [{ typed_extension_config: { typed_config: { "@type": expect.stringContaining(loadBalancer) } } }],
      },
    });
  });
});

test("the merges that migrate makes of an EnvoyFilter do in Envoy what its patches say", async () => {
  const adds = (key) => ({ request_headers_to_add: [{ header: { key, value: "yes" } }] });
  const onPort = (portNumber) => ({ listener: { portNumber } });
  const vhost = { name: "*:80", route: { name: "shop.db.0" } };
  const teapot = { name: "teapot", match: { path: "/db/teapot" }, direct_response: { status: 418 } };
  const manager = { typed_config: { "@type": `type.googleapis.com/${managerType}`, via: "edge" } };
  const filter = envoyFilter([
    patchOf("HTTP_ROUTE", "INSERT_FIRST", teapot, { routeConfiguration: { portNumber: 443 } }),
    patchOf("HTTP_FILTER", "INSERT_BEFORE", luaFilter("c"), underFilter("envoy.filters.http.router")),
    patchOf("HTTP_FILTER", "INSERT_FIRST", luaFilter("a")),
    patchOf("HTTP_FILTER", "INSERT_AFTER", luaFilter("b"), underFilter("a")),
    patchOf("HTTP_FILTER", "INSERT_FIRST", luaFilter("s"), onPort(8443)),
    patchOf("NETWORK_FILTER", "MERGE", manager, onPort(80)),
    patchOf("ROUTE_CONFIGURATION", "MERGE", adds("x-table"), { routeConfiguration: { name: "http.8080" } }),
    patchOf("VIRTUAL_HOST", "MERGE", adds("x-host")),
    patchOf("HTTP_ROUTE", "MERGE", adds("x-route"), { routeConfiguration: { vhost } }),
    patchOf("CLUSTER", "MERGE", { connect_timeout: "7s" }, { cluster: { service: "web.shop.svc.cluster.local" } }),
  ]);
  const args = ["migrate", "-", "--envoy-gateway", tool("envoy-gateway")];
  const { stdout } = succeeded(await patchwarden(args, { kubeconfig: api.kubeconfig, input: JSON.stringify(filter) }));
  await api.mustApply(stdout);
  const arrived = async (send) => {
    const { headers } = JSON.parse((await send("/db")).body);
    return ["x-order", "via", "x-host", "x-route", "x-table"].map((name) => headers[name]);
  };
  await eventually(async () => {
    expect(await arrived(plain)).toEqual(["abc", "edge", "yes", "yes", "yes"]);
    expect(await arrived(secure)).toEqual(["sabc", undefined, "yes", undefined, undefined]);
    expect([(await plain("/db/teapot")).status, (await secure("/db/teapot")).status]).toEqual([200, 418]);
    expect((await served(envoy)).Cluster["httproute/shop/db/rule/0"].connect_timeout).toBe("7s");
  });
  await api.delete(stdout);
});

test("every shipped template was used without being installed, and can be", async () => {
  expect(succeeded(await api.kubectl(["apply", "-f", templateFolder])).warnings).toEqual([]);
  expect([...used].sort()).toEqual(templates.map(({ metadata }) => metadata.name).sort());
});

test("new parameters replace the operations of the old ones", async () => {
  await api.mustApply(
    policy(using("escaped-slashes", { action: "REJECT_REQUEST", listener: "http" }), [], { name: "slashes" }),
  );
  await eventually(async () =>
    expect([(await plain("/db/a%2Fb")).status, (await secure("/db/a%2Fb")).status]).toEqual([400, 307]),
  );
});

test("parameters that do not fit, a missing template and a broken template are denied", async () => {
  const apply = (annotations) => api.apply(policy(annotations, [], { name: "wrong" }));
  expectDenied(await apply(using("escaped-slashes", { action: "keep" })), /PW730.*parameter action.*KEEP_UNCHANGED/);
  expectDenied(await apply(using("escaped-slash")), /PW732.*write escaped-slashes/);
  const merges = [{ scope: "listener", merge: { tcp_backlog_size: { $param: "size" } } }];
  expectDenied(await api.apply({ ...templates[0], metadata: { name: "broken" }, spec: { merges } }), /PW733/);
});
