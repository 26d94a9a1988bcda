import { attachedPolicyKinds } from "../../kube/kinds.js";
import { annotation, type KubeObject } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { equal, objectAt, objectsAt, stringAt, valueAt } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { attachesToGateway, attachesToRoute, isForRoutes } from "../../traffic/table/attached.js";
import { kindOfFilter } from "../../traffic/table/protections.js";
import { effectiveRoutes } from "../../traffic/table/routes.js";
import { protectionSources } from "../../traffic/table/sources.js";
import type { EffectiveRoute, RunningFilter } from "../../traffic/table/types.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";

/* Who put a protection on a route. Kubernetes does not record who wrote an object, so this goes by its lock, its place and what it names. */

/** It is the platform's, though it is in a tenant's namespace. */
export const isLocked = (policy: KubeObject | undefined): boolean =>
  policy !== undefined && attachedPolicyKinds.includes(policy.kind) && annotation(policy, "locked") === "true";

const authServicesOf = (policy: KubeObject): (string | undefined)[] =>
  ["http", "grpc"]
    .map((protocol) => objectAt(policy, "spec", "extAuth", protocol))
    .flatMap((service) => [...objectsAt(service, "backendRefs"), objectAt(service, "backendRef") ?? []].flat())
    .map((ref) => stringAt(ref, "namespace") ?? policy.metadata.namespace);

/**
 * The platform's policy for a tenant's Gateway has to be in the tenant's namespace. So a policy is the namespace's own
 * only if it is unlocked, is for routes or asks an auth service of that namespace, and asks none of another's.
 */
export function isOwnPolicy(policy: KubeObject, namespace: string | undefined): boolean {
  const services = authServicesOf(policy);
  return (
    !isLocked(policy) &&
    policy.metadata.namespace === namespace &&
    services.every((each) => each === namespace) &&
    (services.length > 0 || isForRoutes(policy))
  );
}

/** Whether the filter asks an auth service that is not of its policy's namespace. */
export function asksOthersService({ owner }: RunningFilter, objects: ObjectStore): boolean {
  const policy = owner && objects.get(owner.kind, owner.namespace, owner.name);
  const services = policy ? authServicesOf(policy) : [];
  return services.length > 0 && services.every((namespace) => namespace !== owner?.namespace);
}

/** The policies of a kind on a route, its listener or its Gateway. */
export const policiesOn = (route: EffectiveRoute, kind: string, objects: ObjectStore): KubeObject[] =>
  objects
    .list(kind)
    .filter((policy) => attachesToRoute(policy, route, objects) || attachesToGateway(policy, route, objects));

const rowsByName = memoisedWith((base: Snapshot, schema: Schema) => {
  const rows = new Map<string | undefined, EffectiveRoute[]>();
  for (const row of effectiveRoutes(base, schema)) if (!rows.get(row.name)?.push(row)) rows.set(row.name, [row]);
  return rows;
});

/** The rows of a route as Envoy Gateway made it. There are none if a patch added it. */
export const unpatchedRows = ({ name }: EffectiveRoute, base: Snapshot, schema: Schema): readonly EffectiveRoute[] =>
  (name === undefined ? undefined : rowsByName(base, schema).get(name)) ?? [];

/** Whether a filter runs on a route only because policies of the route's own namespace ask for it. */
export function isOwnFilter(
  filter: RunningFilter,
  route: EffectiveRoute,
  base: Snapshot,
  { objects, schema }: { objects: ObjectStore; schema: Schema },
): boolean {
  const protection = kindOfFilter(filter);
  const { kind, field } = protection ? protectionSources[protection] : { kind: "EnvoyExtensionPolicy", field: [] };
  const asking = policiesOn(route, kind, objects).filter((policy) => valueAt(policy, "spec", ...field) !== undefined);
  if (asking.length === 0 || !asking.every((policy) => isOwnPolicy(policy, route.owner?.namespace))) return false;
  // A filter that the whole listener runs is nobody's own, and one that a patch has edited is that patch's too.
  const isPerRoute = filter.override !== undefined || filter.node.disabled === true;
  const isUnpatched = ({ node, override }: RunningFilter): boolean =>
    equal(node, filter.node) && equal(override, filter.override);
  return isPerRoute && unpatchedRows(route, base, schema).some(({ filters }) => filters.some(isUnpatched));
}
