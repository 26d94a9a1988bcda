import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { controllerOf } from "../../../src/kube/controller.js";
import { servedGateways } from "../../../src/kube/gateways.js";
import { groupOf, kindInfo } from "../../../src/kube/kinds.js";
import { keyOf } from "../../../src/kube/object.js";
import { referencesOf } from "../../../src/kube/references.js";
import { MemoryStore } from "../../../src/kube/store.js";
import { isObject } from "../../../src/lib/json.js";
import type { Release } from "../../../src/release/release.js";
import { secretFiles } from "../../e2e/stack/container.js";
import {
  controllerNamespace,
  eventually,
  gatewayClass,
  httpGateway,
  installCrds,
  namespace,
  startApiServer,
  startEnvoyGateway,
} from "../../e2e/stack/index.js";
import { xdsReader } from "../real/gateway.js";
import { proxyBootstrap } from "../real/proxy.js";
import type { Served } from "../real/xds.js";

/** Every feature that ordinary objects can use is on. Before v1.9, Lua is on unless it is disabled. */
export const settingsFor = ({ version }: Release) => ({
  extensionApis: { enableBackend: true, ...(!version.startsWith("v1.8.") && { enableLua: true }) },
  rateLimit: { backend: { type: "Redis", redis: { url: "redis.example.com:6379" } } },
  telemetry: { metrics: { prometheus: { disable: true } } },
  logging: { level: { default: "error" } },
});

/** What the controller serves for each gateway, or why it has stopped serving one. */
export type Observation = { readonly served: ReadonlyMap<string, Served> } | { readonly stopped: string };

/** The API server does not take the object. */
export class Refused extends Error {}

/** Classes are translated by age and then by name, so this one comes last. */
const lastClass = "zz-probe";
const probeGateway = "probe/probe";
const probeSelector = "gateway.envoyproxy.io/owning-gateway-name=probe";
const translationLimit = 30_000;
const relistMs = 3000;

const probeListener = (port: number) => ({
  name: "probe",
  port,
  protocol: "HTTP",
  allowedRoutes: { namespaces: { from: "All" } },
});

/** The Gateway with one more listener, for the route that shows whether it still gets config. */
export const withProbe = (gateway, index = 0) => ({
  ...gateway,
  spec: { ...gateway.spec, listeners: [...(gateway.spec.listeners ?? []), probeListener(61_000 + index)] },
});

export const withoutProbe = (gateway) => ({
  ...gateway,
  spec: { ...gateway.spec, listeners: gateway.spec.listeners.filter(({ name }) => name !== "probe") },
});

const markOf = (round: number) => `/mark-${round}-end`;

/** The text of some config, the same in every round. */
export const unmarked = (config: unknown) => JSON.stringify(config)?.replace(/\/mark-\d+-end/g, markOf(0));

const probeRoute = (gateways: readonly object[], round: number) => ({
  apiVersion: "gateway.networking.k8s.io/v1",
  kind: "HTTPRoute",
  metadata: { name: "probe", namespace: "probe" },
  spec: {
    parentRefs: gateways.map(({ metadata: { namespace, name } }) => ({ namespace, name, sectionName: "probe" })),
    // A policy for CONNECT replaces the path of each match, and leaves its headers.
    rules: [{ matches: [{ headers: [{ name: "x-mark", value: markOf(round) }] }] }],
  },
});

/** The JSON merge patch from one value to another. */
function mergePatch(from, to) {
  if (!isObject(from) || !isObject(to)) return to ?? null;
  return Object.fromEntries(Object.keys({ ...from, ...to }).map((key) => [key, mergePatch(from[key], to[key])]));
}

const withoutState = ({ status: _status, metadata: { name, namespace, labels, annotations }, ...body }) => ({
  ...body,
  metadata: { name, namespace, labels, annotations },
});

const foreignLease = {
  apiVersion: "coordination.k8s.io/v1",
  kind: "Lease",
  metadata: { name: "5b9825d2.gateway.envoyproxy.io", namespace: controllerNamespace },
  spec: { holderIdentity: "nobody", leaseDurationSeconds: 86_400 },
};

const stopMessage = /^.*(skipped publishing|unable to validate|observed a panic|failed to generate a snapshot).*$/im;

/** The real API server and Envoy Gateway. `first` is stored before anything else, and must hold the GatewayClass. */
export async function startCluster(release: Release, first: readonly object[]) {
  const api = await startApiServer({ keepAlive: true });
  await installCrds(api);
  const stored = new MemoryStore();

  function served(object) {
    const group = groupOf(object.apiVersion);
    const version = release.crds.served[`${group}/${object.kind}`]?.[0];
    return version ? { ...object, apiVersion: `${group}/${version}` } : object;
  }

  function collectionOf({ apiVersion, kind, metadata: { namespace } }) {
    const plural = kindInfo({ apiVersion, kind })?.plural ?? "secrets";
    return `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}/${namespace ? `namespaces/${namespace}/` : ""}${plural}`;
  }
  const urlOf = (object) => `${collectionOf(served(object))}/${object.metadata.name}`;

  async function send(method: string, url: string, body?: object) {
    const {
      metadata: { managedFields: _fields, ...metadata },
      ...object
    } = await api.call(method, url, body).catch((error) => {
      throw /: 4\d\d /.test(error.message) ? new Refused(error.message) : error;
    });
    const result = { ...object, metadata };
    stored.put(result);
    return result;
  }

  /** Creates or replaces an object, and gives it as stored. Throws Refused. */
  function put(written) {
    const object = withoutState(served(written));
    const known = stored.get(object.kind, object.metadata.namespace, object.metadata.name);
    return known
      ? send("PATCH", urlOf(object), mergePatch(withoutState(known), object))
      : send("POST", collectionOf(object), object);
  }

  async function remove(object) {
    await api.call("DELETE", urlOf(object));
    stored.delete(object);
  }

  let settings: object = settingsFor(release);
  let controller = await startEnvoyGateway(api, settings);
  for (const object of [...first, namespace("probe"), ...gatewayClass(lastClass)]) await put(object);
  const probe = httpGateway("probe", "probe", { className: lastClass });
  await put({ ...probe, spec: { ...probe.spec, listeners: [probeListener(60_999)] } });

  const readers = new Map<string, Awaited<ReturnType<typeof xdsReader>>>();
  const probeUpdates = new EventEmitter();
  let probeTables: Buffer = Buffer.alloc(0);
  let round = 0;
  let logged = 0;

  /** Changes the probe's route, and waits until the last class shows that. False if no translation gets that far. */
  async function translated() {
    const from = controller.output().length;
    await put(probeRoute(stored.list("Gateway"), ++round));
    const deadline = Date.now() + translationLimit;
    const hasFailed = () =>
      !controller.running() || Date.now() > deadline || /observed a panic/i.test(controller.output().slice(from));
    while (!probeTables.includes(markOf(round))) {
      const isQuiet = await once(probeUpdates, "update", { signal: AbortSignal.timeout(1000) }).then(
        () => false,
        () => true,
      );
      if (isQuiet && hasFailed()) return false;
    }
    return true;
  }

  async function restart() {
    for (const reader of readers.values()) await reader.close();
    readers.clear();
    await controller.stop();
    controller = await startEnvoyGateway(api, settings);
    logged = 0;
  }

  /** A controller that is not the leader translates alike, and spares the API server every status and Deployment. */
  async function stepDown() {
    await api.mustApply(foreignLease);
    settings = { ...settings, provider: { kubernetes: { leaderElection: { disable: false } } } };
    await restart();
  }

  async function stopReason() {
    const log = controller.output().slice(logged);
    if (!controller.running()) {
      await restart();
      return `the controller exits: ${/^(panic|fatal error):.*$/m.exec(log)?.[0]}`;
    }
    const refusals = (await refreshGateways())
      .flatMap(({ status }) => status?.conditions ?? [])
      .filter(({ type, status }) => type === "Accepted" && status !== "True");
    return (
      stopMessage.exec(log)?.[0].replace(/^(\S+\s+){4}/, "") ??
      refusals[0]?.message ??
      "it logs no reason"
    ).slice(0, 600);
  }

  const refreshGateways = () => Promise.all(stored.list("Gateway").map((gateway) => send("GET", urlOf(gateway))));

  /** What the controller makes of the objects that are stored now. Resources that equal those of `base` are shared. */
  async function observe(base?: Served): Promise<Observation> {
    const gateways = [...servedGateways(stored, controllerOf()).keys()];
    for (const gateway of gateways.filter((gateway) => !readers.has(gateway))) {
      const reader = await xdsReader(api, release.schema, gateway, { wait: false });
      readers.set(gateway, reader);
      if (gateway === probeGateway) reader.follow((tables) => probeUpdates.emit("update", (probeTables = tables)));
    }
    // Kinds arrive on separate watches. The second round begins after a whole translation has passed since the change.
    await translated();
    let publishes = controller.running() && (await translated());
    const served = new Map<string, Served>();
    for (const gateway of gateways.filter((gateway) => gateway !== probeGateway)) {
      const reader = readers.get(gateway)!;
      publishes &&= await reader.shows(markOf(round));
      if (publishes) served.set(gateway, await reader.read(base));
    }
    const observation = publishes ? { served } : { stopped: await stopReason() };
    logged = controller.output().length;
    return observation;
  }

  /** A watch that cannot decode an object is silent until it lists again, and stays behind for a while after. */
  async function watchFailure(): Promise<Observation | undefined> {
    await sleep(relistMs);
    const [stopped] = /failed to list \*\S+: json: [^"]*/.exec(controller.output().slice(logged)) ?? [];
    return stopped ? { stopped } : undefined;
  }

  await observe();
  const core = `/api/v1/namespaces/${controllerNamespace}`;
  const sdsFiles = await eventually(async () => {
    const { items } = await api.call("GET", `${core}/configmaps?labelSelector=${probeSelector}`);
    return Object.entries(items[0].data).map(([name, text]) => [`/sds/${name}`, text]);
  });
  return {
    put,
    remove,
    observe,
    watchFailure,
    restart,
    refreshGateways,
    stepDown,
    lacksSecret: (object) =>
      object !== undefined &&
      referencesOf(object).some(({ kind, namespace, name }) => kind === "Secret" && !stored.get(kind, namespace, name)),
    /** What a webhook would see: all but Secrets. */
    objects: () =>
      stored
        .kinds()
        .flatMap((kind) => (kind === "Secret" ? [] : stored.list(kind)))
        .filter((object) => keyOf(object) !== `Gateway ${probeGateway}`),
    /** The bootstrap and the files that the controller gives a proxy. */
    pod: {
      bootstrap: await eventually(() => proxyBootstrap(api, probeSelector)),
      files: {
        ...secretFiles("/certs", await api.call("GET", `${core}/secrets/envoy`)),
        ...Object.fromEntries(sdsFiles),
      },
    },
    /** The schema of each CRD's `spec`, by kind. */
    async specSchemas() {
      const { items } = await api.call("GET", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
      const schemaOf = ({ versions }) => versions.find(({ storage }) => storage).schema.openAPIV3Schema.properties.spec;
      return new Map<string, object>(items.map(({ spec }) => [spec.names.kind, schemaOf(spec)]));
    },
  };
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;
