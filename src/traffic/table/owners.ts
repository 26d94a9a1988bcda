import { routeKinds } from "../../kube/kinds.js";
import { objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { parsePolicyPart, parseSource } from "../../xds/names.js";
import type { Owner } from "../../xds/resource.js";

/** The route object that a route, a chain or a cluster is named after. */
export function routeNamedBy(text: string | undefined): Owner | undefined {
  const source = parseSource(text ?? "");
  const kind = routeKinds.find((known) => known.toLowerCase() === source?.kind);
  return source && kind ? { kind, namespace: source.namespace, name: source.name } : undefined;
}

export function policyNamedBy(text: string | undefined): Owner | undefined {
  const part = parsePolicyPart(text ?? "");
  return part && { kind: part.kind, namespace: part.namespace, name: part.name };
}

/** Envoy Gateway lists only this kind of policy in a route's metadata. */
export function trafficPolicyOf(route: JsonObject): Owner | undefined {
  const policy = objectsAt(route, "metadata", "filter_metadata", "envoy-gateway", "policies").at(-1);
  const [kind, namespace, name] = ["kind", "namespace", "name"].map((field) => stringAt(policy, field));
  return kind && namespace && name ? { kind, namespace, name } : undefined;
}

export const ownerText = ({ kind, namespace, name }: Owner): string => `${kind} ${namespace}/${name}`;
