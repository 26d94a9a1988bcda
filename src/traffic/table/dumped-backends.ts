import { routeKinds } from "../../kube/kinds.js";
import type { ObjectStore } from "../../kube/store.js";
import { numberAt, objectAt, objectsAt, stringAt, without, type JsonObject } from "../../lib/json.js";
import { parseClusterName } from "../../xds/names.js";
import { ownerOf } from "../../xds/resource.js";

/** The backendRef that Envoy Gateway named a locality's region after, with its namespace. */
function referenceBehind(region: string, objects: ObjectStore): JsonObject | undefined {
  const [made, index] = [parseClusterName(region), Number(region.split("/backend/")[1])];
  if (made?.for === "rule") {
    const { kind, namespace, name } = made.route;
    const route = objects.get(routeKinds.find((known) => known.toLowerCase() === kind) ?? "", namespace, name);
    const reference = objectAt(route, "spec", "rules", Math.max(made.rule, 0), "backendRefs", index);
    return reference && { namespace, ...reference };
  }
  if (made?.for !== "policy" || made.policy.feature !== "extauth") return undefined;
  const { kind, namespace, name } = made.policy;
  const auth = objectAt(objects.get(kind, namespace, name), "spec", "extAuth");
  const service = objectAt(auth?.http ?? auth?.grpc);
  const reference = objectAt(service, "backendRefs", index) ?? objectAt(service, "backendRef");
  return reference && { namespace, ...reference };
}

function restored(dumped: JsonObject, objects: ObjectStore): JsonObject {
  const locality = numberAt(dumped, "load_balancing_weight") === 0 ? without(dumped, "load_balancing_weight") : dumped;
  const reference = ownerOf(locality)
    ? undefined
    : referenceBehind(stringAt(locality, "locality", "region") ?? "", objects);
  if (!reference) return locality;
  const { kind = "Service", namespace = "", name = "" } = reference;
  const owner = { kind, namespace, name, sectionName: String(numberAt(reference, "port") ?? "") };
  return { ...locality, metadata: { filter_metadata: { "envoy-gateway": { resources: [owner] } } } };
}

/**
 * Envoy's dump leaves out the metadata that names each locality's backend, and has a weight of 0 where there was none. This
 * gives the assignment as it was served, as far as the objects that it was made from tell.
 */
export const asServed = (assignment: JsonObject, objects: ObjectStore): JsonObject => ({
  ...assignment,
  endpoints: objectsAt(assignment, "endpoints").map((locality) => restored(locality, objects)),
});
