import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { any, guardrail } from "../guardrails/world.js";
import { codesIn, expectAdmitted, expectDenied } from "./live.js";
import {
  eventually,
  gatewayClass,
  httpGateway,
  httpRoute,
  installAccount,
  installCrds,
  namespace,
  patchPolicy,
  policyConfinement,
  projectRoot,
  registerWebhook,
  request,
  run,
  scratchDirectory,
  startEnvoy,
  startStack,
  startWebhook,
  stopAll,
  succeeded,
  tlsSecret,
  tool,
} from "./stack/index.js";

const field = "path_with_escaped_slashes_action";
const settings = [{ name: "escaped-slashes", scope: "connectionManager", value: { [field]: "KEEP_UNCHANGED" } }];
let api, backend, red, blue;

const rbac = (kind: string, metadata, rest) => ({
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind,
  metadata,
  ...rest,
});

/** Lets a tenant's account do anything in a namespace. */
const owning = (tenant: string, namespace: string) => [
  rbac("Role", { name: tenant, namespace }, { rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }] }),
  rbac(
    "RoleBinding",
    { name: tenant, namespace },
    {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: tenant },
      subjects: [{ kind: "ServiceAccount", name: "dev", namespace: tenant }],
    },
  ),
];

const gatewayOf = (tenant: string) =>
  httpGateway(tenant, "web", { className: "shared", hostname: `${tenant}.example.com` });

const onShared = (namespace: string, name: string, patch) =>
  patchPolicy(namespace, name, "shared", [patch], { kind: "GatewayClass" });

const untilReview = (client, manifests, check) =>
  eventually(async () => check(await client.apply(manifests, "--dry-run=server")), { interval: 300 });

const policiesIn = async (namespace: string) => (await api.get("envoypatchpolicies", "-n", namespace)).items;

/** Sends requests one after another, each on a new connection, until the returned function is called. It gives what they got. */
function traffic(send: () => Promise<unknown>) {
  const answers = new Set();
  let stopped = false;
  const sending = (async () => {
    // A connection may be cut as one listener takes over from another.
    while (!stopped)
      await send().then(
        (answer) => answers.add(answer),
        () => undefined,
      );
  })();
  return async () => {
    stopped = true;
    await sending;
    return [...answers];
  };
}

const listenersOf = async (envoy) =>
  (await envoy.configDump()).configs
    .flatMap((section) => section.dynamic_listeners ?? [])
    .filter(({ name }) => name.includes("/"));

const untilServing = (envoy, name: string) =>
  eventually(async () =>
    expect((await listenersOf(envoy)).find((each) => each.name === name)?.active_state).toBeDefined(),
  );

beforeAll(async () => {
  ({ api, backend } = await startStack());
  await installCrds(api, join(projectRoot, "manifests/chart/crds"));
  const account = await installAccount(api);
  const shutdown = { drainTimeout: "200s" };
  await api.mustApply([
    policyConfinement(),
    gatewayClass("eg", { shutdown }),
    gatewayClass("shared", { mergeGateways: true, shutdown }),
    ["platform", "couch", "app"].map((name) => namespace(name)),
    ["blue", "red"].map((name) => [
      namespace(name),
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "dev", namespace: name } },
      owning(name, name),
      backend.service(name, "app"),
      gatewayOf(name),
      httpRoute(name, "app", { gateway: "web", service: "app" }),
    ]),
    guardrail({ gateways: ["couch/*", "app/*"], require: { settings, supply: true } }, "platform"),
  ]);
  await registerWebhook(
    api,
    await startWebhook(["--envoy-gateway", tool("envoy-gateway"), "--audit-interval", "2"], account),
  );
  [red, blue] = await Promise.all(["red", "blue"].map((name) => api.serviceAccount(name, "dev")));
});
afterAll(stopAll);

const onRoutesOf = (tenant: string, path: string, value) => ({
  type: "RouteConfiguration",
  name: "blue/web/http",
  op: "add",
  jsonPath: `$.virtual_hosts[*].routes[?(@.name =~ '^httproute/${tenant}/')]`,
  path,
  value,
});

describe("with no guardrail", () => {
  test("a tenant may change another's route only once RBAC says so", async () => {
    const hijack = onShared("red", "hijack", onRoutesOf("blue", "/route/cluster", "httproute/red/app/rule/0"));
    await untilReview(red, hijack, (outcome) => expectDenied(outcome, /PW430.*the namespace blue/));
    await api.mustApply(owning("red", "blue"));
    await untilReview(red, hijack, (outcome) => expect([outcome.code, codesIn(outcome.warnings)]).toEqual([0, []]));
    await api.delete(owning("red", "blue"));
  });

  test("the proxy's environment is not for the owner of a namespace", async () => {
    const headers = [{ header: { key: "x-a", value: "%ENVIRONMENT(HOME)%" } }];
    const reading = onShared("red", "reading", onRoutesOf("red", "/response_headers_to_add", headers));
    expectDenied(await red.apply(reading), /PW431.*the right to change the GatewayClass/);
    expect((await api.apply(reading, "--dry-run=server")).code).toBe(0);
  });
});

test("when the first tenant leaves, the others' patches apply to every request, and their files stay valid", async () => {
  const policies = {
    a: { permissions: [{ url_path: { path: { prefix: "/internal" } } }], principals: [{ any: true }] },
  };
  const guard = onShared("platform", "guard", {
    type: "Listener",
    name: "blue/web/http",
    op: "add",
    path: "/default_filter_chain/filters/0/typed_config/http_filters/0",
    value: { name: "guard", typed_config: any("filters.http.rbac.v3.RBAC", { rules: { action: "DENY", policies } }) },
  });
  const tag = onShared(
    "red",
    "tag",
    onRoutesOf("red", "/response_headers_to_add", [{ header: { key: "x-tag", value: "red" } }]),
  );
  await api.mustApply(guard, "--server-side");
  await red.mustApply(tag);
  const envoy = await startEnvoy(api, "shared");
  const get = (path: string) => request(envoy.url(80, path), { headers: { host: "red.example.com" } });
  const probe = async () => `${(await get("/internal")).status} ${(await get("/")).headers["x-tag"]}`;
  await eventually(async () => expect(await probe()).toBe("403 red"));
  const namesIn = async (namespace: string) =>
    (await policiesIn(namespace))[0].spec.jsonPatches.map(({ name }) => name);

  expect(codesIn((await blue.delete(gatewayOf("blue"), "--dry-run=server")).warnings)).toContain("PW433");
  expect(await namesIn("platform")).toEqual(["blue/web/http"]);

  const stop = traffic(probe);
  const left = await blue.delete(gatewayOf("blue"));
  expectAdmitted(left);
  expect(left.stderr).not.toMatch(/PW401|PW434/);
  await untilServing(envoy, "red/web/http");
  await eventually(async () =>
    expect([await namesIn("platform"), await namesIn("red")]).toEqual([["red/web/http"], ["red/web/http"]]),
  );
  await api.mustApply(guard, "--server-side");
  await red.mustApply(tag);
  expect([await namesIn("platform"), await namesIn("red")]).toEqual([["red/web/http"], ["red/web/http"]]);
  expect(await stop()).toEqual(["403 red"]);
  expect(await envoy.stat("listener_manager.listener_modified")).toBe(0);
});

describe("under restricted", () => {
  const tenants = guardrail({
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "red" } },
    profile: "restricted",
  });
  afterAll(() => api.delete(tenants));

  test("a tenant's alias gives way to the platform's route, and Envoy refuses nothing", async () => {
    const alias = onShared("red", "alias", {
      ...onRoutesOf("red", "/domains/-", "platform.example.com"),
      name: "red/web/http",
      jsonPath: "$.virtual_hosts[?(@.name =~ '^red/')]",
    });
    const nameInAlias = async () => (await api.get("envoypatchpolicy", "alias", "-n", "red")).spec.jsonPatches[0].name;
    await api.mustApply([tenants, backend.service("platform", "app"), gatewayOf("platform")]);
    await red.mustApply(alias, "--server-side");
    const envoy = await startEnvoy(api, "shared");
    const tagAt = async (host: string) => {
      const { status, headers } = await request(envoy.url(80, "/"), { headers: { host } });
      return `${status} ${headers["x-tag"]}`;
    };
    await eventually(async () => expect(await tagAt("platform.example.com")).toBe("200 red"));

    const page = httpRoute("platform", "app", { gateway: "web", service: "app" });
    await untilReview(api, page, ({ code, warnings }) => expect([code, codesIn(warnings)]).toEqual([0, ["PW435"]]));
    expect(await nameInAlias()).toBe("red/web/http");
    await api.mustApply(page);
    expect(await nameInAlias()).toBe("suspended:red/web/http");
    await eventually(async () => expect(await tagAt("platform.example.com")).toBe("200 undefined"));
    expect(await tagAt("red.example.com")).toBe("200 red");
    expect(await envoy.stat("http.http-10080.rds.red/web/http.update_rejected")).toBe(0);

    expectDenied(await red.apply(alias, "--server-side"), /PW612/);
    await api.delete([page, gatewayOf("platform")]);
    await untilReview(red, alias, expectAdmitted);
  });

  test("a tenant cannot delete the protection that an operator put in its namespace", async () => {
    const auth = {
      apiVersion: "gateway.envoyproxy.io/v1alpha1",
      kind: "SecurityPolicy",
      metadata: { namespace: "red", name: "auth" },
      spec: {
        targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "web" }],
        authorization: { defaultAction: "Deny" },
      },
    };
    await red.mustApply(auth);
    expectAdmitted(await red.delete(auth));
    await api.mustApply(auth);
    expectDenied(await red.delete(auth), /PW627/);
    expectAdmitted(await api.delete(auth));
  });
});

describe("a guardrail that supplies what it requires", () => {
  const https = (name: string) => ({
    name,
    port: 443,
    protocol: "HTTPS",
    hostname: `${name}.example.com`,
    tls: { certificateRefs: [{ name }] },
  });
  const gatewayWith = (plain: string) => {
    const gateway = httpGateway("couch", "db");
    return {
      ...gateway,
      spec: { ...gateway.spec, listeners: [{ name: plain, port: 80, protocol: "HTTP" }, https("a"), https("b")] },
    };
  };

  test("stores nothing on a dry run", async () => {
    await untilReview(api, gatewayWith("http"), expectAdmitted);
    expect(await policiesIn("couch")).toEqual([]);
  });

  test("leaves no copy of a listener without it, through a rename and a late certificate", async () => {
    await api.mustApply([
      tlsSecret("couch", "b", "b.example.com"),
      backend.service("couch", "db"),
      gatewayWith("http"),
      httpRoute("couch", "db", { gateway: "db", service: "db" }),
    ]);
    const envoy = await startEnvoy(api, "couch/db");
    const secure = { servername: "b.example.com", headers: { host: "b.example.com" }, rejectUnauthorized: false };
    const probe = async () => {
      const plain = await request(envoy.url(80, "/db/a%2Fb"));
      return `${plain.status} ${(await request(envoy.url(443, "/db/a%2Fb").replace("http", "https"), secure)).status}`;
    };
    const stop = traffic(probe);
    await eventually(async () => expect(await probe()).toBe("200 200"));
    await untilServing(envoy, "couch/db/b");
    await api.mustApply(tlsSecret("couch", "a", "a.example.com"));
    await untilServing(envoy, "couch/db/a");
    expectAdmitted(await api.apply(gatewayWith("web")));
    await untilServing(envoy, "couch/db/web");
    await eventually(async () => expect(await probe()).toBe("200 200"));

    // Without the setting, Envoy answers 307.
    expect((await stop()).join()).not.toContain("307");
    const copies = (await listenersOf(envoy)).flatMap(({ active_state, draining_state }) =>
      [active_state, draining_state].filter(Boolean),
    );
    const chains = copies.flatMap(({ listener }) => listener.filter_chains ?? listener.default_filter_chain);
    expect(copies.map(({ listener }) => listener.name).sort()).toEqual(
      ["a", "b", "http", "web"].map((name) => `couch/db/${name}`),
    );
    expect(new Set(chains.map(({ filters }) => filters.at(-1).typed_config[field]))).toEqual(
      new Set(["KEEP_UNCHANGED"]),
    );
    // A listener that got the setting late would have been modified.
    expect(await envoy.stat("listener_manager.listener_modified")).toBe(0);
  });

  test("keeps its policies for as long as the Gateway, and no longer", async () => {
    const [serving] = (await policiesIn("couch")).filter(({ spec }) => spec.jsonPatches[0].name === "couch/db/web");
    expectDenied(await api.delete(serving), /PW630/);
    expectAdmitted(await api.delete(gatewayWith("web")));
    await eventually(async () => expect(await policiesIn("couch")).toEqual([]));
  });

  test("lets helm uninstall an app that brings its own patch, at the first try", async () => {
    const chart = scratchDirectory("chart");
    const path = `/default_filter_chain/filters/0/typed_config/${field}`;
    const own = patchPolicy("app", "slashes", "edge", [
      { type: "Listener", name: "app/edge/http", op: "add", path, value: "KEEP_UNCHANGED" },
    ]);
    mkdirSync(join(chart, "templates"));
    writeFileSync(join(chart, "Chart.yaml"), JSON.stringify({ apiVersion: "v2", name: "app", version: "1.0.0" }));
    for (const object of [own, httpGateway("app", "edge")])
      writeFileSync(join(chart, "templates", `${object.kind}.yaml`), JSON.stringify(object));
    const helm = async (...args: string[]) =>
      succeeded(await run([tool("helm"), "--kubeconfig", api.kubeconfig, "-n", "app", ...args]));
    await helm("install", "app", chart);
    await helm("uninstall", "app");
    await eventually(async () => expect(await policiesIn("app")).toEqual([]));
  });
});
