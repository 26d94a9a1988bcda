/* What the references of generated objects point at: the objects of world.yaml, and now and then one that is missing. */

const ref = (group: string, kind: string, name: string, more = {}) => ({ group, kind, name, ...more });
const api = (kind: string, name: string, more = {}) => ref("gateway.networking.k8s.io", kind, name, more);
const secret = (name: string) => ref("", "Secret", name);
const configMap = (name: string, more = {}) => ref("", "ConfigMap", name, more);

const gateway = api("Gateway", "edge");
const sections = ["http", "https", "tls", "tcp", "udp"].map((sectionName) => ({ ...gateway, sectionName }));
const [http, https, , tcp, udp] = sections;
const [site, apiRoute, rpc] = [api("HTTPRoute", "site"), api("HTTPRoute", "api"), api("GRPCRoute", "rpc")];
const services = ["web", "web", "secure"].map((name) => ref("", "Service", name, { port: 8080 }));

/** The first pattern that matches a field's path decides. A policy is given no target that a stored one of its kind has. */
const byField: readonly (readonly [RegExp, readonly object[]])[] = [
  [/^ClientTrafficPolicy\.targetRefs$/, [gateway, gateway, gateway, http, http, tcp]],
  [/^BackendTLSPolicy\.targetRefs$/, [ref("", "Service", "web"), ref("gateway.envoyproxy.io", "Backend", "outside")]],
  [/^SecurityPolicy\.targetRefs$/, [gateway, http, https, site, site, rpc]],
  [/^EnvoyExtensionPolicy\.targetRefs$/, [gateway, https, apiRoute, rpc]],
  [/targetRefs$/, [gateway, gateway, gateway, https, udp, apiRoute, apiRoute, rpc, api("TCPRoute", "db")]],
  [/ListenerSet\.parentRef$/, [gateway]],
  [/parentRefs$/, [gateway, gateway, ...sections, api("ListenerSet", "more")]],
  [/backendRefs?$/, [...services, ref("gateway.envoyproxy.io", "Backend", "outside")]],
  [/extensionRef$/, [ref("gateway.envoyproxy.io", "HTTPRouteFilter", "filter")]],
  [/parametersRef$/, [ref("gateway.envoyproxy.io", "EnvoyProxy", "spare")]],
  [/(caCertificateRefs|crl\.refs)$/, [configMap("ca"), secret("ca")]],
  [/ertificateRefs?$/, [secret("tls"), secret("other-tls")]],
  [/credentialRefs$/, [secret("keys")]],
  [/users$/, [secret("users")]],
  [/(clientIDRef|clientSecret|credential\.valueRef)$/, [secret("client")]],
  [/localJWKS\.valueRef$/, [configMap("jwks")]],
  [/lua\.valueRef$/, [configMap("lua")]],
  [/contextExtensions\.valueRef$/, [configMap("page", { key: "response.body" })]],
  [/valueRef$/, [configMap("page"), configMap("lua")]],
  [/^ReferenceGrant\.to$/, [ref("", "Service", "web"), secret("tls")]],
];

export const referencesFor = (field: string) => byField.find(([pattern]) => pattern.test(field))?.[1];
