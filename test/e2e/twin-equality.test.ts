import { create, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openCluster } from "../../src/adapters/cluster/index.js";
import { withConfigMaps } from "../../src/adapters/cluster/referenced.js";
import { DiscoveryClient } from "../../src/adapters/twin/discovery/client.js";
import { decode } from "../../src/adapters/twin/discovery/decode.js";
import { inRange } from "../../src/release/version.js";
import { resourceTypes } from "../../src/xds/resource.js";
import { configOf, gateway, httpListener, never, object, route, rule, targeting } from "../twin/objects.js";
import { realTwin, release } from "../twin/real-twin.js";
import { richWorld, secret } from "../twin/rich-world.js";
import {
  controllerNamespace,
  eventually,
  gatewayClass,
  namespace,
  startEnvoyGateway,
  startStack,
  stopAll,
  stoppable,
  tlsSecret,
} from "./stack/index.js";

// The twin against the real controller of the release that PATCHWARDEN_RELEASE names, on all in which releases differ.

const since = (version: string) => inRange(release.version, { since: version });

const settings = {
  extensionApis: { enableSDSSecretRef: true, ...(since("v1.9") && { enableLua: true }) },
  rateLimit: { backend: { type: "Redis", redis: { url: "redis.invalid:6379" } } },
  ...(since("v1.10") && {
    debounce: { after: "1s" },
    extensionManager: {
      secretResources: [{ group: "vault.example.com", version: "v1", kind: "VaultCertificate" }],
      hooks: { xdsTranslator: { post: ["Secret"] } },
      service: { ip: { address: "127.0.0.1", port: 1 } },
    },
  }),
};

let api, backend, controller, cluster, twin, client;

beforeAll(async () => {
  ({ api, backend, controller } = await startStack(settings));
  await api.mustApply(gatewayClass("eg"));
  cluster = await openCluster({ log: pino({ level: "silent" }), kubeconfig: api.kubeconfig });
  stoppable(() => cluster.close());
  ({ twin } = await realTwin([], { objects: cluster.objects, controller: () => cluster.controller() }));
  const { data } = await api.call("GET", `/api/v1/namespaces/${controllerNamespace}/secrets/envoy`);
  const certificate = atob(data["tls.crt"]) + atob(data["ca.crt"]);
  client = new DiscoveryClient("127.0.0.1:18000", { host: "envoy-gateway", certificate, key: atob(data["tls.key"]) });
  stoppable(() => client.close());
});
afterAll(stopAll);

/** Basic auth users and API keys are a stand-in's. Of endpoints and Secrets, only the names can be equal. */
function comparable(config) {
  const withoutValues = (key, value) => (key === "users" || key === "credentials" ? undefined : value);
  const [whole, named] = [["Listener", "RouteConfiguration", "Cluster"], resourceTypes];
  return {
    names: named.map((type) => config.names(type)),
    resources: JSON.parse(
      JSON.stringify(
        whole.map((type) => config.all(type)),
        withoutValues,
      ),
    ),
  };
}

/** Waits until the two are equal and hold each of these texts, which show that the case is not empty on both sides. */
const expectEqual = (id: string, texts: string[], source = twin) =>
  eventually(
    async () => {
      client.register([id]);
      const { config: real } = await decode((await client.fetch(id, never)).resources, release.schema);
      for (const text of texts) expect(JSON.stringify(comparable(real))).toContain(text);
      expect(comparable(configOf(await source.current(id, never)))).toEqual(comparable(real));
    },
    { interval: 300, timeout: 15000 },
  );

/** A namespace with the Gateway `edge`, and its route `a` to the Service `web`. */
const site = (name: string, { edge = {}, rules = [rule("/")] } = {}) => [
  namespace(name, { watched: "always" }),
  ...backend.service(name, "web"),
  gateway(`${name}/edge`, edge),
  route(`${name}/a`, "/", { parentRefs: [{ name: "edge" }], rules }),
];
const onRoute = (kind: string, namespace: string, spec) =>
  object(kind, `${namespace}/p`, { ...targeting("HTTPRoute", "a"), ...spec });
const ownProxy = {
  infrastructure: { parametersRef: { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: "own" } },
};
const https = (name: string, secretName: string) =>
  httpListener(name, 443, {
    protocol: "HTTPS",
    hostname: `${name}.example.com`,
    tls: { certificateRefs: [{ name: secretName }] },
  });

test("the twin knows its release", () => expect(twin.health().version).toBe(release.version));

test("the rich world", async () => {
  await api.mustApply(richWorld());
  await expectEqual("rich/rich", ["tcproute/", "udproute/", "tlsroute/", "grpcroute/", "jwt_authn", "oauth2"]);
});

test("a global rate limit", async () => {
  const rateLimit = { global: { rules: [{ limit: { requests: 5, unit: "Second" } }] } };
  const limiter = backend.service(controllerNamespace, "envoy-ratelimit", 8081);
  await api.mustApply([limiter, site("limited"), onRoute("BackendTrafficPolicy", "limited", { rateLimit })]);
  await expectEqual("limited/edge", [since("v1.9.1") ? '"service_name":"ratelimit_cluster"' : "ratelimit_cluster"]);
});

test("a Lua script", async () => {
  const lua = [{ type: "Inline", inline: "function envoy_on_request(handle) end" }];
  await api.mustApply([site("scripted"), onRoute("EnvoyExtensionPolicy", "scripted", { lua })]);
  await expectEqual("scripted/edge", ["envoy_on_request"]);
});

test("a listener whose Secret is missing, then invalid, then there", async () => {
  const listeners = [https("first", "late"), https("second", "tls")];
  await api.mustApply([site("late", { edge: { listeners } }), tlsSecret("late", "tls", "second.example.com")]);
  await expectEqual("late/edge", ['"names":[["envoy-gateway-proxy-ready-0.0.0.0-19003","late/edge/second"]']);
  await api.mustApply(secret("late", "late", { "tls.crt": "no PEM", "tls.key": "no PEM" }, "kubernetes.io/tls"));
  await eventually(async () =>
    expect(JSON.stringify(cluster.objects.get("Gateway", "late", "edge"))).toContain("must contain"),
  );
  await expectEqual("late/edge", ["late/edge/second"]);
  await api.mustApply(tlsSecret("late", "late", "first.example.com"));
  await expectEqual("late/edge", ["late/edge/first"]);
});

test.runIf(since("v1.9"))("a listener's SDS Secret, given in files", async () => {
  const values = { url: "unix:///run/sds.sock", secretName: "default" };
  const objects = [
    ...site("sds", { edge: { listeners: [https("tls", "sds")] } }),
    secret("sds", "sds", values, "gateway.envoyproxy.io/sds"),
  ];
  await api.mustApply(objects);
  const fromFiles = await realTwin([...gatewayClass("eg"), ...objects], { controller: () => cluster.controller() });
  await expectEqual("sds/edge", ["/run/sds.sock"], fromFiles.twin);
  await fromFiles.stop();
});

describe.runIf(since("v1.10"))("new in v1.10", () => {
  test("a field of a CRD, and a Backend of a Service", async () => {
    const backendRefs = [{ group: "gateway.envoyproxy.io", kind: "Backend", name: "wrapped" }];
    await api.mustApply([
      site("wrapped", { rules: [rule("/", { backendRefs })] }),
      object("Backend", "wrapped/wrapped", { type: "KubernetesService", kubernetesService: { name: "web", port: 80 } }),
      object("ClientTrafficPolicy", "wrapped/p", {
        ...targeting("Gateway", "edge"),
        headers: { maxRequestHeaderLimit: "96Ki" },
      }),
    ]);
    await expectEqual("wrapped/edge", ['"max_request_headers_kb":96', '"service_name":"httproute/wrapped/a/rule/0"']);
  });

  test("a Wasm module on the proxy's disk", async () => {
    const wasmModules = [{ name: "local", source: { type: "Local", local: { path: "/modules/a.wasm" } } }];
    await api.mustApply([
      site("wasm", { edge: ownProxy }),
      object("EnvoyProxy", "wasm/own", { wasmModules }),
      onRoute("EnvoyExtensionPolicy", "wasm", { wasm: [{ name: "local" }] }),
    ]);
    await expectEqual("wasm/edge", ["/modules/a.wasm"]);
  });

  test("a transcoder's descriptors beside another key", async () => {
    const method = [{ name: "Get", inputType: ".shop.Item", outputType: ".shop.Item" }];
    const file = {
      name: "shop.proto",
      package: "shop",
      syntax: "proto3",
      messageType: [{ name: "Item" }],
      service: [{ name: "Items", method }],
    };
    const descriptors = Buffer.from(
      toBinary(FileDescriptorSetSchema, create(FileDescriptorSetSchema, { file: [file] })),
    );
    const { spec: _spec, ...configMap } = object("ConfigMap", "grpc/descriptors");
    const filters = [
      { type: "ExtensionRef", extensionRef: { group: "gateway.envoyproxy.io", kind: "HTTPRouteFilter", name: "json" } },
    ];
    const protoDescriptor = { valueRef: { group: "", kind: "ConfigMap", name: "descriptors" } };
    await api.mustApply([
      site("grpc", { rules: [rule("/", { filters })] }),
      {
        ...configMap,
        data: { about: "the shop's API" },
        binaryData: { "proto-descriptor": descriptors.toString("base64") },
      },
      object("HTTPRouteFilter", "grpc/json", { grpcJSONTranscoder: { protoDescriptor } }),
    ]);
    await expectEqual("grpc/edge", ["shop.Items"]);
  });

  test("a listener whose certificate only an extension server resolves keeps its shape", async () => {
    const tls = { certificateRefs: [{ group: "vault.example.com", kind: "VaultCertificate", name: "tls" }] };
    const after = gateway("scripted/edge", { listeners: [httpListener("https", 443, { protocol: "HTTPS", tls })] });
    const answer = (await twin.whatIf([{ after }], ["scripted/edge"], never)).get("scripted/edge");
    expect([configOf(answer.after).names("Listener"), answer.conditions]).toEqual([
      expect.arrayContaining(["scripted/edge/https"]),
      undefined,
    ]);
  });
});

describe("a what-if equals what the real controller makes of the change", () => {
  const { spec: _spec, ...page } = object("ConfigMap", "refs/page");
  const filters = [
    { type: "ExtensionRef", extensionRef: { group: "gateway.envoyproxy.io", kind: "HTTPRouteFilter", name: "page" } },
  ];
  const body = { type: "ValueRef", valueRef: { group: "", kind: "ConfigMap", name: "page" } };
  const trust = (hostname: string) => ({
    targetRefs: [{ group: "", kind: "Service", name: "web" }],
    validation: { hostname, wellKnownCACertificates: "System" },
  });
  const grant = (name: string) => ({
    from: [{ group: "gateway.networking.k8s.io", kind: "HTTPRoute", namespace: "refs" }],
    to: [{ group: "", kind: "Service", name }],
  });
  /** Two versions of an object of each kind that is only referred to. */
  const versions = {
    HTTPRouteFilter: [200, 203].map((statusCode) =>
      object("HTTPRouteFilter", "refs/page", { directResponse: { statusCode, body } }),
    ),
    ConfigMap: ["first", "second"].map((text) => ({ ...page, data: { "response.body": text } })),
    Backend: [{ fqdn: { hostname: "a.example.com", port: 80 } }, { ip: { address: "192.0.2.7", port: 80 } }].map(
      (endpoint) => object("Backend", "refs/outside", { endpoints: [endpoint] }),
    ),
    BackendTLSPolicy: ["a.example.com", "b.example.com"].map((host) =>
      object("BackendTLSPolicy", "refs/tls", trust(host)),
    ),
    ReferenceGrant: ["web", "other"].map((name) => object("ReferenceGrant", "granting/grant", grant(name))),
  };

  beforeAll(async () => {
    const rules = [
      rule("/"),
      rule("/page", { filters, backendRefs: [] }),
      rule("/outside", { backendRefs: [{ group: "gateway.envoyproxy.io", kind: "Backend", name: "outside" }] }),
      ...["web", "other"].map((name) => rule(`/${name}`, { backendRefs: [{ namespace: "granting", name, port: 80 }] })),
    ];
    const services = ["web", "other"].map((name) => backend.service("granting", name));
    const first = Object.values(versions).map(([one]) => one);
    await api.mustApply([namespace("granting"), services, site("refs", { rules }), first]);
    await expectEqual("refs/edge", ["a.example.com", "httproute/refs/a/rule/3"]);
  });

  test.each(Object.entries(versions))("an update, a delete and a create of a %s", async (_, [first, second]) => {
    for (const change of [{ before: first, after: second }, { before: second }, { after: first }]) {
      const { before, after } = (await withConfigMaps(twin, cluster).whatIf([change], ["refs/edge"], never)).get(
        "refs/edge",
      );
      expect(comparable(configOf(after))).not.toEqual(comparable(configOf(before)));
      await (change.after ? api.mustApply(change.after) : api.delete(change.before));
      await expectEqual("refs/edge", [], { current: async () => after });
      await expectEqual("refs/edge", []);
    }
  });
});

test("a namespace selector that leaves out the class's EnvoyProxy, a route, and a backend's endpoints", async () => {
  await controller.stop();
  const watch = { type: "NamespaceSelector", namespaceSelector: { matchLabels: { watched: "always" } } };
  controller = await startEnvoyGateway(api, { provider: { kubernetes: { watch } } });
  const provider = { type: "OpenTelemetry", host: "otel.example.com", port: 4317 };
  const far = rule("/far", { backendRefs: [{ namespace: "unwatched", name: "web", port: 80 }] });
  await api.mustApply([
    gatewayClass("traced", { telemetry: { tracing: { provider } } }),
    namespace("unwatched"),
    backend.service("unwatched", "web"),
    site("selected", { edge: { gatewayClassName: "traced" }, rules: [rule("/"), far] }),
    route("unwatched/a", "/unseen", { parentRefs: [{ namespace: "selected", name: "edge" }] }),
  ]);
  await expectEqual("selected/edge", ['"name":"tracing"', "/far"]);
});
