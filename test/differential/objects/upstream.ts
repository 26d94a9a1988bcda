import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { translatedKinds } from "../../../src/kube/kinds.js";
import { keyOf } from "../../../src/kube/object.js";
import { controllerNamespace, gatewayClass, namespace, nodeAddress, stopAll, tool } from "../../e2e/stack/index.js";
import { idleConfig } from "../real/idle.js";
import { Refused, startCluster, withProbe, type Cluster } from "./cluster.js";
import { withEnvoy, type Observed, type Run } from "./record.js";
import type { Recording, Scenario } from "./recording.js";
import { service } from "./world.js";

/* The inputs of Envoy Gateway's translator tests (internal/gatewayapi/testdata), read from its module. */

const className = "envoy-gateway-class";

/** The kinds of an input, by its keys in lower case, in the order in which they are stored. */
const kinds = {
  namespaces: "Namespace",
  secrets: "Secret",
  configmaps: "ConfigMap",
  services: "Service",
  endpointslices: "EndpointSlice",
  referencegrants: "ReferenceGrant",
  envoyproxyforgatewayclass: "EnvoyProxy",
  envoyproxiesforgateways: "EnvoyProxy",
  backends: "Backend",
  httpfilters: "HTTPRouteFilter",
  gateways: "Gateway",
  listenersets: "ListenerSet",
  httproutes: "HTTPRoute",
  grpcroutes: "GRPCRoute",
  tlsroutes: "TLSRoute",
  tcproutes: "TCPRoute",
  udproutes: "UDPRoute",
  backendtlspolicies: "BackendTLSPolicy",
  clienttrafficpolicies: "ClientTrafficPolicy",
  backendtrafficpolicies: "BackendTrafficPolicy",
  securitypolicies: "SecurityPolicy",
  envoyextensionpolicies: "EnvoyExtensionPolicy",
};

/** What Envoy Gateway's test adds to every input. */
function commonObjects() {
  const ports = (numbers: object) =>
    Object.entries(numbers).map(([name, port]) => ({ name, port, protocol: name === "udp" ? "UDP" : "TCP" }));
  return [
    ...["envoy-gateway", "monitoring"].map((name) => namespace(name)),
    ...[1, 2, 3, 4].flatMap((n) =>
      service("default", `service-${n}`, ports({ http: 8080, https: 8443, tcp: 8163, udp: 8162 })),
    ),
    ...service("default", "mirror-service", ports({ http: 8080 })),
    ...service("monitoring", "otel-collector", ports({ grpc: 4317, zipkin: 9411 })),
  ];
}

/** The inputs never met an API server, so they lack or misname what their test does not read. */
function storable(kind: string, { metadata = {}, ...written }, index: number) {
  const info = translatedKinds.find((known) => known.kind === kind);
  const { name = "unnamed", namespace = "default", labels, annotations } = metadata;
  const place = kind === "Namespace" ? { name } : { name, namespace };
  const object = {
    ...written,
    apiVersion: info?.apiVersion ?? "v1",
    kind,
    metadata: { ...place, labels, annotations },
  };
  if (kind === "Gateway") return withProbe(object, index);
  if (kind === "Service") {
    const { clusterIP, clusterIPs: _addresses, ...spec } = object.spec ?? {};
    return { ...object, spec: { ...spec, ...(clusterIP === "None" && { clusterIP }) } };
  }
  if (kind !== "EndpointSlice" || object.addressType !== "IPv4") return object;
  return {
    ...object,
    endpoints: object.endpoints?.slice(0, 1).map((endpoint) => ({ ...endpoint, addresses: [nodeAddress()] })),
  };
}

/** The controller would download a module, or ask an issuer for its endpoints. */
const callsOut = ({ spec }) =>
  spec?.wasm !== undefined ||
  (spec?.oidc && !(spec.oidc.provider?.authorizationEndpoint && spec.oidc.provider.tokenEndpoint));

function readInput(file: string) {
  // Go's parser lets a quoted string go on at any indentation, which YAML does not allow.
  const text = readFileSync(file, "utf8").replace(/(?<=: )"[^"\n]*\n[^"]*"$/gm, (quoted) =>
    quoted.replace(/\s*\n\s*/g, " "),
  );
  const document = parse(text, { uniqueKeys: false, merge: true, logLevel: "error" });
  const lists = Object.fromEntries(
    Object.entries(document).map(([key, value]) => [key.toLowerCase(), [value ?? []].flat()]),
  );
  const objects = Object.entries(kinds).flatMap(([key, kind]) =>
    (lists[key] ?? []).map((written, index) => storable(kind, written, index)),
  );
  const classProxy = lists.envoyproxyforgatewayclass?.[0] && objects.find(({ kind }) => kind === "EnvoyProxy");
  return {
    objects: objects.filter(
      (object) =>
        !callsOut(object) &&
        !(
          object.kind === "Secret" &&
          object.metadata.namespace === controllerNamespace &&
          object.metadata.name.startsWith("envoy")
        ),
    ),
    classProxy,
  };
}

function classWith(proxy) {
  const [plain] = gatewayClass(className);
  const { name, namespace } = proxy?.metadata ?? {};
  const parametersRef = proxy && { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name, namespace };
  return { ...plain, spec: { ...plain.spec, parametersRef } };
}

/** Stores an input. Its last object is one change; its Gateway, if it has just one, is another, made after all the rest. */
async function observeInput(
  cluster: Cluster,
  name: string,
  file: string,
  common: Map<string, object>,
): Promise<Scenario<Observed>[]> {
  const { objects, classProxy } = readInput(file);
  if (objects.length === 0) return [];
  const made = new Map<string, object>();
  async function store(object) {
    try {
      const stored = await cluster.put(object);
      made.set(keyOf(stored), stored);
      return stored;
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
    }
  }
  for (const name of new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []))) await store(namespace(name));
  const last = objects.at(-1);
  for (const object of objects.slice(0, -1)) await store(object);
  await cluster.put(classWith(classProxy && made.get(keyOf(classProxy))));

  const scenarios: Scenario<Observed>[] = [];
  const add = (created, real: Observed, stored: readonly object[]) => {
    const others = stored.filter((object) => keyOf(object) !== keyOf(created));
    scenarios.push({
      stored: others,
      cases: [{ name, about: `create ${keyOf(created)}`, change: { after: created }, real }],
    });
  };
  const before = await cluster.observe();
  await cluster.refreshGateways();
  const [stored, created] = [cluster.objects(), made.has(keyOf(last)) ? undefined : await store(last)];
  const after = created ? await cluster.observe() : before;
  if (created && created.kind !== "Gateway") add(created, { before, after }, stored);
  const gateways = [...made.values()].filter(({ kind }) => kind === "Gateway");
  if (gateways.length === 1) add(gateways[0], { before: { served: new Map() }, after }, cluster.objects());

  await cluster.put(classWith(undefined));
  for (const [key, object] of [...made].reverse()) {
    if (common.has(key)) await cluster.put(common.get(key));
    else await (object.kind === "Namespace" ? cluster.put(namespace(object.metadata.name)) : cluster.remove(object));
  }
  return scenarios;
}

/** Records what the real programs do with every `step`th input, from the `first`. */
export async function recordUpstream(run: Run, { first = 0, step = 1 } = {}): Promise<Recording> {
  const folder = join(tool("source"), "internal/gatewayapi/testdata");
  const files = readdirSync(folder)
    .filter((file) => file.endsWith(".in.yaml"))
    .sort()
    .filter((_, index) => index % step === first % step);
  try {
    const common = commonObjects();
    const cluster = await startCluster(run.release, [classWith(undefined), ...common]);
    const byKey = new Map(common.map((object) => [keyOf(object), object]));
    const scenarios: Scenario<Observed>[] = [];
    for (const file of files) {
      scenarios.push(...(await observeInput(cluster, file.replace(".in.yaml", ""), join(folder, file), byKey)));
      run.progress("Envoy Gateway");
    }
    const recorded = await withEnvoy(scenarios, cluster.pod, idleConfig(run.release.schema), run);
    return { version: 1, release: run.release.version, source: `${files.length} test inputs`, scenarios: recorded };
  } finally {
    await stopAll();
  }
}
