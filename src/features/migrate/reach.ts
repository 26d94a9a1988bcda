import { unlimited } from "../../lib/budget.js";
import { equal, objectAt, stringAt, type JsonObject, type Path } from "../../lib/json.js";
import { applyPatch, type Applied } from "../../patch/operation.js";
import type { Step } from "../../patch/replay.js";
import { withValueAt } from "../../rewrite/entries.js";
import { hostsOf, routesOf } from "../../traffic/walk.js";
import { parseRouteName, routeName, ruleClusterName } from "../../xds/names.js";
import { ownerOf } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";

/** What an operation also selects of what is yet to come: other route objects, more rules of its own, or neither. */
export type Reach = "other-routes" | "more-rules" | "same";

/** What Envoy Gateway would make of a rule like this one that is added to the route object `name`. */
function laterRoute(route: JsonObject, name: string): JsonObject | undefined {
  const [made, owner] = [parseRouteName(stringAt(route, "name") ?? ""), ownerOf(route)];
  if (!made || !owner) return undefined;
  const rule = name === owner.name ? 9_999 : made.rule;
  const source = { ...made, name, rule };
  const resources = [{ kind: owner.kind, namespace: owner.namespace, name }];
  const action = objectAt(route, "route");
  return {
    ...route,
    name: routeName(source),
    match: { path_separated_prefix: "/yet-to-come" },
    metadata: { filter_metadata: { "envoy-gateway": { resources } } },
    ...(action?.cluster !== undefined && { route: { ...action, cluster: ruleClusterName(source, rule) } }),
  };
}

/** Tries the operation on its route table with one more route after the one at `path`, which it changes. */
export function reachOf({ patch, outcome }: Step<Applied>, path: Path, schema: Schema): Reach {
  const [, hostIndex, , index] = path;
  if (patch.jsonPath === undefined || typeof hostIndex !== "number" || typeof index !== "number") return "same";
  const routes = routesOf(hostsOf(outcome.before)[hostIndex]);
  const route = routes[index] ?? {};
  const selects = (name: string): boolean => {
    const later = laterRoute(route, name);
    if (!later) return false;
    const list = ["virtual_hosts", hostIndex, "routes"];
    const table = objectAt(withValueAt(outcome.before, list, [...routes, later]));
    const tried = applyPatch(patch, table, schema, unlimited());
    return tried.kind === "applied" && !equal(objectAt(tried.after, ...list, routes.length), later);
  };
  return selects("yet-to-come") ? "other-routes" : selects(ownerOf(route)?.name ?? "") ? "more-rules" : "same";
}
