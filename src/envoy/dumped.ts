import { stringAt, type JsonObject, type Path } from "../lib/json.js";
import { staticNames } from "../xds/bootstrap.js";

/** Whether the admin interface prints this place of a resource, as it does not keep all that it was sent. */
export function isDumped(type: string, resource: JsonObject, path: Path, bootstrap: JsonObject | undefined): boolean {
  // Endpoints are printed from the hosts that were made of them.
  if (type === "ClusterLoadAssignment") return path[2] === "lb_endpoints";
  return type !== "Cluster" || !staticNames(bootstrap, type).includes(stringAt(resource, "name") ?? "");
}
