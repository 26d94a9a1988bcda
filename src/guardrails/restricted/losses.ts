import type { ObjectStore } from "../../kube/store.js";
import { canonicalText, listAt, stringAt, valueAt } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { passesOn } from "../../traffic/compare/protections.js";
import type { Shift } from "../../traffic/compare/shifts.js";
import { kindOfFilter, protectionNames } from "../../traffic/table/protections.js";
import { effectiveRoutes } from "../../traffic/table/routes.js";
import type { EffectiveRoute, RunningFilter } from "../../traffic/table/types.js";
import { clustersOf, type Route } from "../../traffic/walk.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { goesToTenant, keyOfShift, shiftsOf, type Configs, type IsTenant } from "./comparison.js";
import { guardsOn } from "./guards.js";
import { isOwnFilter, isOwnPolicy, policiesOn, unpatchedRows } from "./policies.js";
import { lossOf, newGap } from "./weakening.js";

/** Requests to a tenant's route that get past something that somebody else put in their way. */
export interface Loss {
  readonly shift: Shift;
  /** Completes "requests …". */
  readonly text: string;
  /** The filter concerned. */
  readonly guard?: RunningFilter;
  /** The same for the same loss in two comparisons. */
  readonly key: string;
}

type Lost = Pick<Loss, "text" | "guard">;

export interface LossSearch extends Configs {
  /** The unpatched config of `before`. */
  readonly base: Snapshot;
  readonly objects: ObjectStore;
  readonly isTenant: IsTenant;
  /**
   * What the tenants' part in `after` is. Only `patches` can add a route behind Envoy Gateway's back, `policies` leaves
   * nothing of their own in `before`, and `routes` renames what is in the settings of filters.
   */
  readonly by: "patches" | "policies" | "routes";
}

export const redirectsToHttps = (route: Route): boolean =>
  valueAt(route, "redirect", "https_redirect") === true || stringAt(route, "redirect", "scheme_redirect") === "https";

/** Whether the route stops requests because somebody else has made it. */
function isOthersRefusal(route: EffectiveRoute, { base, schema, objects, by }: LossSearch): boolean {
  const { action, node, owner } = route;
  if (action.kind === "redirect" ? !redirectsToHttps(node) : action.kind !== "respond" || action.status < 400)
    return false;
  if (!unpatchedRows(route, base, schema).some((row) => canonicalText(row.action) === canonicalText(action)))
    return true;
  // Envoy Gateway answers 500 in place of a route whose SecurityPolicy is invalid.
  const isGuarded = (): boolean =>
    policiesOn(route, "SecurityPolicy", objects).some((policy) => !isOwnPolicy(policy, owner?.namespace));
  return by !== "routes" && action.kind === "respond" && action.status === 500 && isGuarded();
}

function lossesOfConnection(old: EffectiveRoute, now: EffectiveRoute, search: LossSearch): string[] {
  const [was, is] = [old.scope, now.scope];
  const lost = was.entry.protections.flatMap((protection) => {
    // Whether a listener of its own Gateway has TLS is the tenant's choice.
    if (protection.kind === "tls" && search.by === "routes") return [];
    const kept = is.entry.protections.find(({ kind }) => kind === protection.kind);
    return kept ? (newGap(protection, kept) ?? []) : `no longer meet ${protectionNames[protection.kind]}`;
  });
  const stopsRequiringTls =
    was.host.require_tls !== undefined && ![was.host.require_tls, "ALL"].includes(is.host.require_tls ?? "");
  return [...lost, ...(stopsRequiringTls ? ["no longer need TLS"] : [])];
}

const headerLists = [
  "request_headers_to_add",
  "request_headers_to_remove",
  "response_headers_to_add",
  "response_headers_to_remove",
];

const headerRulesOf = ({ node, scope }: EffectiveRoute): string[] =>
  headerLists.flatMap((list) =>
    [node, scope.host].flatMap((holder) => listAt(holder, list)).map((rule) => canonicalText([list, rule])),
  );

/** Such as the removal of a header that a client could forge. Only a patch puts one there that Envoy Gateway did not. */
function losesHeaderRule(old: EffectiveRoute, now: EffectiveRoute, { base, schema, by }: LossSearch): boolean {
  const kept = new Set(headerRulesOf(now));
  const lost = by === "patches" && old.owner ? headerRulesOf(old).filter((rule) => !kept.has(rule)) : [];
  return lost.some((rule) => !unpatchedRows(old, base, schema).some((row) => headerRulesOf(row).includes(rule)));
}

/** The limits are not in Envoy's config, so rules of the same shape look alike. Only StrategicMerge keeps the wider policy's. */
function replacesGlobalLimit(filter: RunningFilter, route: EffectiveRoute, { by, objects }: LossSearch): boolean {
  if (by !== "policies" || kindOfFilter(filter) !== "global-rate-limit") return false;
  return policiesOn(route, "BackendTrafficPolicy", objects).some(
    (policy) =>
      isOwnPolicy(policy, route.owner?.namespace) &&
      valueAt(policy, "spec", "rateLimit", "global") !== undefined &&
      stringAt(policy, "spec", "mergeType") !== "StrategicMerge",
  );
}

function lossesOn(old: EffectiveRoute, now: EffectiveRoute, search: LossSearch): Lost[] {
  const { by, base } = search;
  const ofGuards = guardsOn(old).flatMap((filter) => {
    const loss =
      lossOf({ filter, route: old }, now, by === "routes" ? undefined : { ...search, renumbers: by === "policies" }) ??
      (replacesGlobalLimit(filter, now, search)
        ? "meet the namespace's global rate limit in place of the platform's"
        : undefined);
    return loss === undefined || (by !== "policies" && isOwnFilter(filter, old, base, search))
      ? []
      : { text: loss, guard: filter };
  });
  const refusal = !passesOn(old) && isOthersRefusal(old, search) ? ["reach a backend where they were turned away"] : [];
  const headers = losesHeaderRule(old, now, search) ? ["lose a header rule that another policy patches in"] : [];
  return [...ofGuards, ...[...refusal, ...headers, ...lossesOfConnection(old, now, search)].map((text) => ({ text }))];
}

const rowsByCluster = memoisedWith((config: Snapshot, schema: Schema) => {
  const rows = new Map<string, EffectiveRoute[]>();
  for (const row of effectiveRoutes(config, schema))
    for (const name of clustersOf(row.node)) if (!rows.get(name)?.push(row)) rows.set(name, [row]);
  return rows;
});

/** A new way to a backend needs the protections of one of the old ways to it, or failing those, of its host's routes. */
function lossesOnNewWays({ before: old, after: now }: Shift, search: LossSearch): Lost[] {
  if (!now || search.by !== "patches") return [];
  const known = old && passesOn(old) ? clustersOf(old.node) : [];
  return clustersOf(now.node)
    .filter((name) => !known.includes(name))
    .flatMap((name) => {
      const ways =
        rowsByCluster(search.before, search.schema).get(name) ??
        effectiveRoutes(search.before, search.schema).filter(({ scope }) => scope.host.name === now.scope.host.name);
      const losses = ways.map((way) => lossesOn(way, now, search));
      return losses.some((lost) => lost.length === 0) ? [] : (losses[0] ?? []);
    });
}

/** What the tenants' routes lose between two configs. Throws LimitExceeded. */
export function lossesBetween(search: LossSearch): Loss[] {
  const losses = new Map<string, Loss>();
  for (const shift of shiftsOf(search, search.isTenant)) {
    const { before: old, after: now } = shift;
    if (!now || !passesOn(now) || !goesToTenant(shift, search.isTenant)) continue;
    // Requests that were another namespace's are for the rule about neighbours.
    const isOwn = old && (!old.owner || search.isTenant(old.owner.namespace));
    for (const { text, guard } of [...(isOwn ? lossesOn(old, now, search) : []), ...lossesOnNewWays(shift, search)]) {
      const key = `${keyOfShift(shift)} ${text}`;
      losses.set(key, { shift, text, guard, key });
    }
  }
  return [...losses.values()];
}

/** Those of `found` that were not there before. `stored` is asked only if there are any. */
export function withoutStored<T extends { readonly key: string }>(found: T[], stored: () => readonly T[]): T[] {
  const keys = new Set(found.length > 0 ? stored().map(({ key }) => key) : []);
  return found.filter(({ key }) => !keys.has(key));
}
