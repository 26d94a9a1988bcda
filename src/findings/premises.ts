import type { Path } from "../lib/json.js";
import type { ResourceType } from "../xds/resource.js";

/** A part of the cluster's state that a fact can rest on, and that a doubt can call into question. */
export type Premise =
  /** Which listeners there are, and their settings apart from the next two. */
  | "listeners"
  | "filter-chains"
  | "http-filters"
  | "routes"
  /** Clusters and their endpoints. */
  | "clusters"
  /** Which gateways the controller serves, and under which names. */
  | "targets"
  /** What the running proxies say of themselves. */
  | "proxies"
  /** Guardrails and templates. */
  | "rules";

type Premises = readonly Premise[];

/** What shows in the object's own text holds on every config. */
export const objectAlone: Premises = [];

const wholeListener: Premises = ["listeners", "filter-chains", "http-filters"];

export const wholeConfig: Premises = [...wholeListener, "routes", "clusters"];

export const overlap = (a: Premises, b: Premises): boolean => a.some((premise) => b.includes(premise));

/** What a place in a resource belongs to. Without `path`, it may be anywhere in the resource. */
export function premisesAt(type: ResourceType, path?: Path): Premises {
  if (type === "RouteConfiguration") return ["routes"];
  if (type === "Secret") return wholeConfig;
  if (type !== "Listener") return ["clusters"];
  if (!path) return wholeListener;
  return [
    "listeners",
    ...(path.includes("filter_chains") ? (["filter-chains"] as const) : []),
    ...(path.includes("http_filters") ? (["http-filters"] as const) : []),
  ];
}
