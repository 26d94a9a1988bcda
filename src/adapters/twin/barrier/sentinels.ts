import { groupOf, type KindInfo } from "../../../kube/kinds.js";
import type { KubeObject } from "../../../kube/object.js";
import type { JsonObject } from "../../../lib/json.js";
import { madeUp } from "../kinds.js";
import { standInSlice } from "../view/endpoints.js";
import { emptyWasmCode } from "../view/neutralise.js";
import { standInSecret } from "../view/secrets.js";

/** Where one kind's sentinel goes. */
export interface Placement {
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

const marked = ({ home, mark }: Placement, kind: string, spec: JsonObject): KubeObject =>
  madeUp(kind, { namespace: home, name: mark }, { spec });

const helper = ({ home, name }: Placement, kind: string, spec: JsonObject): KubeObject =>
  madeUp(kind, { namespace: home, name }, { spec });

const routeSpec = ({ home, name }: Placement, rule: JsonObject): JsonObject => ({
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

const routed = (place: Placement, rule: JsonObject, ...objects: KubeObject[]): Sentinel => ({
  objects: [helper(place, "HTTPRoute", routeSpec(place, rule)), ...objects],
});

const forwarded = (place: Placement, ...objects: KubeObject[]): Sentinel =>
  routed(place, sendTo(place.name), ...withSlice(helper(place, "Service", portSpec())), ...objects);

/** The Service has the mark too, as under mergeBackends a cluster is named after it and not after the route. */
const route =
  (kind: string, listener?: JsonObject) =>
  (place: Placement): Sentinel => ({
    listener,
    objects: [
      marked(place, kind, routeSpec(place, sendTo(place.mark))),
      ...withSlice(marked(place, "Service", portSpec(kind === "UDPRoute" ? "UDP" : "TCP"))),
    ],
  });

const policy = (place: Placement, kind: string, spec: JsonObject): Sentinel => {
  const targetRefs = [{ group: gatewayApi, kind: "Gateway", name: place.home, sectionName: place.name }];
  return forwarded(place, marked(place, kind, { targetRefs, ...spec }));
};

const backendTls = (place: Placement, validation: JsonObject): JsonObject => ({
  targetRefs: [{ group: "", kind: "Service", name: place.name }],
  validation,
});

const answered = (place: Placement, filter: KubeObject, ...objects: KubeObject[]): Sentinel =>
  routed(place, { filters: [filteredBy(envoyGateway, filter.kind, filter.metadata.name)] }, filter, ...objects);

const terminated = (namespace: string, name: string, ...objects: KubeObject[]): Sentinel => ({
  listener: { protocol: "HTTPS", tls: { mode: "Terminate", certificateRefs: [{ namespace, name }] } },
  objects: [standInSecret({ namespace, name }), ...objects],
});

/** GatewayClass and EnvoyProxy show through the gate (private-gateway.ts). */
const sentinels: Readonly<Record<string, (place: Placement) => Sentinel>> = {
  // Host names, because XDSNameSchemeV2 leaves the names of listeners out of the config.
  Gateway: (place) => ({ ...routed(place, {}), listener: { hostname: `${place.mark}.invalid` } }),
  ListenerSet: (place) => {
    const listeners = [{ name: "http", protocol: "HTTP", port: place.port + 1000, hostname: `${place.mark}.invalid` }];
    const parentRefs = [{ kind: "ListenerSet", name: place.name }];
    return {
      objects: [
        helper(place, "ListenerSet", { parentRef: { name: place.home }, listeners }),
        helper(place, "HTTPRoute", { parentRefs, rules: [{}] }),
      ],
    };
  },
  HTTPRoute: route("HTTPRoute"),
  GRPCRoute: route("GRPCRoute"),
  TLSRoute: route("TLSRoute", { protocol: "TLS", hostname: "tls.invalid", tls: { mode: "Passthrough" } }),
  TCPRoute: route("TCPRoute", { protocol: "TCP" }),
  UDPRoute: route("UDPRoute", { protocol: "UDP" }),
  ClientTrafficPolicy: (place) =>
    policy(place, "ClientTrafficPolicy", { headers: { earlyRequestHeaders: { remove: [place.mark] } } }),
  BackendTrafficPolicy: (place) => policy(place, "BackendTrafficPolicy", { httpUpgrade: [{ type: place.mark }] }),
  SecurityPolicy: (place) => policy(place, "SecurityPolicy", { cors: { allowHeaders: [place.mark] } }),
  // Wasm, because this also shows that the twin's module cache has started.
  EnvoyExtensionPolicy: (place) => policy(place, "EnvoyExtensionPolicy", { wasm: [{ code: emptyWasmCode }] }),
  BackendTLSPolicy: (place) =>
    forwarded(
      place,
      marked(place, "BackendTLSPolicy", backendTls(place, { hostname: place.mark, wellKnownCACertificates: "System" })),
    ),
  ClusterTrustBundle: (place) => {
    const caCertificateRefs = [{ group: "", kind: "ClusterTrustBundle", name: place.mark }];
    return forwarded(
      place,
      helper(place, "BackendTLSPolicy", backendTls(place, { hostname: "tls.invalid", caCertificateRefs })),
      madeUp("ClusterTrustBundle", { name: place.mark }, { spec: { trustBundle: place.mark } }),
    );
  },
  Service: (place) => routed(place, sendTo(place.mark), ...withSlice(marked(place, "Service", portSpec()))),
  ServiceImport: (place) =>
    routed(
      place,
      sendTo(place.mark, { group: "multicluster.x-k8s.io", kind: "ServiceImport" }),
      ...withSlice(marked(place, "ServiceImport", portSpec())),
    ),
  EndpointSlice: (place) => {
    const slice = standInSlice(helper(place, "Service", portSpec()));
    return forwarded(place, { ...slice, addressType: "FQDN", endpoints: [{ addresses: [`${place.mark}.invalid`] }] });
  },
  Backend: (place) =>
    routed(
      place,
      sendTo(place.mark, { group: envoyGateway, kind: "Backend" }),
      marked(place, "Backend", { endpoints: [{ fqdn: { hostname: `${place.mark}.invalid`, port: 80 } }] }),
    ),
  HTTPRouteFilter: (place) =>
    answered(
      place,
      marked(place, "HTTPRouteFilter", { directResponse: { body: { type: "Inline", inline: place.mark } } }),
    ),
  ConfigMap: (place) => {
    const body = { type: "ValueRef", valueRef: { group: "", kind: "ConfigMap", name: place.mark } };
    const configMap = { ...marked(place, "ConfigMap", {}), data: { "response.body": place.mark } };
    return answered(place, helper(place, "HTTPRouteFilter", { directResponse: { body } }), configMap);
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
  Namespace: (place) => {
    const labels = { mark: place.mark };
    return {
      ...forwarded(place, madeUp("Namespace", { name: place.home, labels })),
      listener: {
        hostname: `${place.mark}.invalid`,
        allowedRoutes: { namespaces: { from: "Selector", selector: { matchLabels: labels } } },
      },
    };
  },
};

/** The rewrite is part of the route only when the filter before it resolves. */
function extensionSentinel({ apiVersion, kind }: KindInfo, place: Placement): Sentinel {
  const filters = [
    filteredBy(groupOf(apiVersion), kind, place.mark),
    { type: "URLRewrite", urlRewrite: { hostname: place.mark } },
  ];
  const service = helper(place, "Service", portSpec());
  return routed(place, { ...sendTo(place.name), filters }, marked(place, kind, {}), ...withSlice(service));
}

export const sentinelOf = (info: KindInfo, place: Placement): Sentinel =>
  sentinels[info.kind]?.(place) ?? extensionSentinel(info, place);
