import { controllerOf } from "../../../src/kube/controller.js";
import { inApplyOrder, policyKind, policyOf } from "../../../src/patch/policy.js";
import { replay } from "../../../src/patch/replay.js";
import { withCrdDefaults } from "../../../src/release/crds.js";
import { changesStoredBy, reviewCommit } from "../../../src/review/commit/index.js";
import { configOf, gatewayClass, httpListener, never, object, targeting } from "../../twin/objects.js";
import { realTwin, release } from "../../twin/real-twin.js";

export const tenants = ["red", "blue"];

export const operator = { username: "admin", groups: ["system:masters"] };

/** It may change nothing outside its namespace. */
export const userOf = (tenant: string) => ({ username: tenant, groups: [] });

export const locked = (policy) => ({
  ...policy,
  metadata: { ...policy.metadata, annotations: { "patchwarden.dev/locked": "true" } },
});

/** The name of the shared listener and of its route table. */
export const shared = "platform/edge/http";

const controller = controllerOf({
  extensionApis: { enableEnvoyPatchPolicy: true, enableLua: true },
  rateLimit: { backend: { type: "Redis", redis: { url: "redis.platform:6379" } } },
});

export const guardrail = (spec = {}) => ({
  apiVersion: "patchwarden.dev/v1alpha1",
  kind: "PatchGuardrail",
  metadata: { name: "tenants" },
  spec: {
    namespaceSelector: { matchExpressions: [{ key: "tenant", operator: "Exists" }] },
    profile: "restricted",
    ...spec,
  },
});

const grant = {
  from: tenants.map((namespace) => ({ group: "gateway.envoyproxy.io", kind: "SecurityPolicy", namespace })),
  to: [{ group: "", kind: "Service", name: "auth" }],
};

const service = (id: string, targetPort: number) => object("Service", id, { ports: [{ port: 80, targetPort }] });

const fixedObjects = (ports: Record<string, number>) => [
  object("EnvoyProxy", `${controller.namespace}/shared`, { mergeGateways: true }),
  gatewayClass("shared", {
    parametersRef: {
      group: "gateway.envoyproxy.io",
      kind: "EnvoyProxy",
      name: "shared",
      namespace: controller.namespace,
    },
  }),
  object("Namespace", "platform"),
  ...tenants.map((name) => object("Namespace", name, {}, { labels: { tenant: name } })),
  ...tenants.map((name) => service(`${name}/app`, ports[name])),
  service("platform/auth", ports.auth),
  service("platform/app", ports.auth),
  object("ReferenceGrant", "platform/auth", grant),
];

export const gatewayOf = (id: string, ...listeners) => object("Gateway", id, { gatewayClassName: "shared", listeners });

export const ownListener = (hostname?: string, name = "http") => ({ name, port: 80, protocol: "HTTP", hostname });

/** Tenants attach their routes to the platform's Gateway, or bring Gateways of their own, which are merged with it. */
export type Layout = "attached" | "merged";

export const parentOf = (layout: Layout, namespace: string) =>
  layout === "attached" ? { namespace: "platform", name: "edge" } : { namespace, name: "web" };

export const ruleFor = (path: string, more = {}) => ({
  matches: [{ path: { value: path } }],
  backendRefs: [{ name: "app", port: 80 }],
  ...more,
});

export const routeOf = (layout: Layout, id: string, hostnames: string[], rules = [ruleFor("/")], metadata = {}) =>
  object("HTTPRoute", id, { parentRefs: [parentOf(layout, id.split("/")[0])], hostnames, rules }, metadata);

/** Each tenant serves a host of its name. */
export const startOf = (layout: Layout) => [
  guardrail(),
  gatewayOf("platform/edge", layout === "attached" ? httpListener() : ownListener("status.example.com")),
  ...tenants.flatMap((name) => [
    ...(layout === "merged" ? [gatewayOf(`${name}/web`, ownListener(`${name}.example.com`))] : []),
    routeOf(layout, `${name}/app`, [`${name}.example.com`]),
  ]),
];

export const attached = (kind: string, id: string, [targetKind, name]: string[], spec) =>
  object(kind, id, { ...targeting(targetKind, name), ...spec });

export const patchPolicy = (id: string, jsonPatches, priority = 0) => ({
  ...object(policyKind, id, {
    type: "JSONPatch",
    targetRef: { group: "gateway.networking.k8s.io", kind: "GatewayClass", name: "shared" },
    priority,
    jsonPatches,
  }),
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
});

/** Stored objects, with the real twin and patchwarden's admission in front of them. No API server runs. */
export async function startCluster(ports: Record<string, number>) {
  const stored = (written, age: number) => {
    const plain = withCrdDefaults(JSON.parse(JSON.stringify(written)), release.crds, { prune: true });
    const creationTimestamp = new Date(Date.UTC(2026, 0, 1) + age * 1000).toISOString().replace(".000", "");
    return { ...plain, metadata: { creationTimestamp, ...plain.metadata } };
  };
  const fixed = fixedObjects(ports).map((each) => stored(each, 0));
  const { twin, store } = await realTwin(fixed, { controller: () => controller });
  const proxies = { current: async () => ({ proxies: [], problems: [] }) };
  const world = {
    objects: store,
    controller,
    release,
    schema: release.schema,
    bases: twin,
    proxies,
    mayDo: async () => false,
    options: {},
    now: 0,
  };
  const find = ({ kind, metadata }) => store.get(kind, metadata.namespace, metadata.name);
  const all = () => store.kinds().flatMap((kind) => store.list(kind).filter((each) => !fixed.includes(each)));
  let age = 0;

  function changeTo(written) {
    const before = find(written);
    const metadata = { ...written.metadata, creationTimestamp: before?.metadata.creationTimestamp };
    return { before, after: stored({ ...written, metadata }, ++age) };
  }

  /** Reviews the changes as one commit, and stores it if all are admitted. */
  async function submit(changes, requester?) {
    const reviewed = await reviewCommit(
      changes.map((change) => ({ change, requester })),
      world,
      () => never,
    );
    const verdicts = reviewed.map(({ verdict, suspensions }) => ({ ...verdict, suspensions }));
    if (!verdicts.every(({ allowed }) => allowed)) return verdicts;
    for (const change of changesStoredBy(reviewed))
      if (change.after) store.put(change.after);
      else store.delete(change.before);
    return verdicts;
  }

  /** Without a requester, it is as in a check of files. */
  const as = (requester?) => ({
    apply: (...objects) => submit(objects.map(changeTo), requester),
    remove: (written) => submit([{ before: find(written) }], requester),
  });

  return {
    all,
    reset(objects) {
      for (const each of all()) store.delete(each);
      for (const each of objects) store.put(changeTo(each).after);
    },
    as,
    async config() {
      const policies = store.list(policyKind).map(policyOf).sort(inApplyOrder);
      return replay(configOf(await twin.current("shared", never)), policies, release.schema).config;
    },
  };
}
