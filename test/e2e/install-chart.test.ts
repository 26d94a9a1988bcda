import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { KubeApi } from "../../src/adapters/cluster/api.js";
import { loadKubeConfig } from "../../src/adapters/cluster/kubeconfig.js";
import { EnvoyFollower } from "../../src/app/serve/envoy-follower.js";
import { patchPolicies } from "../../src/features/history/rollback.js";
import { TwinPod } from "../../src/adapters/cluster/twin-pod.js";
import { badPolicy, chart, goodPolicy, helm, manifests, ownNamespace, policies } from "./install/release.js";
import { controllerNamespace, eventually, httpRoute, installCrds, namespace, objectsOf } from "./stack/index.js";
import {
  controllerObjects,
  request,
  run,
  startApiServer,
  stopAll,
  succeeded,
  tool,
  type ApiServer,
} from "./stack/index.js";

const ownAccount = `system:serviceaccount:${ownNamespace}:patchwarden`;
const flux = "system:serviceaccount:flux-system:kustomize-controller";
const [robot, pager] = ["robot", "pager"].map((name) => `system:serviceaccount:tools:${name}`);
const breakGlass = (reason: string) => ({ "patchwarden.dev/break-glass": reason });
const unreachable = 'failed calling webhook "policies.patchwarden.dev"';

let api: ApiServer;

const install = (...settings: string[]) =>
  helm(
    api,
    "upgrade",
    "--install",
    "patchwarden",
    chart,
    "--reset-values",
    ...settings.flatMap((one) => ["--set", one]),
  );
const rendered = async (...settings: string[]) =>
  objectsOf((await helm(api, "template", "patchwarden", chart, ...settings.flatMap((one) => ["--set", one]))).stdout);
const may = async (...request: string[]) =>
  (await api.kubectl(["auth", "can-i", "--as", ownAccount, ...request])).stdout.trim() === "yes";

/** Every right in the shop's namespace for `tenant`, and in the cluster for Flux and a robot. */
const grants = `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: owners, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects: [{ kind: User, name: tenant }, { kind: User, name: oncall }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: flux }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects:
  - { kind: ServiceAccount, name: kustomize-controller, namespace: flux-system }
  - { kind: ServiceAccount, name: robot, namespace: tools }
  - { kind: ServiceAccount, name: pager, namespace: tools }`;

beforeAll(async () => {
  api = await startApiServer();
  await installCrds(api);
  const restricted = namespace(ownNamespace, { "pod-security.kubernetes.io/enforce": "restricted" });
  await api.mustApply([restricted, namespace(controllerNamespace), namespace("shop"), grants, goodPolicy("stored")]);
  await install(
    "breakGlass.subjects[0].kind=User",
    "breakGlass.subjects[0].name=oncall",
    ...["kind=ServiceAccount", "namespace=tools", "name=pager"].map((field) => `breakGlass.subjects[1].${field}`),
  );
  await eventually(async () => (await api.apply(goodPolicy("probe"), "--dry-run=server")).stderr.includes(unreachable));
});
afterAll(stopAll);

test("install.yaml is what manifests/render prints", async () => {
  const { stdout } = succeeded(await run([join(manifests, "render")], { env: { HELM: tool("helm") } }));
  expect(readFileSync(join(manifests, "install.yaml"), "utf8")).toBe(stdout);
});

test("the pods meet the restricted Pod Security Standard", async () => {
  const { spec } = (await api.get("deployment", "patchwarden", "-n", ownNamespace)).spec.template;
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "one", namespace: ownNamespace }, spec };
  expect(await api.apply(pod, "--dry-run=server")).toMatchObject({ code: 0, warnings: [] });
});

describe("with no replica running", () => {
  test("a new or changed policy is refused", async () => {
    for (const name of ["new", "stored"]) expect((await api.apply(badPolicy(name))).stderr).toContain(unreachable);
  });

  test("an unchanged spec, another kind and a delete go through", async () => {
    await api.call("PATCH", `${policies}/stored`, {
      metadata: { labels: { team: "a" }, finalizers: ["example.com/hold"] },
    });
    await api.mustApply(httpRoute("shop", "web", { gateway: "edge", service: "web" }));
    await api.call("DELETE", `${policies}/stored`);
    await api.call("PATCH", `${policies}/stored`, { metadata: { finalizers: null } });
    expect((await api.call("GET", policies)).items).toEqual([]);
  });

  test.each(["tenant", flux, robot])("break-glass does nothing for %s", async (user) => {
    expect((await api.apply(badPolicy("urgent", breakGlass("outage")), "--as", user)).stderr).toContain(unreachable);
  });

  test("break-glass does nothing for Argo CD, whoever it writes as", async () => {
    const flags = ["--as", "oncall", "--field-manager=argocd-controller", "--dry-run=server"];
    for (const more of [[], ["--server-side"]])
      expect((await api.apply(badPolicy("urgent", breakGlass("outage")), ...flags, ...more)).stderr).toContain(
        unreachable,
      );
  });

  test("break-glass works for a service account that is named", async () => {
    const flags = ["--as", pager, "--dry-run=server"];
    expect(await api.apply(badPolicy("urgent", breakGlass("outage")), ...flags)).toMatchObject({ code: 0 });
  });

  test("break-glass lets in one write of someone with the verb", async () => {
    const changed = (reason: string) => ({ ...badPolicy("urgent", breakGlass(reason)), spec: goodPolicy("").spec });
    expect((await api.apply(badPolicy("urgent"), "--as", "oncall")).stderr).toContain(unreachable);
    await api.mustApply(badPolicy("urgent", breakGlass("outage")), "--as", "oncall");
    expect((await api.apply(changed("outage"), "--as", "oncall")).stderr).toContain(unreachable);
    await api.mustApply(changed("outage, second try"), "--as", "oncall");
  });
});

describe("the service account", () => {
  test("reads one Secret and its history, and port-forwards in one namespace", async () => {
    const portForward = (where: string) => may("create", "pods", "--subresource=portforward", "-n", where);
    expect(await may("get", "secret/patchwarden-certificates", "-n", ownNamespace)).toBe(true);
    for (const verb of ["get", "list", "delete"]) expect(await may(verb, "secrets", "-n", ownNamespace)).toBe(false);
    expect(await may("list", "secrets", "-n", `${ownNamespace}-history`)).toBe(true);
    expect(await may("get", "secrets", "-n", controllerNamespace)).toBe(false);
    expect([await portForward(controllerNamespace), await portForward("shop")]).toEqual([true, false]);
  });

  test("may create no Secret beside itself but its own", async () => {
    const args = ["create", "secret", "generic", "other", "-n", ownNamespace, "--dry-run=server", "--as", ownAccount];
    expect((await api.kubectl(args)).stderr).toContain("only its own Secrets");
  });

  test("may update only the operations of a policy that opts in", async () => {
    const annotations = { ...breakGlass("set-up"), "patchwarden.dev/follow-listeners": "true" };
    await api.mustApply([badPolicy("opted-in", annotations), badPolicy("plain", breakGlass("set-up"))]);
    const account = new KubeApi(loadKubeConfig((await api.serviceAccount(ownNamespace, "patchwarden")).kubeconfig));
    const patch = (name: string, body) => account.patch(patchPolicies, "shop", name, body);
    const optIn = { metadata: { annotations: { "patchwarden.dev/follow-listeners": "true" } } };
    await expect(patch("plain", optIn)).rejects.toThrow("only a policy that has the annotation");
    await expect(patch("opted-in", { spec: { targetRef: { name: "other" } } })).rejects.toThrow("only the operations");
    // The policy lets this one through, to the webhook.
    await expect(patch("opted-in", { spec: goodPolicy("").spec })).rejects.toThrow(unreachable);
  });

  test("may otherwise change only the names in a policy, and create and delete only those that it supplies", async () => {
    const account = new KubeApi(loadKubeConfig((await api.serviceAccount(ownNamespace, "patchwarden")).kubeconfig));
    const [entry] = badPolicy("plain").spec.jsonPatches;
    const renaming = (jsonPatches, annotations = {}) =>
      account.patch(patchPolicies, "shop", "plain", {
        metadata: { annotations: { "patchwarden.dev/renamed": "[]", ...annotations } },
        spec: { jsonPatches },
      });
    await expect(renaming([{ ...entry, name: "a/b/c" }])).rejects.toThrow(unreachable);
    await expect(renaming([{ ...entry, name: `suspended:${entry.name}` }])).rejects.toThrow(unreachable);
    await expect(renaming([])).rejects.toThrow("only the names");
    await expect(renaming([entry, { ...entry, operation: { op: "remove", path: "/a" } }])).rejects.toThrow(
      "only the names",
    );
    await expect(renaming([entry], { "patchwarden.dev/follow-listeners": "true" })).rejects.toThrow(
      "only its own annotations",
    );

    await expect(account.delete(patchPolicies, "shop", "plain")).rejects.toThrow("only the policies that it supplies");
    await expect(account.create(patchPolicies, goodPolicy("mine"))).rejects.toThrow(
      "only the policies that it supplies",
    );
    const supplying = (patch) => {
      const policy = goodPolicy("patchwarden-supplied-a");
      return account.create(patchPolicies, { ...policy, spec: { ...policy.spec, jsonPatches: [patch] } });
    };
    const adding = { ...entry, operation: { ...entry.operation, op: "add" } };
    await expect(supplying(adding)).rejects.toThrow(unreachable);
    const onSecret = { ...adding, type: "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret" };
    await expect(supplying(onSecret)).rejects.toThrow("only add to listeners and clusters");
  });

  test.each(["validating", "mutating"])("may change only the caBundle and path of its %s webhooks", async (type) => {
    const edit = async (change) => {
      const configuration = await api.get(`${type}webhookconfiguration`, "patchwarden");
      change(configuration.webhooks[0]);
      return api.kubectl(["replace", "-f", "-", "--as", ownAccount, "--dry-run=server"], JSON.stringify(configuration));
    };
    await eventually(async () =>
      expect((await edit((hook) => hook.rules[0].resources.push("backends"))).stderr).toContain("only the caBundle"),
    );
    const moved = await edit((hook) => (hook.clientConfig.service.name = "other"));
    expect(moved.stderr).toContain("only the caBundle");
    expect(await edit((hook) => (hook.clientConfig.caBundle = btoa("new")))).toMatchObject({ code: 0 });
    expect(await edit((hook) => (hook.clientConfig.service.path = "/new"))).toMatchObject({ code: 0 });
  });
});

describe("on pods, the service account", () => {
  const pods = `/api/v1/namespaces/${ownNamespace}/pods`;
  const upgraded = "registry.example/gateway:v1.10.0";
  let token: string;
  let puller: object;

  async function patch(path: string, body: object, dryRun = "?dryRun=All") {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/strategic-merge-patch+json" };
    const options = { method: "PATCH", headers, body: JSON.stringify(body), rejectUnauthorized: false };
    const response = await request(`${api.url}${pods}/${path}${dryRun}`, options);
    return response.status === 200 ? "allowed" : JSON.parse(response.body).message;
  }
  const image = (name: string, image: string) => ({ spec: { containers: [{ name, image }] } });
  const pull = (more: object, dryRun?: string) =>
    patch("own/ephemeralcontainers", { spec: { ephemeralContainers: [{ ...puller, ...more }] } }, dryRun);

  beforeAll(async () => {
    const { metadata, spec } = (await api.get("deployment", "patchwarden", "-n", ownNamespace)).spec.template;
    for (const name of ["own", "other"]) await api.call("POST", pods, { metadata: { ...metadata, name }, spec });
    const [, controller] = controllerObjects();
    controller.spec.template.spec.containers[0].image = upgraded;
    await api.mustApply(controller);
    const bound = { spec: { boundObjectRef: { apiVersion: "v1", kind: "Pod", name: "own" } } };
    const account = `/api/v1/namespaces/${ownNamespace}/serviceaccounts/patchwarden`;
    token = (await api.call("POST", `${account}/token`, bound)).status.token;
    puller = {
      name: "pull-1",
      image: upgraded,
      args: ["version"],
      securityContext: spec.containers[1].securityContext,
    };
    await eventually(async () => expect(await pull({})).toBe("allowed"));
  });

  test.each([
    ["another pod", "other", { metadata: { labels: { a: "b" } } }, "only the pod that it runs in"],
    ["a label", "own", { metadata: { labels: { a: "b" } } }, "only the image of its twin"],
    ["a finalizer", "own", { metadata: { finalizers: ["example.com/hold"] } }, "only the image of its twin"],
    ["a deadline", "own", { spec: { activeDeadlineSeconds: 1 } }, "only the image of its twin"],
    ["the webhook's image", "own", image("webhook", upgraded), "only the image of its twin"],
    ["the twin's image to one that was not pulled", "own", image("twin", upgraded), "that the pod has pulled"],
  ])("may not change %s", async (_, pod, body, message) => expect(await patch(pod, body)).toContain(message));

  test.each([
    ["another image", { image: "registry.example/gateway:v1.8.0" }, "only the image of Envoy Gateway's controller"],
    ["a command", { command: ["sh"] }, "only a container that prints its version"],
    ["other arguments", { args: ["server"] }, "only a container that prints its version"],
    ["a volume", { volumeMounts: [{ name: "token", mountPath: "/t" }] }, "only a container that prints its version"],
    ["the webhook's processes", { targetContainerName: "webhook" }, "only a container that prints its version"],
  ])("may not add a container with %s", async (_, more, message) => expect(await pull(more)).toContain(message));

  test("may pull the controller's image, give it to its twin, and take it back", async () => {
    const kubeConfig = loadKubeConfig(api.kubeconfig);
    kubeConfig.users = [{ name: "stack", token }];
    const pod = new TwinPod(new KubeApi(kubeConfig), ownNamespace, "own");
    const before = await pod.container();
    expect(await pod.pull(upgraded)).toEqual({ state: "pending" });
    await pod.setImage(upgraded);
    expect((await pod.container()).image).toBe(upgraded);
    await pod.setImage(before.image);
    expect(await pod.container()).toEqual(before);
  });
});

describe("the Envoy pod", () => {
  const name = "patchwarden-envoy-0";
  const pods = `/api/v1/namespaces/${ownNamespace}/pods`;
  const patch = async (body: object, ...more: string[]) =>
    (
      await api.kubectl([
        ...["patch", "pod", name, "-n", ownNamespace, "--as", ownAccount, "--dry-run=server"],
        ...["-p", JSON.stringify(body), ...more],
      ])
    ).stderr;
  const image = (image: string) => ({ spec: { containers: [{ name: "envoy", image }] } });

  beforeAll(async () => {
    const { metadata, spec } = (await api.get("statefulset", "patchwarden-envoy", "-n", ownNamespace)).spec.template;
    await api.call("POST", pods, { metadata: { ...metadata, name }, spec });
    await eventually(async () => expect(await patch(image("other:v1"))).toContain("patchwarden-envoy-version-only"));
  });

  test("has no token, no Service and no way in or out, but the webhook's port-forward", async () => {
    const { metadata, spec } = await api.call("GET", `${pods}/${name}`);
    expect([spec.automountServiceAccountToken, spec.volumes.every(({ emptyDir }) => emptyDir)]).toEqual([false, true]);
    const { selector } = (await api.get("service", "patchwarden", "-n", ownNamespace)).spec;
    expect(metadata.labels).not.toMatchObject(selector);
    expect((await api.get("networkpolicy", "patchwarden-envoy", "-n", ownNamespace)).spec).toEqual({
      podSelector: { matchLabels: metadata.labels },
      policyTypes: ["Ingress", "Egress"],
    });
    const forwards = (pod: string) => may("create", `pods/${pod}`, "--subresource=portforward", "-n", ownNamespace);
    expect([await forwards(name), await forwards("own")]).toEqual([true, false]);
  });

  test.each([
    ["another repository", image("registry.example/envoy:distroless-v1.40.2"), "another version from its repository"],
    [
      "a like repository",
      image("dockerXio/envoyproxy/envoy:distroless-v1.40.2"),
      "another version from its repository",
    ],
    [
      "its init container",
      { spec: { initContainers: [{ name: "install", image: "x" }] } },
      "only the image of its Envoy",
    ],
    ["a label", { metadata: { labels: { "app.kubernetes.io/name": "x" } } }, "only the image of its Envoy"],
  ])("cannot be given %s by patchwarden", async (_, body, message) => expect(await patch(body)).toContain(message));

  test("can be given another version, and the chart's again", async () => {
    const account = new KubeApi(loadKubeConfig((await api.serviceAccount(ownNamespace, "patchwarden")).kubeconfig));
    const current = async () => (await api.call("GET", `${pods}/${name}`)).spec.containers[0].image;
    const initial = await current();
    const follower = new EnvoyFollower(
      account,
      { namespace: ownNamespace, name, image: initial },
      pino({ level: "silent" }),
    );
    await follower.follow("v1.40.2", 0);
    expect(await current()).toBe(initial.replace(/:.*/, ":distroless-v1.40.2"));
    await follower.follow("v1.39.3", 0);
    expect(await current()).toBe(initial);
  });
});

describe("settings", () => {
  test.each(["warnonly=true", "twin.image.tags=v1", "warnOnly=yes"])("%s is refused", async (setting) => {
    await expect(rendered(setting)).rejects.toThrow("values don't meet the specifications");
  });

  test("the pods take labels, an affinity and volumes, and leave their user to the platform", async () => {
    const objects = await rendered(
      ...["podLabels.team=edge", "affinity.nodeAffinity.any=thing", "runAsUser=null"],
      ...["extraVolumes[0].name=more", "extraVolumeMounts[0].name=more"],
    );
    const { metadata, spec } = objects.find(({ kind }) => kind === "Deployment").spec.template;
    expect(metadata.labels).toMatchObject({ team: "edge", "app.kubernetes.io/name": "patchwarden" });
    expect(spec.affinity).toEqual({ nodeAffinity: { any: "thing" } });
    for (const list of [spec.volumes, spec.containers[0].volumeMounts]) expect(list).toContainEqual({ name: "more" });
    expect(Object.keys(spec.securityContext)).toEqual(["runAsNonRoot", "seccompProfile"]);
  });

  test("a schema is mounted where --descriptors looks for it", async () => {
    const objects = await rendered("descriptors.volume.configMap.name=schema", "descriptors.file=v1.11.binpb");
    const { volumes, containers } = objects.find(({ kind }) => kind === "Deployment").spec.template.spec;
    expect(volumes).toContainEqual({ name: "descriptors", configMap: { name: "schema" } });
    expect(containers[0].volumeMounts).toContainEqual({
      name: "descriptors",
      mountPath: "/descriptors",
      readOnly: true,
    });
    expect(containers[0].args).toContain("--descriptors=/descriptors/v1.11.binpb");
  });

  test("cert-manager takes the place of every right to Secrets but the history's, and callers still need the token", async () => {
    const objects = await rendered("certificates.certManager.enabled=true");
    const roles = objects.filter(({ rules = [] }) => rules.some(({ resources }) => resources.includes("secrets")));
    expect(roles.map(({ metadata }) => metadata.namespace)).toEqual([`${ownNamespace}-history`]);
    const named = (kind) => objects.find((object) => object.kind === kind && object.metadata.name === "patchwarden");
    const { secretName, dnsNames } = named("Certificate").spec;
    expect(named("Deployment").spec.template.spec.containers[0].args).toContain("--path-token");
    expect(objects.map(({ metadata }) => metadata.name)).toContain("patchwarden-ca-bundle-only");
    expect(dnsNames).toEqual([`patchwarden.${ownNamespace}.svc`]);
    expect(named("Deployment").spec.template.spec.volumes).toContainEqual({ name: "tls", secret: { secretName } });
    for (const kind of ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"])
      expect(named(kind).metadata.annotations).toEqual({
        "admissions.enforcer/disabled": "true",
        "cert-manager.io/inject-ca-from": `${ownNamespace}/patchwarden`,
      });
  });

  test("the monitoring objects hold the alert rules and the dashboard", async () => {
    const switches = ["serviceMonitor", "alerts", "dashboard"].map((name) => `monitoring.${name}=true`);
    const objects = await rendered(...switches, "monitoring.labels.release=prometheus");
    const [monitor, rules, dashboard] = ["ServiceMonitor", "PrometheusRule", "ConfigMap"].map((kind) =>
      objects.find((object) => object.kind === kind && object.metadata.labels.release === "prometheus"),
    );
    expect(monitor.spec.endpoints[0].tlsConfig.ca.secret.name).toBe("patchwarden-certificates");
    expect([rules.spec]).toEqual(objectsOf(readFileSync(join(chart, "files/alerts.yaml"), "utf8")));
    expect(JSON.parse(dashboard.data["patchwarden.json"]).title).toBe("patchwarden");
  });

  test("an upgrade to warn-only without port-forward fails open, and drops the right", async () => {
    await install("warnOnly=true", "portForward.enabled=false", "networkPolicy.from[0].ipBlock.cidr=192.0.2.0/24");
    await eventually(() => api.mustApply(badPolicy("warned")));
    await eventually(
      async () => !(await may("create", "pods", "--subresource=portforward", "-n", controllerNamespace)),
    );
  });
});

test("an uninstall leaves no webhook and no right behind", async () => {
  await helm(api, "uninstall", "patchwarden");
  const kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations,clusterroles,roles,secrets";
  expect((await api.get(kinds, "-A", "-l", "app.kubernetes.io/name=patchwarden")).items).toEqual([]);
});
