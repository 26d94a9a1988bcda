import { equal } from "../../lib/json.js";
import { endpointsOf } from "../../traffic/table/backends.js";
import { gapNames, protectionNames } from "../../traffic/table/protections.js";
import type { EffectiveRoute, Protection, RunningFilter } from "../../traffic/table/types.js";
import type { Configs } from "./comparison.js";
import { keepsSettings, type Compared } from "./guard-settings.js";
import { guardsOn, nameOfGuard, textsIn, type Posted } from "./guards.js";
import { isToldOtherwise, misleader } from "./misleading.js";

/* Whether a guard still does as much on a route, and if not, why. */

/** A service that cannot be reached lets every request past a guard that fails open. */
export const keepsServices = ({ config }: RunningFilter, { before, after }: Configs): boolean =>
  textsIn(config, (member) => member === "cluster" || member === "cluster_name").every(
    (name) =>
      equal(before.get("Cluster", name), after.get("Cluster", name)) &&
      equal(endpointsOf(name, before), endpointsOf(name, after)),
  );

const protectionOf = ({ filter, route }: Posted): Protection | undefined =>
  route.protections.find((protection) => protection.filter === filter);

/** Completes "requests …" where the protection has a gap that it had not. */
export function newGap(old: Protection | undefined, now: Protection | undefined): string | undefined {
  const gap = now?.gaps.find((each) => !old?.gaps.includes(each));
  return gap && now && `meet ${protectionNames[now.kind]} that now ${gapNames[gap]}`.replace("now is", "is now");
}

function weakeningOf(old: Posted, now: Posted, configs: Compared | undefined): string | undefined {
  const what = nameOfGuard(old.filter);
  const gap = newGap(protectionOf(old), protectionOf(now));
  if (gap ?? !configs) return gap;
  if (!keepsSettings(old, now, configs)) return `meet ${what} with other settings`;
  if (!keepsServices(now.filter, configs)) return `meet ${what} with other settings for its service`;
  if (isToldOtherwise(old, now)) return `can be rewritten by the listener before they meet ${what}`;
  const earlier = misleader(old, now, configs.objects);
  return earlier && `can be rewritten by ${nameOfGuard(earlier)} before they meet ${what}`;
}

/**
 * Completes "requests …" if a guard does less on `route`. Without `configs` its settings are not compared, as Envoy
 * Gateway puts the names of routes in them.
 */
export function lossOf(old: Posted, route: EffectiveRoute, configs?: Compared): string | undefined {
  const losses = guardsOn(route)
    .filter(({ name, type }) => type === old.filter.type && old.filter.name === name)
    .map((filter) => weakeningOf(old, { filter, route }, configs));
  if (losses.length === 0) return `no longer meet ${nameOfGuard(old.filter)}`;
  return losses.includes(undefined) ? undefined : losses[0];
}
