import type { Touch } from "../../patch/draft.js";
import { createsResource } from "../../patch/policy.js";
import type { Step } from "../../patch/replay.js";
import type { Breach, Scene } from "../breach.js";
import { attemptedTouches } from "./attempts.js";
import { elementsAt, ownsCluster, ownsHost, ownsRoute, ownsRouteList } from "./estate.js";
import { servesOthers } from "./protections.js";

/** What a touch of a route table reaches, if that is not the namespace's. */
function trespass({ address, effect }: Touch, table: string, scene: Scene): string | undefined {
  const { host, route } = elementsAt(address);
  if (!host) return effect === "read" && address[0] === "name" ? undefined : "a route table as a whole";
  const moves = effect === "insert" || effect === "remove";
  if (route && !(moves && address.length === 4)) return ownsRoute(table, host, route, scene) ? undefined : "a route";
  if (!ownsHost(table, host, scene)) return "a virtual host";
  const reachesRoutes = effect !== "read" && (address.length === 2 || address[2] === "routes");
  return reachesRoutes && !ownsRouteList(table, host, scene) ? "a list of routes" : undefined;
}

/** By what the operation reached and not by what it changed: writing today's value over another's decides tomorrow's. */
export function ownershipBreaches(step: Step, scene: Scene): Breach[] {
  const { patch, outcome, input } = step;
  const { namespace } = scene.run.policy;
  const after = [patch.op, patch.jsonPath ?? null, patch.path ?? null, patch.from ?? null, patch.value ?? null];
  const breach = (cause: string, fix: string): Breach[] => [{ rule: "ownership", cause, fix, after }];
  if (!patch.type || patch.type === "Secret" || createsResource(patch)) return [];
  if (patch.type === "Listener")
    return breach(
      "listeners are shared, and not a tenant's to patch",
      "use a ClientTrafficPolicy, or patch your routes and clusters",
    );
  if (patch.type !== "RouteConfiguration") {
    const own = ownsCluster(patch.name, scene) && !servesOthers(patch.name, namespace, scene.replay.base);
    // A slip in one's own name is for the check of names to explain.
    if (own || (!input.first(patch.type, patch.name) && patch.name.split("/")[1] === namespace)) return [];
    return breach(
      `that ${patch.type} is not the namespace ${namespace}'s alone`,
      "patch one that your routes or policies made",
    );
  }
  const touches = outcome.kind === "applied" ? outcome.touches : attemptedTouches(step, scene.schema);
  return touches.flatMap((touch) => {
    const what = trespass(touch, patch.name, scene);
    if (!what) return [];
    const whose = elementsAt(touch.address).host ? ` that is not the namespace ${namespace}'s alone` : "";
    const cause = `it ${touch.effect === "read" ? "reads" : "changes"} ${what}${whose}`;
    const fix = `select your own routes, as in $.virtual_hosts[*].routes[?(@.name =~ '^httproute/${namespace}/')]`;
    return { rule: "ownership", cause, fix, address: touch.address, after };
  });
}
