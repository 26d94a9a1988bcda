export interface KindInfo {
  readonly kind: string;
  readonly apiVersion: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

const kindsOf = (apiVersion: string, namespaced: boolean, ...kinds: string[]): KindInfo[] =>
  kinds.map((kind) => ({ kind, apiVersion, namespaced, plural: pluralOf(kind.toLowerCase()) }));

const pluralOf = (name: string): string =>
  /[^aeiou]y$/.test(name) ? `${name.slice(0, -1)}ies` : name.endsWith("s") ? `${name}es` : `${name}s`;

export const routeKinds: readonly string[] = ["HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute"];

export const attachedPolicyKinds: readonly string[] = [
  "ClientTrafficPolicy",
  "BackendTrafficPolicy",
  "SecurityPolicy",
  "EnvoyExtensionPolicy",
];

/** The kinds that make a gateway, or attach to one. */
export const listenerRelatedKinds: readonly string[] = [
  "GatewayClass",
  "Gateway",
  "ListenerSet",
  ...routeKinds,
  ...attachedPolicyKinds,
  "EnvoyProxy",
];

/** The kinds whose changes are reviewed wherever an object of the kinds above uses them. */
export const referencedKinds: readonly string[] = [
  "Backend",
  "BackendTLSPolicy",
  "HTTPRouteFilter",
  "ReferenceGrant",
  "ConfigMap",
];

/** What Envoy Gateway translates into the unpatched config. Secrets are left out: none is read from a cluster. */
export const translatedKinds: readonly KindInfo[] = [
  ...kindsOf("v1", false, "Namespace"),
  ...kindsOf("v1", true, "Service", "ConfigMap"),
  ...kindsOf("discovery.k8s.io/v1", true, "EndpointSlice"),
  ...kindsOf("certificates.k8s.io/v1beta1", false, "ClusterTrustBundle"),
  ...kindsOf("multicluster.x-k8s.io/v1alpha1", true, "ServiceImport"),
  ...kindsOf("gateway.networking.k8s.io/v1", false, "GatewayClass"),
  ...kindsOf("gateway.networking.k8s.io/v1", true, "Gateway", "ListenerSet", ...routeKinds, "BackendTLSPolicy"),
  ...kindsOf("gateway.networking.k8s.io/v1beta1", true, "ReferenceGrant"),
  ...kindsOf(
    "gateway.envoyproxy.io/v1alpha1",
    true,
    ...attachedPolicyKinds,
    "EnvoyProxy",
    "Backend",
    "HTTPRouteFilter",
  ),
];

/** Every kind that a review reads. */
export const knownKinds: readonly KindInfo[] = [
  ...translatedKinds,
  ...kindsOf("gateway.envoyproxy.io/v1alpha1", true, "EnvoyPatchPolicy"),
  ...kindsOf("patchwarden.dev/v1alpha1", false, "PatchGuardrail", "PatchTemplate"),
];

export const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));

/** The group matters: Istio has a Gateway too. */
export const kindInfo = ({ apiVersion, kind }: { apiVersion: string; kind: string }): KindInfo | undefined =>
  knownKinds.find((known) => known.kind === kind && groupOf(known.apiVersion) === groupOf(apiVersion));

/** Only files give these, and only the twin reads them. */
export const isSecret = ({ apiVersion, kind }: { apiVersion: string; kind: string }): boolean =>
  apiVersion === "v1" && kind === "Secret";

/** Whether an object from a file can have a part in a review. */
export const isReadFromFiles = (type: { apiVersion: string; kind: string }): boolean =>
  kindInfo(type) !== undefined || isSecret(type);

/** Whether a change to the object is put to the twin. */
export const isSimulated = (object: { apiVersion: string; kind: string }): boolean =>
  isSecret(object) ||
  (kindInfo(object) !== undefined && [...listenerRelatedKinds, ...referencedKinds].includes(object.kind));
