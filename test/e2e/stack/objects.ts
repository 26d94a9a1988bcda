export const namespace = (name: string, labels: Record<string, string> = {}) => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, labels },
});

/** A class of Envoy Gateway's. With `proxySpec`, such as `{ mergeGateways: true }`, also an EnvoyProxy for it. */
export function gatewayClass(name: string, proxySpec?: object) {
  const proxy = { name, namespace: "envoy-gateway-system" };
  const parametersRef = proxySpec && { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", ...proxy };
  return [
    proxySpec
      ? [{ apiVersion: "gateway.envoyproxy.io/v1alpha1", kind: "EnvoyProxy", metadata: proxy, spec: proxySpec }]
      : [],
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "GatewayClass",
      metadata: { name },
      spec: {
        controllerName: "gateway.envoyproxy.io/gatewayclass-controller",
        ...(parametersRef && { parametersRef }),
      },
    },
  ].flat();
}

/** A Gateway with one plain HTTP listener, named `http`. A proxy serves ports below 1024 at 10000 more. */
export const httpGateway = (
  namespace: string,
  name: string,
  { className = "eg", port = 80, hostname = undefined as string | undefined } = {},
) => ({
  apiVersion: "gateway.networking.k8s.io/v1",
  kind: "Gateway",
  metadata: { name, namespace },
  spec: { gatewayClassName: className, listeners: [{ name: "http", protocol: "HTTP", port, hostname }] },
});

/** A route to port 80 of a Service. */
export const httpRoute = (namespace: string, name: string, { gateway, service, prefix = "/" }) => ({
  apiVersion: "gateway.networking.k8s.io/v1",
  kind: "HTTPRoute",
  metadata: { name, namespace },
  spec: {
    parentRefs: [{ name: gateway }],
    rules: [{ matches: [{ path: { type: "PathPrefix", value: prefix } }], backendRefs: [{ name: service, port: 80 }] }],
  },
});

const resourcePackages = { Listener: "listener", RouteConfiguration: "route", Cluster: "cluster" };

/** A policy for a Gateway, or with `kind` a GatewayClass. Each patch is an operation with a short `type` and a `name`. */
export const patchPolicy = (
  namespace: string,
  name: string,
  target: string,
  patches,
  { kind = "Gateway", priority = 0 } = {},
) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyPatchPolicy",
  metadata: { name, namespace },
  spec: {
    type: "JSONPatch",
    priority,
    targetRef: { group: "gateway.networking.k8s.io", kind, name: target },
    jsonPatches: patches.map(({ type, name, ...operation }) => ({
      type: `type.googleapis.com/envoy.config.${resourcePackages[type]}.v3.${type}`,
      name,
      operation,
    })),
  },
});
