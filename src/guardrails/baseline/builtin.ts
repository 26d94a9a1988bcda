import { staticNames } from "../../xds/bootstrap.js";
import { ownerOf, type ResourceType } from "../../xds/resource.js";
import { askOperator, breachesAmong, type Breach, type Edit, type Objection, type Scene } from "../breach.js";
import type { Difference } from "../difference.js";

const ownNames =
  /^(envoy-gateway-proxy-|(xds_cluster|prometheus_stats|ratelimit_cluster|wasm_cluster|EmptyCluster)$|otel_metric_sink_)/;

export type Site = Pick<Scene, "gateway" | "bootstrap">;

/** The cluster that bears the gateway's name holds the proxies themselves, for zone-aware routing. */
export function isBuiltIn(type: ResourceType, name: string, { bootstrap, gateway }: Site): boolean {
  const family = type === "ClusterLoadAssignment" ? "Cluster" : type;
  return (
    ownNames.test(name) || (family === "Cluster" && name === gateway) || staticNames(bootstrap, family).includes(name)
  );
}

const objection = (cause: string): Objection => ({ rule: "builtin", cause, fix: askOperator });

/** Ownership is read from this metadata, by patchwarden from dumps and by others from logs. */
function metadataObjection({ address, trail, holders, after }: Difference, namespace: string): Objection | undefined {
  const depth = trail.findIndex(({ name }) => name === "filter_metadata" || name === "typed_filter_metadata");
  if (depth < 1 || address[address.indexOf(trail[depth]?.name ?? "") + 1] !== "envoy-gateway") return undefined;
  const element = holders[depth - 1];
  const goesWithElement = after === undefined && (!element?.after || element.message.name === "LocalityLbEndpoints");
  const marksAsOwn = !element?.before && ownerOf(element?.after)?.namespace === namespace;
  return goesWithElement || marksAsOwn ? undefined : objection("it changes the envoy-gateway metadata");
}

export function builtInBreaches({ step: { patch, outcome, input }, differences }: Edit, scene: Scene): Breach[] {
  const { type, name, before } = outcome;
  const whole = (cause: string): Breach[] => [{ ...objection(cause), after: patch.value }];
  if (isBuiltIn(type, name, scene) || (before && isBuiltIn(type, patch.name, scene)))
    return whole(`it edits or replaces a ${type} that Envoy Gateway keeps for itself`);
  const arrives = !before || name !== patch.name;
  if (arrives && input.get(type, name)) return whole(`it takes the name of an existing ${type}, and so its place`);
  if (before && arrives && scene.replay.base.get(type, patch.name))
    return whole(`it renames a ${type} that Envoy Gateway made`);
  return breachesAmong(differences, (difference) => metadataObjection(difference, scene.run.policy.namespace));
}
