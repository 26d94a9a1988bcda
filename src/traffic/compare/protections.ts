import { equal, objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { payloadType } from "../../xds/payload.js";
import { familyOf } from "../table/filters.js";
import { kindOfFilter } from "../table/protections.js";
import type { EffectiveRoute, Entry, Gap, Protection, ProtectionKind } from "../table/types.js";
import { httpFiltersOf, type Filter } from "../walk.js";
import type { Alike } from "./sites.js";

/** The HTTP filters that may protect a route. One of no known family may wrap such a filter. */
const guardsOf = memoised(({ manager }: Entry): readonly Filter[] =>
  (manager ? httpFiltersOf(manager) : []).flatMap(({ node }) => {
    const filter = { name: stringAt(node, "name") ?? "", type: payloadType(objectAt(node, "typed_config")) };
    return kindOfFilter(filter) !== undefined || familyOf(filter) === "" ? [node] : [];
  }),
);

export const mayProtect = (entry: Entry): boolean => entry.protections.length + guardsOf(entry).length > 0;

const inheritsAlike = (a: JsonObject | undefined, b: JsonObject | undefined): boolean =>
  equal(a?.typed_per_filter_config, b?.typed_per_filter_config) && equal(a?.rate_limits, b?.rate_limits);

/** Holds where a route that is itself unchanged cannot have lost a protection. */
export const keepsProtections: Alike = (before, after) => {
  const [old, now] = [before.entry, after.entry];
  if (!old || !now) return false;
  const keepsEntry =
    old === now ||
    (old.protections.every(({ kind }) => now.protections.some((other) => other.kind === kind)) &&
      guardsOf(old).every((guard) => guardsOf(now).some((other) => equal(guard, other))));
  return keepsEntry && inheritsAlike(before.table, after.table) && inheritsAlike(before.host, after.host);
};

/** The gaps that every protection of this kind on the route has. Undefined if it has none of the kind. */
export function gapsOf({ protections }: EffectiveRoute, wanted: ProtectionKind): readonly Gap[] | undefined {
  const all = protections.filter(({ kind }) => kind === wanted);
  return all[0]?.gaps.filter((gap) => all.every(({ gaps }) => gaps.includes(gap)));
}

/** One for each kind that `route` has and `other` lacks. */
export const protectionsBeyond = (route: EffectiveRoute, other: EffectiveRoute): Protection[] =>
  route.protections.filter(
    ({ kind }, index, all) => all.findIndex((each) => each.kind === kind) === index && !gapsOf(other, kind),
  );

/** Whether a filter answers 403 to all of the route's requests, as it lacks what the route asks of it. */
export const isRefused = ({ filters }: EffectiveRoute): boolean =>
  filters.some(({ config }) => config.missing_requirement === true);

/** Whether its requests can get to a backend. */
export const passesOn = (route: EffectiveRoute): boolean =>
  (route.action.kind === "forward" || route.action.kind === "unknown") && !isRefused(route);
