import type { Snapshot } from "../xds/snapshot.js";
import type { Entry } from "./table/types.js";
import { routeTableName } from "./walk.js";

/**
 * What the open connections of these entries are routed by once `after` is served. A draining listener keeps its filters
 * but gets every update of its route tables and clusters, and keeps the last version of a table that is withdrawn.
 */
export function servedWhileDraining(entries: readonly Entry[], before: Snapshot, after: Snapshot): Snapshot {
  let config = after;
  for (const name of entries.flatMap(({ manager }) => (manager && routeTableName(manager)) ?? [])) {
    const table = before.get("RouteConfiguration", name);
    if (table && !config.get("RouteConfiguration", name)) config = config.add("RouteConfiguration", table);
  }
  return config;
}
