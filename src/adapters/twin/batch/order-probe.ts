import { gatewayId, mergedClassId } from "../../../kube/gateway-id.js";
import { groupOf } from "../../../kube/kinds.js";
import { type KubeObject } from "../../../kube/object.js";
import { objectAt, objectsAt, stringAt, type JsonObject } from "../../../lib/json.js";
import { hostsOf, routesOf } from "../../../traffic/walk.js";
import { parseRouteName, routeName } from "../../../xds/names.js";
import type { Snapshot } from "../../../xds/snapshot.js";
import { byKey, madeUp } from "../kinds.js";
import type { View } from "../view/view.js";

/*
 * Patches address routes and virtual hosts by position, and a config shows the order only within one host. So the twin
 * is also given a private Gateway where every route, stored or proposed, has the same host and nothing but its matches.
 * That yields Envoy Gateway's own order of them all.
 */

export type Version = "stored" | "proposed";

/** Where an Envoy route sorts among all others, by its name. */
export type RankOf = (routeName: string, version: Version) => number | undefined;

export const isRoute = ({ kind }: KubeObject): boolean => kind === "HTTPRoute" || kind === "GRPCRoute";

/** No stored object has a space in its name, and a space sorts first, so a copy keeps its place in a tie. */
const probeName = "order probe";

/** An HTTPRouteFilter can add matches. */
const matchingPart = (rule: JsonObject): JsonObject => ({
  matches: objectsAt(rule, "matches"),
  filters: objectsAt(rule, "filters").filter(
    (filter) => stringAt(filter, "extensionRef", "kind") === "HTTPRouteFilter",
  ),
});

function copyOf(route: KubeObject, version: Version, parent: JsonObject): KubeObject {
  const { namespace = "", name, creationTimestamp = "" } = route.metadata;
  const spec = { parentRefs: [parent], rules: objectsAt(route, "spec", "rules").map(matchingPart) };
  return madeUp(route.kind, { namespace, name: `${name} ${version}`, creationTimestamp }, { spec });
}

const supportingKinds = new Set(["Namespace", "EnvoyProxy", "HTTPRouteFilter", "ConfigMap"]);

/** `united` is `stored` with all of the `proposed` routes. */
export function orderProbe(stored: View, united: View, proposed: readonly KubeObject[]): View {
  const objects = [...stored.objects.values()];
  const spec = (kind: string): JsonObject | undefined =>
    objectAt(
      objects.find((one) => one.kind === kind),
      "spec",
    );
  // The real Gateway's EnvoyProxy can turn sorting off, and has to be in the same namespace.
  const namespace = objects.find(({ kind }) => kind === "Gateway")?.metadata.namespace ?? "";
  const listener = { name: "all", protocol: "HTTP", port: 80, allowedRoutes: { namespaces: { from: "All" } } };
  const gateway = madeUp(
    "Gateway",
    { namespace, name: probeName },
    {
      spec: {
        gatewayClassName: probeName,
        infrastructure: objectAt(spec("Gateway"), "infrastructure") ?? {},
        listeners: [listener],
      },
    },
  );
  const parent = { group: groupOf(gateway.apiVersion), kind: "Gateway", namespace, name: probeName };
  return {
    gateway: stored.merged ? mergedClassId(probeName) : gatewayId(gateway.metadata.namespace, gateway.metadata.name),
    className: probeName,
    merged: stored.merged,
    objects: byKey([
      madeUp("GatewayClass", { name: probeName }, { spec: spec("GatewayClass") ?? {} }),
      gateway,
      ...[...objects, ...united.objects.values()].filter(({ kind }) => supportingKinds.has(kind)),
      ...objects.filter(isRoute).map((route) => copyOf(route, "stored", parent)),
      ...proposed.map((route) => copyOf(route, "proposed", parent)),
    ]),
    withheld: [],
    crds: stored.crds,
    selectedLabels: new Set(),
    consulted: new Set(),
  };
}

export function ranksIn(probe: Snapshot): RankOf {
  const routes = routesOf(hostsOf(probe.all("RouteConfiguration")[0])[0]);
  const ranks = new Map(routes.map((route, rank) => [route.name, rank]));
  return (name, version) => {
    const route = parseRouteName(name);
    return route && ranks.get(routeName({ ...route, name: `${route.name} ${version}`, host: "*" }));
  };
}
