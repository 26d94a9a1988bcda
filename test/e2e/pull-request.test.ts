import { describe, expect, test } from "vitest";
import { file, patchwarden } from "../support/cli.js";
import { add, hcm, onCluster, onListener, onRoutes, policy } from "../support/policies.js";
import { helmRelease, repository, yaml } from "../support/repository.js";
import { gateway, gatewayClass, httpListener, object, route, rule, service, targeting } from "../twin/objects.js";
import { tool } from "./stack/index.js";

const twin = () => ["--envoy-gateway", tool("envoy-gateway"), "--offline"];
const withRules = (...paths: string[]) => route("shop/web", "/", { rules: paths.map((path) => rule(path)) });
const onRule = (index: number) => policy(onCluster(add("/alt_stat_name", "a"), `httproute/shop/web/rule/${index}`));
const onHttp = (listener = "http", more = {}) =>
  policy(onRoutes(add("/request_headers_to_remove", ["x"]), `shop/edge/${listener}`), more);
const ofClass = (gatewayClassName: string) => gateway("shop/edge", { gatewayClassName });
const under = (name: string) => route("shop/web", "/", { parentRefs: [{ name }] });
const onSection = (sectionName: string) => route("shop/web", "/", { parentRefs: [{ name: "edge", sectionName }] });
const keepingSlashes = policy(onListener(add(`${hcm}/path_with_escaped_slashes_action`, "KEEP_UNCHANGED")));
const onEdge = (kind: string, spec) => object(kind, "shop/native", { ...targeting("Gateway", "edge"), ...spec });
const strayPercent = {
  responseOverride: [
    { match: { statusCodes: [{ value: 503 }] }, response: { body: { type: "Inline", inline: "100%" } } },
  ],
};
const renamed = gateway("shop/edge", { listeners: [httpListener("web")] });
const elsewhere = { targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "egde" } };
const merging = (select) =>
  policy([], {
    metadata: {
      annotations: {
        "patchwarden.dev/merge": yaml({
          version: 1,
          merges: [{ scope: "connectionManager", select, merge: { max_request_headers_kb: 96 } }],
        }),
      },
    },
  });
const settings = (more) =>
  helmRelease("eg", {
    values: { config: { envoyGateway: { extensionApis: { enableEnvoyPatchPolicy: true }, ...more } } },
  });

const main = {
  class: gatewayClass(),
  gateway: gateway(),
  route: withRules("/a", "/b"),
  service: service(),
  policy: onHttp(),
};

function trees(old, next) {
  const [from, to] = [
    { ...main, ...old },
    { ...main, ...old, ...next },
  ].map((objects) =>
    repository(
      Object.fromEntries(Object.entries(objects).flatMap(([name, each]) => (each ? [[`${name}.yaml`, each]] : []))),
    ),
  );
  return [...twin(), "--from", from, "--to", to];
}

async function faultsOf(...args: string[]) {
  const { status, stdout, stderr } = await patchwarden("check", "-o", "json", ...args);
  expect(status, stderr).not.toBe(2);
  const findings = JSON.parse(stdout).results.flatMap((result) => result.findings);
  const faults = findings.filter(({ severity, category }) => severity !== "info" && category !== "advice");
  return [status, ...faults.map(({ severity, code }) => `${severity} ${code}`)];
}

test("a trace through Gateways that the commit merges does not say that one of them is not served", async () => {
  const proxy = object("EnvoyProxy", "shop/merged", { mergeGateways: true });
  const parametersRef = { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", namespace: "shop", name: "merged" };
  const merged = { ...main.class, spec: { ...main.class.spec, parametersRef } };
  const commit = file([proxy, merged, main.gateway, main.route, main.service]);
  const { stdout } = await patchwarden("trace", "http://shop.example.com/a", commit, ...twin(), "-o", "json");
  expect(JSON.parse(stdout)).toMatchObject({ gateway: merged.metadata.name, owner: "shop/web", caveats: [] });
});

test("a pull request that takes away the values of Envoy Gateway's chart turns patch policies off", async () => {
  const chart = { spec: { chart: "gateway-helm" } };
  const old = { eg: helmRelease("eg", { chart, ...settings({}).spec }) };
  expect(await faultsOf(...trees(old, { eg: helmRelease("eg", { chart }) }))).toEqual([1, "error PW115"]);
});

test("one that takes a namespace out of a guardrail says so, and one that changes another label does not", async () => {
  const labelled = (labels) => ({
    namespace: { apiVersion: "v1", kind: "Namespace", metadata: { name: "red", labels } },
  });
  const guardrail = {
    apiVersion: "patchwarden.dev/v1alpha1",
    kind: "PatchGuardrail",
    metadata: { name: "tenants" },
    spec: { profile: "baseline", namespaceSelector: { matchLabels: { tenant: "true" } } },
  };
  const old = { guardrail, ...labelled({ tenant: "true" }) };
  expect(await faultsOf(...trees(old, labelled({})))).toEqual([0, "warning PW639"]);
  expect(await faultsOf(...trees(old, labelled({ tenant: "true", team: "a" })))).toEqual([0]);
});

test("fix assumes the Services that check assumes", async () => {
  const timeout = policy(onRoutes(add("/virtual_hosts/0/routes/0/route/timeout", "2m")));
  const { stderr } = await patchwarden("fix", file([main.class, main.gateway, main.route, timeout]), ...twin());
  expect(stderr).toMatch(/assumed to exist elsewhere[^]*: rewritten\n/);
  expect(stderr).not.toContain("error");
});

test("test assumes a Service that only a case names, and keeps the cases in order", async () => {
  const backendRefs = [{ name: "fresh", port: 80 }];
  const fresh = route("shop/new", "/new", { rules: [{ ...rule("/new"), backendRefs }] });
  const cases = [
    { name: "new", object: fresh, expect: "admitted", without: ["PW121"] },
    { name: "old", object: withRules("/c"), expect: "admitted" },
  ];
  const root = repository({
    "stored.yaml": [main.class, main.gateway, main.route],
    "a.test.yaml": { version: 1, resources: ["stored.yaml"], cases },
  });
  expect(await patchwarden("test", root, ...twin())).toMatchObject({
    stdout: "pass new\npass old\n2 cases, 0 failed\n",
    stderr: expect.stringMatching(/new: .*assumed to exist.*shop\/fresh/),
  });
});

const missingProxy = {
  infrastructure: { parametersRef: { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: "gone" } },
};
const waiting = { ...elsewhere, metadata: { annotations: { "patchwarden.dev/await-target": "true" } } };

test.each([
  ["renames a patched listener", {}, { gateway: renamed }, [1, "error PW401"]],
  ["renames it in the patch too", {}, { gateway: renamed, policy: onHttp("web") }, [0, "warning PW501"]],
  [
    "renames it and edits something else in the patch",
    {},
    { gateway: renamed, policy: onHttp("http", { priority: 1 }) },
    [1, "error PW401", "error PW102"],
  ],
  [
    "renames a listener that a merge selects",
    { policy: merging({ listener: "http" }) },
    { gateway: renamed },
    [1, "error PW401"],
  ],
  ["renames one that a merge follows", { policy: merging({}) }, { gateway: renamed }, [0, "warning PW501"]],
  ["deletes a patched route", { policy: onRule(0) }, { route: null }, [1, "error PW401"]],
  ["deletes it with its patch", { policy: onRule(0) }, { route: null, policy: null }, [0]],
  ["deletes a patched Gateway", {}, { gateway: null }, [1, "error PW401", "warning PW121"]],
  ["misspells a class that lives elsewhere", { class: null }, { gateway: ofClass("egg") }, [1, "error PW120"]],
  ["moves to another such class", { class: null }, { gateway: ofClass("internal") }, [0, "warning PW801"]],
  ["misspells a route's parent", {}, { route: under("egde") }, [1, "error PW800"]],
  ["misspells its listener", {}, { route: onSection("htpp") }, [1, "error PW800", "warning PW121"]],
  ["names a listener that may be yet to come", { policy: null }, { route: onSection("https") }, [0, "warning PW121"]],
  [
    "swaps a patch for the native setting, so that nothing drains",
    { policy: keepingSlashes },
    { policy: null, native: onEdge("ClientTrafficPolicy", { path: { escapedSlashesAction: "KeepUnchanged" } }) },
    [0],
  ],
  [
    "adds a fault and deletes a patch that has no part in it",
    { policy: keepingSlashes },
    { policy: null, native: onEdge("BackendTrafficPolicy", strayPercent) },
    [1, "error PW207"],
  ],
  ["names a parent that may live elsewhere", {}, { route: under("internal") }, [0, "warning PW801"]],
  ["deletes the class", { policy: null }, { class: null }, [1, "error PW120"]],
  [
    "deletes the Service of a patched cluster",
    { policy: onRule(0) },
    { service: null },
    [1, "error PW401", "warning PW121"],
  ],
  ["swaps patched rules", { policy: onRule(0) }, { route: withRules("/b", "/a") }, [1, "error PW409"]],
  ["swaps them in the patch too", { policy: onRule(0) }, { route: withRules("/b", "/a"), policy: onRule(1) }, [0]],
  ["names a missing EnvoyProxy", {}, { gateway: gateway("shop/edge", missingProxy) }, [1, "error PW120"]],
  ["repairs that", { gateway: gateway("shop/edge", missingProxy) }, { gateway: gateway() }, [0]],
  ["targets a Gateway that is in neither tree", {}, { policy: onHttp("http", elsewhere) }, [1, "error PW800"]],
  ["says that it waits for that", {}, { policy: onHttp("http", waiting) }, [0, "warning PW800"]],
  ["turns patch policies off", { eg: settings({}) }, { eg: settings({ extensionApis: {} }) }, [1, "error PW115"]],
  ["leaves an old fault alone", { policy: onRule(7) }, { route: withRules("/a", "/c") }, [0]],
  [
    "adds a listener with a patch, so that nothing drains",
    {},
    {
      gateway: gateway("shop/edge", { listeners: [httpListener(), httpListener("alt", 8080)] }),
      alt: policy(onListener(add(`${hcm}/server_name`, "a"), "shop/edge/alt"), { name: "alt" }),
    },
    [0],
  ],
])("a change that %s", async (_, old, next, expected) => expect(await faultsOf(...trees(old, next))).toEqual(expected));

test("the diff of a change that stops Envoy Gateway gives its reason", async () =>
  expect(await patchwarden("diff", ...trees({}, { gateway: gateway("shop/edge", missingProxy) }))).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^Envoy Gateway would publish no config for shop\/edge.*"gone" not found/),
  }));

describe("what lives in another repository", () => {
  test("is assumed if it is a Service, as are the settings, and the output says so", async () => {
    const { status, stdout } = await patchwarden("check", ...twin(), file(yaml(gateway(), withRules("/"), onRule(0))));
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(
        /assumed to exist elsewhere: shop\/web.\nEnvoy Gateway v1\S+ was run with assumed settings/,
      ),
    ]);
  });

  test("is named as the cause if it is a listener's routes", async () => {
    const cors = object("SecurityPolicy", "shop/cors", {
      ...targeting("Gateway", "edge"),
      cors: { allowOrigins: ["*"] },
    });
    const jsonPath = "$..http_filters[?(@.name == 'envoy.filters.http.cors')]";
    const edge = file(yaml(gateway(), cors, policy(onListener({ ...add("/is_optional", true), jsonPath }))));
    expect(await patchwarden("check", ...twin(), edge)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("has no routes"),
    });
    expect((await patchwarden("check", ...twin(), edge, "--resources", file(route("shop/web")))).status).toBe(0);
  });
});
