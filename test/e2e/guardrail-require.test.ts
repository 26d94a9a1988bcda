import { Agent } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { guardrail } from "../guardrails/world.js";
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
  projectRoot,
  registerWebhook,
  request,
  startEnvoy,
  startStack,
  startWebhook,
  stopAll,
  tool,
} from "./stack/index.js";

const field = "path_with_escaped_slashes_action";
const fluxUser = "system:serviceaccount:flux-system:kustomize-controller";
const settings = [{ name: "escaped-slashes", scope: "connectionManager", value: { [field]: "KEEP_UNCHANGED" } }];
let api, backend, flux;

const untilReview = (manifests, check) =>
  eventually(async () => check(await api.apply(manifests, "--dry-run=server")), { interval: 300 });

beforeAll(async () => {
  ({ api, backend } = await startStack());
  await installCrds(api, join(projectRoot, "manifests/chart/crds"));
  const flags = ["--envoy-gateway", tool("envoy-gateway"), "--any-order-requester", fluxUser];
  await registerWebhook(api, await startWebhook(flags, await installAccount(api)));
  const account = { name: "kustomize-controller", namespace: "flux-system" };
  await api.mustApply([
    gatewayClass("eg", { shutdown: { drainTimeout: "200s" } }),
    ["esrp", "flux-system"].map((name) => namespace(name)),
    { apiVersion: "v1", kind: "ServiceAccount", metadata: account },
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: "flux" },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", ...account }],
    },
    guardrail({ require: { settings } }, "platform"),
  ]);
  flux = await api.serviceAccount(account.namespace, account.name);
});
afterAll(stopAll);

/** The setting in each copy of each traffic listener, by "name state". */
async function copies(envoy) {
  const listeners = (await envoy.configDump()).configs.flatMap((section) => section.dynamic_listeners ?? []);
  return Object.fromEntries(
    listeners.flatMap((entry) =>
      ["active", "warming", "draining"].flatMap((state) => {
        const chain = entry[`${state}_state`]?.listener.default_filter_chain;
        return chain ? [[`${entry.name} ${state}`, chain.filters.at(-1).typed_config[field]]] : [];
      }),
    ),
  );
}

const fetchDocument = (envoy, options?) => request(envoy.url(80, "/db/a%2Fb"), options);

test("a guardrail with a CEL type error is denied", async () => {
  const validations = [{ name: "a", expression: "object.spec.priority == 'high'" }];
  expectDenied(await api.apply(guardrail({ validations })), /PW600.*validations\[0\].*int is never equal to string/);
});

describe("by hand", () => {
  const gateway = httpGateway("esrp", "couchdb");
  const kept = new Agent({ keepAlive: true });
  let manifest, envoy;
  afterAll(() => kept.destroy());

  test("a Gateway created before its patch is denied, with the manifest to apply first", async () => {
    await untilReview(gateway, (outcome) => expectDenied(outcome, /PW630/));
    const outcome = await api.apply(gateway);
    expectDenied(outcome, /PW630.*"esrp\/couchdb\/http" would be without path_with_escaped_slashes_action/);
    manifest = JSON.parse(/apply this first: (\{.*\})/.exec(outcome.stderr)[1]);
    expect((await api.get("gateways", "-A")).items).toEqual([]);
  });

  test("after the patch it is admitted", async () => {
    await api.mustApply(manifest);
    expectAdmitted(await api.apply(gateway));
    await api.mustApply([
      backend.service("esrp", "db"),
      httpRoute("esrp", "db", { gateway: "couchdb", service: "db" }),
    ]);
    envoy = await startEnvoy(api, "esrp/couchdb");
    await eventually(async () => expect((await fetchDocument(envoy, { agent: kept })).status).toBe(200));
  });

  const clientPolicy = (spec) => ({
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "ClientTrafficPolicy",
    metadata: { name: "buffers", namespace: "esrp" },
    spec: { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "couchdb" }], ...spec },
  });
  const change = clientPolicy({ connection: { bufferLimit: "64Ki" } });

  test("a drain rule holds a listener change back until it is acknowledged", async () => {
    await api.mustApply(
      guardrail({ gateways: ["esrp/*"], drains: { maxConnections: 0, forbidOverlap: true } }, "drains"),
    );
    await untilReview(change, (outcome) => expectDenied(outcome, /PW640.* 1 open connection, more than 0/));
    const annotations = { "patchwarden.dev/acknowledge-drain": "maintenance" };
    await fetchDocument(envoy, { agent: kept });
    expectAdmitted(await api.apply({ ...change, metadata: { ...change.metadata, annotations } }));
  });

  test("the active and the draining copy both have the setting, and the old connection gets 200", async () => {
    await eventually(async () =>
      expect(await copies(envoy)).toEqual({
        "esrp/couchdb/http active": "KEEP_UNCHANGED",
        "esrp/couchdb/http draining": "KEEP_UNCHANGED",
      }),
    );
    // Only a draining listener asks its client to close.
    expect(await fetchDocument(envoy, { agent: kept })).toMatchObject({
      status: 200,
      headers: { connection: "close" },
      body: expect.stringContaining('"path":"/db/a%2Fb"'),
    });
  });

  test("meanwhile a second drain is denied, and so is deleting the patch", async () => {
    await untilReview(clientPolicy({ connection: { bufferLimit: "128Ki" } }), (outcome) =>
      expectDenied(outcome, /PW641/),
    );
    expectDenied(await api.delete(manifest), /PW630/);
  });
});

describe("under Flux's procedure", () => {
  /** In Flux's order: by API group and kind, which puts the patch before its Gateway. */
  function commit(listener) {
    const gateway = httpGateway("shop", "edge");
    gateway.spec.listeners[0].name = listener;
    const path = `/default_filter_chain/filters/0/typed_config/${field}`;
    return [
      backend.service("shop", "web"),
      patchPolicy("shop", "slashes", "edge", [
        { type: "Listener", name: `shop/edge/${listener}`, op: "replace", path, value: "KEEP_UNCHANGED" },
      ]),
      gateway,
      httpRoute("shop", "web", { gateway: "edge", service: "web" }),
    ];
  }

  /** Dry-runs everything, then applies in order. Any error fails the test, where Flux would start again. */
  async function reconcile(objects) {
    const flags = ["--server-side", "--force-conflicts", "--field-manager=kustomize-controller"];
    const rehearsal = await flux.mustApply(objects, ...flags, "--dry-run=server");
    const outcome = await flux.mustApply(objects, ...flags);
    return { rehearsed: codesIn(rehearsal.warnings), applied: codesIn(outcome.warnings) };
  }

  const storedTargets = async () =>
    (await api.get("envoypatchpolicy", "slashes", "-n", "shop")).spec.jsonPatches.map(({ name }) => name);
  let envoy;

  test("a bootstrap from nothing converges in one pass", async () => {
    await flux.mustApply(namespace("shop"));
    const { rehearsed, applied } = await reconcile(commit("http"));
    expect(rehearsed).toContain("PW630");
    expect(applied).not.toContain("PW630");
    envoy = await startEnvoy(api, "shop/edge");
    await eventually(async () => expect((await fetchDocument(envoy)).status).toBe(200));
    expect(await copies(envoy)).toEqual({ "shop/edge/http active": "KEEP_UNCHANGED" });
  });

  test("a listener rename converges in two passes, and no copy ever lacks the setting", async () => {
    expect((await reconcile(commit("web"))).applied).toContain("PW634");
    expect(await storedTargets()).toEqual(["shop/edge/web", "shop/edge/http"]);
    const expected = { "shop/edge/web active": "KEEP_UNCHANGED", "shop/edge/http draining": "KEEP_UNCHANGED" };
    await eventually(async () => expect(await copies(envoy)).toEqual(expected));

    await reconcile(commit("web"));
    expect(await storedTargets()).toEqual(["shop/edge/web"]);
    expect((await fetchDocument(envoy)).status).toBe(200);
    expect(await copies(envoy)).toEqual(expected);
    // Each update of a listener would be one more generation.
    expect(await envoy.stat("listener_manager.listener_modified")).toBe(0);
  });
});
