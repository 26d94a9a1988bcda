import type { ObjectStore } from "../../kube/store.js";
import { stringAt, type JsonObject, type Path } from "../../lib/json.js";
import { httpFilterType, managerType } from "../../traffic/walk.js";
import { parseClusterName, parseFilterName, parsePolicyPart, type PolicyPart } from "../../xds/names.js";
import { ownerOf } from "../../xds/resource.js";
import { clusterSettings, extAuthSettings, extProcSettings, routeSettings } from "./backend.js";
import { chainSettings, listenerSettings, managerSettings } from "./client.js";
import type { Setting } from "./setting.js";

export interface Reference {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly sectionName?: string;
}

/** Where the native settings of one xDS element are kept. */
export interface Home {
  readonly kind: string;
  /** From `spec`. */
  readonly path: Path;
  /** The object to edit, or the route to attach a policy to. Absent for the settings of listeners. */
  readonly owner?: Reference;
  readonly settings: readonly Setting[];
}

const client = (settings: readonly Setting[]): Home => ({ kind: "ClientTrafficPolicy", path: [], settings });

function routeHome(element: JsonObject, settings: readonly Setting[]): Home | undefined {
  const owner = ownerOf(element);
  return owner?.kind.endsWith("Route") ? { kind: "BackendTrafficPolicy", path: [], owner, settings } : undefined;
}

const policyOf = ({ kind, namespace, name }: PolicyPart): Reference => ({ kind, namespace, name });

function policyBackend(cluster: JsonObject, objects: ObjectStore): [Reference, Path] | undefined {
  const made = parsePolicyPart(stringAt(cluster, "name") ?? "");
  if (!made) return undefined;
  const { feature, index } = made;
  const owner = policyOf(made);
  const extAuth = objects.get("SecurityPolicy", owner.namespace, owner.name)?.spec?.extAuth;
  const isGrpc = extAuth ? "grpc" in extAuth : "typed_extension_protocol_options" in cluster;
  if (feature === "extauth") return [owner, ["extAuth", isGrpc ? "grpc" : "http"]];
  if (feature === "extproc") return [owner, ["extProc", index]];
  if (feature === "oidc") return [owner, ["oidc", "provider"]];
  return feature === "jwt" ? [owner, ["jwt", "providers", index, "remoteJWKS"]] : undefined;
}

function telemetryBackend(cluster: JsonObject): [Reference, Path] | undefined {
  const owner = ownerOf(cluster);
  if (owner?.kind !== "EnvoyProxy") return undefined;
  const made = parseClusterName(stringAt(cluster, "name") ?? "");
  if (made?.for === "tracing") return [owner, ["telemetry", "tracing", "provider"]];
  if (made?.for !== "accessLog") return undefined;
  const sink = ["telemetry", "accessLog", "settings", made.setting, "sinks", made.sink];
  return [owner, [...sink, made.type === "otel" ? "openTelemetry" : "als"]];
}

function clusterHome(cluster: JsonObject, objects: ObjectStore): Home | undefined {
  const [owner, path] = policyBackend(cluster, objects) ?? telemetryBackend(cluster) ?? [];
  if (!owner || !path) return routeHome(cluster, clusterSettings);
  return { kind: owner.kind, owner, path: [...path, "backendSettings"], settings: clusterSettings };
}

function filterHome(filter: JsonObject): Home | undefined {
  const { type, instance = "" } = parseFilterName(stringAt(filter, "name") ?? "");
  const made = parsePolicyPart(instance);
  if (!made) return undefined;
  const owner = policyOf(made);
  if (type === "envoy.filters.http.ext_authz")
    return { kind: owner.kind, owner, path: ["extAuth"], settings: extAuthSettings };
  if (type !== "envoy.filters.http.ext_proc") return undefined;
  return { kind: owner.kind, owner, path: ["extProc", made.index], settings: extProcSettings };
}

/** `element` is a message of this type that Envoy Gateway made. */
export function homeOf(typeName: string, element: JsonObject, objects: ObjectStore): Home | undefined {
  switch (typeName) {
    case "envoy.config.listener.v3.Listener":
      return client(listenerSettings);
    case "envoy.config.listener.v3.FilterChain":
      return client(chainSettings);
    case managerType:
      return client(managerSettings);
    case httpFilterType:
      return filterHome(element);
    case "envoy.config.route.v3.Route":
      return routeHome(element, routeSettings);
    case "envoy.config.cluster.v3.Cluster":
      return clusterHome(element, objects);
    default:
      return undefined;
  }
}

/** The filters that Envoy Gateway can add itself, by the last part of their config's type name. */
export const nativeFilters: ReadonlyMap<string, string> = new Map([
  ["Buffer", "BackendTrafficPolicy spec.requestBuffer"],
  ["Compressor", "BackendTrafficPolicy spec.compressor"],
  ["HTTPFault", "BackendTrafficPolicy spec.faultInjection"],
  ["LocalRateLimit", "BackendTrafficPolicy spec.rateLimit.local"],
  ["RateLimit", "BackendTrafficPolicy spec.rateLimit.global"],
  ["Cors", "SecurityPolicy spec.cors"],
  ["CsrfPolicy", "SecurityPolicy spec.csrf"],
  ["JwtAuthentication", "SecurityPolicy spec.jwt"],
  ["RBAC", "SecurityPolicy spec.authorization"],
  ["ExtAuthz", "SecurityPolicy spec.extAuth"],
  ["BasicAuth", "SecurityPolicy spec.basicAuth"],
  ["OAuth2", "SecurityPolicy spec.oidc"],
  ["Lua", "EnvoyExtensionPolicy spec.lua"],
  ["Wasm", "EnvoyExtensionPolicy spec.wasm"],
  ["ExternalProcessor", "EnvoyExtensionPolicy spec.extProc"],
  ["ProxyProtocol", "ClientTrafficPolicy spec.proxyProtocol"],
  ["ConnectionLimit", "ClientTrafficPolicy spec.connection.connectionLimit"],
]);
