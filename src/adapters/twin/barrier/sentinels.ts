import { groupOf, type KindInfo } from "../../../kube/kinds.js";
import type { KubeObject } from "../../../kube/object.js";
import type { JsonObject } from "../../../lib/json.js";
import { madeUp } from "../kinds.js";
import { standInSlice } from "../view/endpoints.js";
import { emptyWasmCode } from "../view/neutralise.js";
import { standInSecret } from "../view/secrets.js";

/** Where one kind's sentinel goes. */
export interface Spot {
  /** The text that has to show in the private Gateway's config, and only once the sentinel has arrived. */
  readonly mark: string;
  /** The private namespace, and the name of the Gateway in it. */
  readonly home: string;
  /** Names the sentinel's own listener and helpers. */
  readonly name: string;
  readonly port: number;
}

export interface Sentinel {
  readonly objects: readonly KubeObject[];
  /** What its listener has other than plain HTTP. */
  readonly listener?: JsonObject;
}

const gatewayApi = "gateway.networking.k8s.io";
const envoyGateway = "gateway.envoyproxy.io";

const marked = ({ home, mark }: Spot, kind: string, spec: JsonObject): KubeObject =>
  madeUp(kind, { namespace: home, name: mark }, { spec });

const helper = ({ home, name }: Spot, kind: string, spec: JsonObject): KubeObject =>
  madeUp(kind, { namespace: home, name }, { spec });

const routeSpec = ({ home, name }: Spot, rule: JsonObject): JsonObject => ({
  parentRefs: [{ name: home, sectionName: name }],
  rules: [rule],
});

const portSpec = (protocol = "TCP"): JsonObject => ({ ports: [{ port: 80, protocol }] });
const withSlice = (service: KubeObject): KubeObject[] => [service, standInSlice(service)];
const sendTo = (name: string, more?: JsonObject): JsonObject => ({ backendRefs: [{ name, port: 80, ...more }] });
const filteredBy = (group: string, kind: string, name: string): JsonObject => ({
  type: "ExtensionRef",
  extensionRef: { group, kind, name },
});

const routed = (spot: Spot, rule: JsonObject, ...objects: KubeObject[]): Sentinel => ({
  objects: [helper(spot, "HTTPRoute", routeSpec(spot, rule)), ...objects],
});

const forwarded = (spot: Spot, ...objects: KubeObject[]): Sentinel =>
  routed(spot, sendTo(spot.name), ...withSlice(helper(spot, "Service", portSpec())), ...objects);

/** The Service has the mark too, as under mergeBackends a cluster is named after it and not after the route. */
const route =
  (kind: string, listener?: JsonObject) =>
  (spot: Spot): Sentinel => ({
    listener,
    objects: [
      marked(spot, kind, routeSpec(spot, sendTo(spot.mark))),
      ...withSlice(marked(spot, "Service", portSpec(kind === "UDPRoute" ? "UDP" : "TCP"))),
    ],
  });

const policy = (spot: Spot, kind: string, spec: JsonObject): Sentinel => {
  const targetRefs = [{ group: gatewayApi, kind: "Gateway", name: spot.home, sectionName: spot.name }];
  return forwarded(spot, marked(spot, kind, { targetRefs, ...spec }));
};

const backendTls = (spot: Spot, validation: JsonObject): JsonObject => ({
  targetRefs: [{ group: "", kind: "Service", name: spot.name }],
  validation,
});

const answered = (spot: Spot, filter: KubeObject, ...objects: KubeObject[]): Sentinel =>
  routed(spot, { filters: [filteredBy(envoyGateway, filter.kind, filter.metadata.name)] }, filter, ...objects);

const terminated = (namespace: string, name: string, ...objects: KubeObject[]): Sentinel => ({
  listener: { protocol: "HTTPS", tls: { mode: "Terminate", certificateRefs: [{ namespace, name }] } },
  objects: [standInSecret({ namespace, name }), ...objects],
});

/** GatewayClass and EnvoyProxy show through the gate (stage.ts). */
const sentinels: Readonly<Record<string, (spot: Spot) => Sentinel>> = {
  // Host names, because XDSNameSchemeV2 leaves the names of listeners out of the config.
  Gateway: (spot) => ({ ...routed(spot, {}), listener: { hostname: `${spot.mark}.invalid` } }),
  ListenerSet: (spot) => {
    const listeners = [{ name: "http", protocol: "HTTP", port: spot.port + 1000, hostname: `${spot.mark}.invalid` }];
    const parentRefs = [{ kind: "ListenerSet", name: spot.name }];
    return {
      objects: [
        helper(spot, "ListenerSet", { parentRef: { name: spot.home }, listeners }),
        helper(spot, "HTTPRoute", { parentRefs, rules: [{}] }),
      ],
    };
  },
  HTTPRoute: route("HTTPRoute"),
  GRPCRoute: route("GRPCRoute"),
  TLSRoute: route("TLSRoute", { protocol: "TLS", hostname: "tls.invalid", tls: { mode: "Passthrough" } }),
  TCPRoute: route("TCPRoute", { protocol: "TCP" }),
  UDPRoute: route("UDPRoute", { protocol: "UDP" }),
  ClientTrafficPolicy: (spot) =>
    policy(spot, "ClientTrafficPolicy", { headers: { earlyRequestHeaders: { remove: [spot.mark] } } }),
  BackendTrafficPolicy: (spot) => policy(spot, "BackendTrafficPolicy", { httpUpgrade: [{ type: spot.mark }] }),
  SecurityPolicy: (spot) => policy(spot, "SecurityPolicy", { cors: { allowHeaders: [spot.mark] } }),
  // Wasm, because this also shows that the twin's module cache has started.
  EnvoyExtensionPolicy: (spot) => policy(spot, "EnvoyExtensionPolicy", { wasm: [{ code: emptyWasmCode }] }),
  BackendTLSPolicy: (spot) =>
    forwarded(
      spot,
      marked(spot, "BackendTLSPolicy", backendTls(spot, { hostname: spot.mark, wellKnownCACertificates: "System" })),
    ),
  ClusterTrustBundle: (spot) => {
    const caCertificateRefs = [{ group: "", kind: "ClusterTrustBundle", name: spot.mark }];
    return forwarded(
      spot,
      helper(spot, "BackendTLSPolicy", backendTls(spot, { hostname: "tls.invalid", caCertificateRefs })),
      madeUp("ClusterTrustBundle", { name: spot.mark }, { spec: { trustBundle: spot.mark } }),
    );
  },
  Service: (spot) => routed(spot, sendTo(spot.mark), ...withSlice(marked(spot, "Service", portSpec()))),
  ServiceImport: (spot) =>
    routed(
      spot,
      sendTo(spot.mark, { group: "multicluster.x-k8s.io", kind: "ServiceImport" }),
      ...withSlice(marked(spot, "ServiceImport", portSpec())),
    ),
  EndpointSlice: (spot) => {
    const slice = standInSlice(helper(spot, "Service", portSpec()));
    return forwarded(spot, { ...slice, addressType: "FQDN", endpoints: [{ addresses: [`${spot.mark}.invalid`] }] });
  },
  Backend: (spot) =>
    routed(
      spot,
      sendTo(spot.mark, { group: envoyGateway, kind: "Backend" }),
      marked(spot, "Backend", { endpoints: [{ fqdn: { hostname: `${spot.mark}.invalid`, port: 80 } }] }),
    ),
  HTTPRouteFilter: (spot) =>
    answered(
      spot,
      marked(spot, "HTTPRouteFilter", { directResponse: { body: { type: "Inline", inline: spot.mark } } }),
    ),
  ConfigMap: (spot) => {
    const body = { type: "ValueRef", valueRef: { group: "", kind: "ConfigMap", name: spot.mark } };
    const configMap = { ...marked(spot, "ConfigMap", {}), data: { "response.body": spot.mark } };
    return answered(spot, helper(spot, "HTTPRouteFilter", { directResponse: { body } }), configMap);
  },
  Secret: ({ home, mark }) => terminated(home, mark),
  ReferenceGrant: ({ home, mark }) => {
    const namespace = `${home}-granting`;
    const spec = {
      from: [{ group: gatewayApi, kind: "Gateway", namespace: home }],
      to: [{ group: "", kind: "Secret", name: mark }],
    };
    return terminated(namespace, mark, madeUp("ReferenceGrant", { namespace, name: mark }, { spec }));
  },
  Namespace: (spot) => {
    const labels = { mark: spot.mark };
    return {
      ...forwarded(spot, madeUp("Namespace", { name: spot.home, labels })),
      listener: {
        hostname: `${spot.mark}.invalid`,
        allowedRoutes: { namespaces: { from: "Selector", selector: { matchLabels: labels } } },
      },
    };
  },
};

/** The rewrite is part of the route only when the filter before it resolves. */
function extensionSentinel({ apiVersion, kind }: KindInfo, spot: Spot): Sentinel {
  const filters = [
    filteredBy(groupOf(apiVersion), kind, spot.mark),
    { type: "URLRewrite", urlRewrite: { hostname: spot.mark } },
  ];
  const service = helper(spot, "Service", portSpec());
  return routed(spot, { ...sendTo(spot.name), filters }, marked(spot, kind, {}), ...withSlice(service));
}

export const sentinelOf = (info: KindInfo, spot: Spot): Sentinel =>
  sentinels[info.kind]?.(spot) ?? extensionSentinel(info, spot);
