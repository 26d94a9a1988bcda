import { quoted } from "../../lib/text.js";
import type { Patch } from "../../patch/policy.js";
import { hostsOf, managersOf, routeTableName } from "../../traffic/walk.js";
import type { Snapshot } from "../../xds/snapshot.js";

/** The route tables that the operation's target is made from, if it speaks of a part that routes bring. */
function tablesBehind({ type, name, path = "", jsonPath = "" }: Patch, config: Snapshot): string[] {
  if (type === "RouteConfiguration") return /virtual_hosts|routes/.test(jsonPath + path) ? [name] : [];
  const listener = type === "Listener" && /http_filters/.test(jsonPath + path) && config.first("Listener", name);
  return listener ? managersOf(listener).flatMap((manager) => routeTableName(manager) ?? []) : [];
}

/** Why a path is missing, if that is for want of routes. */
export function lackOfRoutes(patch: Patch, config: Snapshot): { cause: string; fix: string } | undefined {
  const tables = tablesBehind(patch, config);
  if (tables.length === 0 || tables.some((name) => hostsOf(config.first("RouteConfiguration", name) ?? {}).length > 0))
    return undefined;
  const parts =
    patch.type === "Listener" ? "adds a policy's filters only for routes that use them" : "makes no virtual host";
  return {
    cause: `the listener ${quoted(patch.name)} has no routes, and Envoy Gateway ${parts}`,
    fix: "attach a route to it, or give `check` the routes that live elsewhere with --resources",
  };
}
