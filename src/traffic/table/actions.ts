import { numberAt, objectAt, objectsAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import type { Route } from "../walk.js";
import type { Action } from "./types.js";

const redirectStatuses: Readonly<Record<string, number>> = {
  FOUND: 302,
  SEE_OTHER: 303,
  TEMPORARY_REDIRECT: 307,
  PERMANENT_REDIRECT: 308,
};

const unknown = (reason: string): Action => ({ kind: "unknown", reason });

const only = (cluster: string): Action => ({ kind: "forward", targets: [{ cluster, share: 1 }] });

/** Those that can be drawn. */
export const weightedClustersOf = (action: Json | undefined): JsonObject[] =>
  objectsAt(action, "weighted_clusters", "clusters").filter((cluster) => numberAt(cluster, "weight"));

/** Of a route's action or a TCP proxy, which name their clusters alike. */
function forwardOf(action: JsonObject): Action {
  if (typeof action.cluster === "string") return only(action.cluster);
  const weighted = weightedClustersOf(action);
  if ([action, ...weighted].some((each) => each.cluster_header)) return unknown("a request header names the cluster");
  if (weighted.length === 0) return unknown("an extension chooses the cluster");
  const weightOf = (cluster: JsonObject): number => numberAt(cluster, "weight") ?? 0;
  const total = weighted.reduce((sum, cluster) => sum + weightOf(cluster), 0);
  const targets = weighted.map((each) => ({ cluster: stringAt(each, "name") ?? "", share: weightOf(each) / total }));
  return { kind: "forward", targets };
}

export function actionOf({ route, redirect, direct_response: response }: Route): Action {
  if (route) return forwardOf(route);
  if (redirect) return { kind: "redirect", status: redirectStatuses[stringAt(redirect, "response_code") ?? ""] ?? 301 };
  return response ? { kind: "respond", status: numberAt(response, "status") ?? 200 } : unknown("a filter must answer");
}

/** Of a TCP or UDP proxy. */
export function streamActionOf(proxy: JsonObject | undefined): Action {
  if (!proxy) return unknown("a network filter other than the TCP proxy handles the connection");
  const matcher = objectAt(proxy, "matcher");
  if (!matcher) return forwardOf(proxy);
  const cluster = stringAt(matcher, "on_no_match", "action", "typed_config", "cluster");
  const isPlain = cluster !== undefined && !matcher.matcher_list && !matcher.matcher_tree;
  return isPlain ? only(cluster) : unknown("a matcher chooses the cluster");
}
