import { equal, without, type Json, type JsonObject } from "../../lib/json.js";
import type { Applied } from "../../patch/operation.js";
import { isApplied, stepsOf, type Replay, type Step } from "../../patch/replay.js";
import type { Passage } from "../../traffic/request/follow.js";
import { chainsOf, hostsOf, httpFiltersOf, managersOf, routesOf, routeTableName } from "../../traffic/walk.js";
import type { Owner } from "../../xds/resource.js";

const named = <T extends { readonly name?: Json }>(items: readonly T[], name: Json | undefined): T | undefined =>
  items.find((item) => item.name === name);

const managerIn = (listener: JsonObject | undefined, { entry }: Passage) =>
  managersOf(listener ?? {}).find(({ chain }) => chain.node.name === entry?.chain?.node.name);

function filtersIn(listener: JsonObject | undefined, passage: Passage): JsonObject[] {
  const manager = managerIn(listener, passage);
  return manager ? httpFiltersOf(manager).map(({ node }) => node) : [];
}

function routeIn(table: JsonObject | undefined, { scope, route }: Passage): JsonObject | undefined {
  const routes = routesOf(named(hostsOf(table), scope?.host.name));
  return route && routes.find((each) => each.name === route.name && (each.name ?? equal(each.match, route.match)));
}

/** The parts of a listener that the request meets, or would have met but for a patch. */
function listenerPart(listener: JsonObject | undefined, passage: Passage): Json {
  const chain = chainsOf(listener).find(({ node }) => node.name === passage.entry?.chain?.node.name)?.node ?? {};
  const manager = managerIn(listener, passage);
  const overridden = { ...passage.route?.node.typed_per_filter_config };
  const matters = ({ name, disabled }: JsonObject): boolean =>
    !disabled || named(passage.filters, name) !== undefined || Object.hasOwn(overridden, name as string);
  return [
    without(listener ?? {}, "filter_chains", "default_filter_chain"),
    manager
      ? [without(chain, "filters"), (chain.filters as Json[]).slice(0, -1), without(manager.node, "http_filters")]
      : chain,
    // A request that is answered before routing meets no filter.
    passage.path === undefined ? [] : filtersIn(listener, passage).filter(matters),
  ];
}

function touches({ type, name, before, after }: Applied, passage: Passage): boolean {
  const { listener, entry, scope, outcome, path } = passage;
  const differs = (part: (resource: JsonObject | undefined) => Json): boolean => !equal(part(before), part(after));
  if (type === "Listener") return name === listener && differs((each) => listenerPart(each, passage));
  if (type !== "RouteConfiguration")
    return (
      outcome.kind === "forward" && outcome.targets.some(({ cluster }) => cluster === name) && !equal(before, after)
    );
  if (path === undefined || !entry?.manager || name !== routeTableName(entry.manager)) return false;
  return differs((table) => [
    without(table ?? {}, "virtual_hosts"),
    without((scope && named(hostsOf(table), scope.host.name)) ?? {}, "routes"),
    routeIn(table, passage) ?? null,
  ]);
}

/** The operations that changed something on a request's way. */
export const patchesOn = (passage: Passage, replay: Replay): Step<Applied>[] =>
  stepsOf(replay)
    .filter(isApplied)
    .filter(({ outcome }) => touches(outcome, passage));

function creator(steps: readonly Step<Applied>[], has: (resource?: JsonObject) => unknown): Owner | undefined {
  const { object } = steps.findLast(({ outcome }) => !has(outcome.before) && has(outcome.after))?.policy ?? {};
  return object && { kind: object.kind, namespace: object.metadata.namespace ?? "", name: object.metadata.name };
}

export const patchBehindRoute = (steps: readonly Step<Applied>[], passage: Passage): Owner | undefined =>
  creator(steps, (table) => routeIn(table, passage));

export const patchBehindFilter = (steps: readonly Step<Applied>[], passage: Passage, name: string): Owner | undefined =>
  creator(steps, (listener) => named(filtersIn(listener, passage), name));
