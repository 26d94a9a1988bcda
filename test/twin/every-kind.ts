import { loadRelease } from "../../src/adapters/files/releases.js";
import { withCrdDefaults } from "../../src/release/crds.js";
import { gateway, gatewayClass, httpListener, object, route, rule, service, targeting, toEdge } from "./objects.js";

/*
 * A world in which an object of every translated kind can be given a number that shows in the config, as `n<number>x`.
 * An answer that lacks its own number, or holds another, is stale.
 */

const tag = (n: number) => `n${n}x`;
export const tagsIn = (config) =>
  new Set(
    JSON.stringify(
      ["Listener", "RouteConfiguration", "Cluster", "ClusterLoadAssignment"].map((type) => config.all(type)),
    )
      .concat(...config.all("Secret").map(({ validation_context: ca }) => atob(ca?.trusted_ca.inline_bytes ?? "")))
      .match(/\bn\d+x\b/g),
  );

const hosting = (n: number) => ({ hostname: `${tag(n)}.example.com` });
const annotated = (n: number) => ({ annotations: { "gateway.envoyproxy.io/tag": tag(n) } });
const sendTo = (name: string, more = {}) => ({ backendRefs: [{ name, port: 80, ...more }] });
const streamRoute = (kind: string, backend: string) => (n: number) => [
  object(kind, "shop/stream", { parentRefs: toEdge, rules: [sendTo(backend)] }, annotated(n)),
];
const filter = (name: string) => ({
  filters: [{ type: "ExtensionRef", extensionRef: { group: "gateway.envoyproxy.io", kind: "HTTPRouteFilter", name } }],
  backendRefs: [],
});
const logging = (id: string, text: string) =>
  object("EnvoyProxy", id, {
    telemetry: {
      accessLog: {
        settings: [{ format: { type: "Text", text }, sinks: [{ type: "File", file: { path: "/dev/null" } }] }],
      },
    },
  });
const proxyRef = (name: string) => ({
  parametersRef: { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", namespace: "shop", name },
});
const backendTls = (name: string, validation) =>
  object("BackendTLSPolicy", `shop/${name}`, { targetRefs: [{ group: "", kind: "Service", name }], validation });

const edge = (n?: number) => ({
  ...gateway("shop/edge", {
    allowedListeners: { namespaces: { from: "Same" } },
    listeners: [
      httpListener("http", 80, {
        allowedRoutes: {
          namespaces: {
            from: "Selector",
            selector: { matchExpressions: [{ key: "barred", operator: "DoesNotExist" }] },
          },
        },
      }),
      { name: "tcp", port: 81, protocol: "TCP" },
      { name: "udp", port: 82, protocol: "UDP" },
      { name: "tls", port: 83, protocol: "TLS", hostname: "tls.example.com", tls: { mode: "Passthrough" } },
      ...(n ? [httpListener("more", 84, hosting(n))] : []),
    ],
  }),
});

export const everyKindWorld = () =>
  [
    gatewayClass("eg", proxyRef("plain")),
    logging("shop/plain", "plain"),
    edge(),
    ...["web", "named", "secure", "bundled"].map((name) => service(`shop/${name}`)),
    object("Service", "shop/dns", { ports: [{ port: 80, protocol: "UDP" }] }),
    backendTls("bundled", {
      hostname: "a.example.com",
      caCertificateRefs: [{ group: "", kind: "ClusterTrustBundle", name: "bundle" }],
    }),
    object("HTTPRouteFilter", "shop/stored-body", {
      directResponse: { body: { type: "ValueRef", valueRef: { group: "", kind: "ConfigMap", name: "body" } } },
    }),
    route("shop/all", "/", {
      rules: [
        rule("/"),
        ...["named", "secure", "bundled"].map((name) => rule(`/${name}`, sendTo(name))),
        rule("/backend", sendTo("outside", { group: "gateway.envoyproxy.io", kind: "Backend" })),
        rule("/import", sendTo("imported", { group: "multicluster.x-k8s.io", kind: "ServiceImport" })),
        rule("/far", sendTo("far", { namespace: "far" })),
        rule("/inline", filter("inline-body")),
        rule("/stored", filter("stored-body")),
      ],
    }),
    object("Namespace", "guest", {}, { labels: { barred: "yes" } }),
  ].map((one) => withCrdDefaults(one, loadRelease().crds));

/** Each makes the objects of one proposal. */
export const proposals = {
  GatewayClass: (n) => [logging(`shop/proxy-${n}`, tag(n)), gatewayClass("eg", proxyRef(`proxy-${n}`))],
  EnvoyProxy: (n) => [logging("shop/plain", tag(n))],
  Gateway: (n) => [edge(n)],
  ListenerSet: (n) => [
    object("ListenerSet", "shop/more", {
      parentRef: { name: "edge" },
      listeners: [httpListener("more", 85, hosting(n))],
    }),
    route("shop/more", "/", { parentRefs: [{ kind: "ListenerSet", name: "more" }] }),
  ],
  HTTPRoute: (n) => [route("shop/one", `/${tag(n)}`)],
  GRPCRoute: streamRoute("GRPCRoute", "web"),
  TLSRoute: streamRoute("TLSRoute", "web"),
  TCPRoute: streamRoute("TCPRoute", "web"),
  UDPRoute: streamRoute("UDPRoute", "dns"),
  ClientTrafficPolicy: (n) => [
    object("ClientTrafficPolicy", "shop/p", {
      ...targeting("Gateway", "edge"),
      clientIPDetection: { customHeader: { name: tag(n) } },
    }),
  ],
  BackendTrafficPolicy: (n) => [
    object("BackendTrafficPolicy", "shop/p", { ...targeting("HTTPRoute", "all"), httpUpgrade: [{ type: tag(n) }] }),
  ],
  SecurityPolicy: (n) => [
    object("SecurityPolicy", "shop/p", { ...targeting("HTTPRoute", "all"), cors: { exposeHeaders: [tag(n)] } }),
  ],
  EnvoyExtensionPolicy: (n) => [
    object("EnvoyExtensionPolicy", `shop/${tag(n)}`, { ...targeting("HTTPRoute", "all"), extProc: [sendTo("web")] }),
  ],
  BackendTLSPolicy: (n) => [
    backendTls("secure", { hostname: `${tag(n)}.example.com`, wellKnownCACertificates: "System" }),
  ],
  ClusterTrustBundle: (n) => [object("ClusterTrustBundle", "bundle", { trustBundle: tag(n) })],
  Service: (n) => [service("shop/web", annotated(n))],
  ServiceImport: (n) => [object("ServiceImport", "shop/imported", { ports: [{ port: 80 }] }, annotated(n))],
  EndpointSlice: (n) => [
    {
      ...object("EndpointSlice", "shop/named", {}, { labels: { "kubernetes.io/service-name": "named" } }),
      addressType: "FQDN",
      ports: [{ port: 80 }],
      endpoints: [{ addresses: [`${tag(n)}.example.com`] }],
    },
  ],
  Backend: (n) => [
    object("Backend", "shop/outside", { endpoints: [{ fqdn: { hostname: `${tag(n)}.example.com`, port: 80 } }] }),
  ],
  HTTPRouteFilter: (n) => [
    object("HTTPRouteFilter", "shop/inline-body", { directResponse: { contentType: tag(n), statusCode: 200 } }),
  ],
  ConfigMap: (n) => [
    { ...object("ConfigMap", "shop/body"), data: { "response.body": "found" } },
    object("HTTPRouteFilter", "shop/stored-body", {
      directResponse: {
        contentType: tag(n),
        body: { type: "ValueRef", valueRef: { group: "", kind: "ConfigMap", name: "body" } },
      },
    }),
  ],
  ReferenceGrant: (n) => [
    service("far/far", annotated(n)),
    object("ReferenceGrant", "far/grant", {
      from: [{ group: "gateway.networking.k8s.io", kind: "HTTPRoute", namespace: "shop" }],
      to: [{ group: "", kind: "Service" }],
    }),
  ],
  Secret: (n) => [
    object("SecurityPolicy", "shop/p", {
      ...targeting("HTTPRoute", "all"),
      basicAuth: { users: { name: `users-${n}` }, forwardUsernameHeader: tag(n) },
    }),
  ],
  Namespace: (n) => [route("guest/visit", `/${tag(n)}`), object("Namespace", "guest")],
};

/** Runs `count` what-ifs, each kind in turn and `concurrency` at a time, and describes each answer that is wrong. */
export async function wrongAnswers(whatIf, count: number, concurrency = 4) {
  const kinds = Object.keys(proposals);
  const wrong: string[] = [];
  let next = 1;
  const ask = async () => {
    for (let n = next++; n <= count; n = next++) {
      const kind = kinds[n % kinds.length];
      const { before, after } = await whatIf(proposals[kind](n).map((after) => ({ after })));
      const [inBefore, inAfter] = [before, after].map((lookup) =>
        lookup.kind === "found" ? [...tagsIn(lookup.base.config)].join() : JSON.stringify(lookup),
      );
      if (inBefore !== "" || inAfter !== tag(n)) wrong.push(`${kind} ${n}: before "${inBefore}", after "${inAfter}"`);
    }
  };
  await Promise.all(Array.from({ length: concurrency }, ask));
  return wrong;
}
