import { isList, isObject, objectsAt, valueAt, type Json, type JsonObject } from "../../lib/json.js";
import { workingFilters } from "../../traffic/compare/settings.js";
import { familyOf } from "../../traffic/table/filters.js";
import { kindOfFilter, protectionNames } from "../../traffic/table/protections.js";
import type { EffectiveRoute, RunningFilter } from "../../traffic/table/types.js";

/* A guard is a filter that may stand between a request and its backend. */

/** They guard nothing, and leave alone what a later filter decides by. Any other filter may do both. */
const bystanders = new Set(
  "buffer compressor cors custom_response fault grpc_stats grpc_web router stateful_session".split(" "),
);

export const guardsOn = (route: EffectiveRoute): RunningFilter[] =>
  [...workingFilters(route).values()].filter((filter) => !bystanders.has(familyOf(filter)));

/** Safe to show, as a filter's own name may have another namespace in it. */
export function nameOfGuard(guard: Pick<RunningFilter, "type" | "name">): string {
  const kind = kindOfFilter(guard);
  return kind ? protectionNames[kind] : `the ${familyOf(guard) || "custom"} filter`;
}

/** The texts anywhere in a value, under the members that `isWanted`. */
export function textsIn(value: Json | undefined, isWanted: (member: string) => boolean, member = ""): string[] {
  if (typeof value === "string") return isWanted(member) ? [value] : [];
  if (isList(value)) return value.flatMap((item) => textsIn(item, isWanted, member));
  return isObject(value) ? Object.entries(value).flatMap(([key, inner]) => textsIn(inner, isWanted, key)) : [];
}

export const mutatedBy = (mutations: Json | undefined): string[] =>
  textsIn(mutations, (member) => member === "key" || member === "remove").map((name) => name.toLowerCase());

/** Whether some mutations may touch a header that `isUsed`. */
export const touches = (mutations: Json | undefined, isUsed: (header: string) => boolean): boolean =>
  JSON.stringify(mutations ?? null).includes('"remove_on_match"') || mutatedBy(mutations).some(isUsed);

/** Those of a rate limit filter that the route and its virtual host define. */
export const descriptorsOf = ({ node, scope }: EffectiveRoute): readonly JsonObject[] => {
  const own = objectsAt(node, "route", "rate_limits");
  const takesHosts = own.length === 0 || valueAt(node, "route", "include_vh_rate_limits") === true;
  return [...own, ...(takesHosts ? objectsAt(scope.host, "rate_limits") : [])];
};

/** A guard on one route. */
export interface Posted {
  readonly filter: RunningFilter;
  readonly route: EffectiveRoute;
}
