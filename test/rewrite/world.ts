import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { readManifests } from "../../src/adapters/files/manifests.js";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { explain } from "../../src/findings/finding.js";
import { controllerOf } from "../../src/kube/controller.js";
import { MemoryStore } from "../../src/kube/store.js";
import { policyOf } from "../../src/patch/policy.js";
import { isApplied, replay, stepsOf } from "../../src/patch/replay.js";
import { mutate } from "../../src/review/mutate.js";
import { review } from "../../src/review/review.js";
import { readDump } from "../../src/xds/dump.js";
import { resourceTypeUrl } from "../../src/xds/resource.js";

export const schema = loadRelease().schema;

export const never = new AbortController().signal;

export const corpus = (path: string) => fileURLToPath(new URL(`../fixtures/corpus/${path}`, import.meta.url));

export const readJson = (path: string) => JSON.parse(readFileSync(corpus(path), "utf8"));

export const objectsIn = (path: string) => readManifests([path]).map(({ object }) => object);

export const configIn = async (path: string) => (await readDump(readJson(path), schema)).config;

export const templateFolder = fileURLToPath(new URL("../../manifests/templates", import.meta.url));

export const templates = objectsIn(templateFolder);

const recorded = async (name: string, gateway: string, dump = "config-dump.json") => ({
  gateway,
  config: await configIn(`worlds/${name}/${dump}`),
  objects: objectsIn(corpus(`worlds/${name}/stored.yaml`)),
});

export const shop = await recorded("shop", "shop/edge");
export const shopV2 = await recorded("shop", "shop/edge", "config-dump-name-scheme-v2.json");
export const merged = await recorded("merged", "shared");

/** A world with one gateway and the shipped templates. `next` is the base that any change to another kind leads to. */
export function worldOf({ gateway, config, objects } = shop, { stored = [], next = config, base = {}, ...more } = {}) {
  const found = (config) => ({ kind: "found", base: { config, origin: "twin", ...base } });
  return {
    release: loadRelease(),
    schema,
    controller: controllerOf(),
    objects: new MemoryStore([...objects, ...templates, ...stored]),
    bases: {
      current: async (name) => (name === gateway ? found(config) : { kind: "absent" }),
      whatIf: async () => new Map([[gateway, { before: found(config), after: found(next) }]]),
    },
    proxies: { current: async () => ({ proxies: [], problems: [] }) },
    options: {},
    now: 0,
    ...more,
  };
}

export const entry = ({ type = "Listener", name = "shop/edge/http", ...operation }) => ({
  type: resourceTypeUrl(type),
  name,
  operation,
});

const group = "gateway.networking.k8s.io";

/** `annotations` are given without their prefix. */
export const policy = (
  annotations: Record<string, string>,
  operations = [],
  { name = "patch", namespace = "shop", kind = "Gateway", target = "edge" } = {},
) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyPatchPolicy",
  metadata: {
    name,
    namespace,
    annotations: Object.fromEntries(Object.entries(annotations).map(([key, text]) => [`patchwarden.dev/${key}`, text])),
  },
  spec: {
    type: "JSONPatch",
    targetRef: { group, kind, name: target },
    ...(operations.length > 0 && { jsonPatches: operations.map(entry) }),
  },
});

export const onMergedClass = { namespace: "red", kind: "GatewayClass", target: "shared" };

export const merging = (...merges) => ({ merge: stringify({ version: 1, merges }, { aliasDuplicateObjects: false }) });

export const using = (template: string, parameters = {}) => ({ template, parameters: JSON.stringify(parameters) });

export const annotated = (object, annotations) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
});

/** What an apply of `manifest` over `stored` sends: the author's list, if there is one, and the annotations of both. */
export const appliedOver = (stored, manifest) => ({
  ...annotated(stored, manifest.metadata.annotations),
  spec: { ...stored.spec, ...manifest.spec },
});

/** Both webhooks in turn. */
export async function admit(after, world = worldOf(), before = undefined, request = {}) {
  const { object, findings: notes } = await mutate({ change: { before, after }, ...request }, world, never);
  const verdict = await review({ change: { before, after: object }, ...request }, world, never);
  const findings = [...notes, ...verdict.findings];
  return {
    object,
    allowed: verdict.allowed,
    findings,
    /** Those of this part of the product. */
    codes: findings.map(({ code }) => code).filter((code) => code >= "PW720" && code < "PW740"),
    text: findings.map(explain).join("\n"),
    operations: object.spec.jsonPatches?.map(({ operation }) => operation) ?? [],
  };
}

/** The config after a policy, all of whose operations must apply. */
export function patched(object, config = shop.config) {
  const replayed = replay(config, [policyOf(object)], schema);
  const failed = stepsOf(replayed).find((step) => !isApplied(step));
  if (failed) throw new Error(`${failed.outcome.kind}: ${JSON.stringify(failed.patch)}`);
  return replayed.config;
}

export const hcm = "/default_filter_chain/filters/0/typed_config";

export const managerFilter = "envoy.filters.network.http_connection_manager";

export const managersIn = (listener) =>
  [listener.default_filter_chain ?? [], listener.filter_chains ?? []]
    .flat()
    .flatMap(({ filters }) => filters.filter(({ name }) => name === managerFilter))
    .map(({ typed_config }) => typed_config);

export const managerOf = (config, listener = "shop/edge/http") => managersIn(config.get("Listener", listener))[0];

export const routesOf = (config, table = "shop/edge/http") =>
  config.get("RouteConfiguration", table).virtual_hosts.flatMap(({ routes }) => routes);

export const httpFilter = (name: string, type = "cors.v3.Cors", fields = {}) => ({
  name,
  typed_config: { "@type": `type.googleapis.com/envoy.extensions.filters.http.${type}`, ...fields },
});

/** `config` with a copy of its plain HTTP listener on another port. */
export function withListener(config, name: string, port: number) {
  const text = JSON.stringify(config.get("Listener", "shop/edge/http")).replace("10080", String(port));
  const renamed = (json: string) => JSON.parse(json.replaceAll("shop/edge/http", name));
  return config
    .add("Listener", renamed(text))
    .add("RouteConfiguration", renamed(JSON.stringify(config.get("RouteConfiguration", "shop/edge/http"))));
}
