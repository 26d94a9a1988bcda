import { isList, isObject, objectAt, stringAt, valueAt, type Json } from "../../../lib/json.js";
import { parseSource } from "../../../xds/names.js";
import type { Layout } from "./layout.js";

/**
 * What each route, by prefix, asks of the parts that routes have in common: filters on a listener, clusters, secrets,
 * a table's body limit. Those parts hold whatever any route needs, so they change only with the set of all needs.
 */
function needsOf({ tables, owned, commonNames }: Layout): Map<string, Set<string>> {
  const needs = new Map<string, Set<string>>();
  const common = new Set(commonNames);
  const note = (prefix: string, need: string): void =>
    void needs.set(prefix, (needs.get(prefix) ?? new Set()).add(need));
  const noteMentions = (prefix: string, value: Json): void => {
    if (typeof value === "string" && common.has(value)) note(prefix, value);
    if (isList(value) || isObject(value)) for (const inner of Object.values(value)) noteMentions(prefix, inner);
  };

  for (const [table, hosts] of tables) {
    for (const { section, entries } of hosts) {
      for (const { route, prefix } of entries) {
        const features = [
          parseSource(prefix)?.kind,
          objectAt(route, "typed_per_filter_config"),
          valueAt(route, "route", "rate_limits") !== undefined,
          valueAt(route, "direct_response", "body"),
        ];
        // Rate limits are keyed by the route's own name, which would make every route look unique.
        const need = JSON.stringify(features).replaceAll(stringAt(route, "name") ?? "", "");
        note(prefix, `${table} ${section} ${need}`);
        noteMentions(prefix, route);
      }
    }
  }
  for (const [prefix, resources] of owned) for (const { resource } of resources) noteMentions(prefix, resource);
  return needs;
}

export interface Reach {
  /** It needs something that no stored route does. */
  readonly adds: boolean;
  /** It stops needing something that no other stored route does. */
  readonly drops: boolean;
}

/** How far a change to one route may reach beyond that route's own parts. */
export function reachOf(base: Layout, united: Layout): (prefix: string) => Reach {
  const [before, after] = [needsOf(base), needsOf(united)];
  const counts = new Map<string, number>();
  for (const needs of before.values()) for (const need of needs) counts.set(need, (counts.get(need) ?? 0) + 1);
  return (prefix) => ({
    adds: [...(after.get(prefix) ?? [])].some((need) => !counts.has(need)),
    drops: [...(before.get(prefix) ?? [])].some((need) => counts.get(need) === 1 && !after.get(prefix)?.has(need)),
  });
}
