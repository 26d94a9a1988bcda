import { httpFiltersOf as filterNamesOf } from "../../envoy/references.js";
import { askForFilter, type Remark } from "../../findings/fact.js";
import { equal, listAt, numberAt, objectAt, objectsAt, valueAt } from "../../lib/json.js";
import type { JsonList, JsonObject } from "../../lib/json.js";
import { eachFreshItem } from "../../lib/lists.js";
import { memoised, PairMemo } from "../../lib/memo.js";
import type { Applied } from "../../patch/operation.js";
import { matchesDiffer, shadowsIn } from "../../traffic/shadowing.js";
import { bodyOf, familyOf } from "../../traffic/table/filters.js";
import { eachChangedRoute, elementsAt, hostPath, hostsOf, httpFiltersOf, managersOf } from "../../traffic/walk.js";
import { routeTableName, type Manager } from "../../traffic/walk.js";
import { addressOf, resolve, type Address } from "../../xds/address.js";
import { payloadType } from "../../xds/payload.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { hasKnownRoutes, runsOnSomeRoute } from "./uses.js";
import { whyLimitIsDead, whyScriptIsDead } from "./values.js";
import { codes, type View, type Write } from "./write.js";

const type = "RouteConfiguration";
const perFilter = "typed_per_filter_config";

const managersByTable = memoised((config: Snapshot) => {
  const byTable = new Map<string | undefined, Manager[]>();
  for (const manager of config.all("Listener").flatMap(managersOf))
    byTable.set(routeTableName(manager), [...(byTable.get(routeTableName(manager)) ?? []), manager]);
  return byTable;
});

/** The table, the virtual hosts and the routes that an operation may have changed. */
function changedHolders({ before, after, touches }: Applied): Address[] {
  if (touches.every(({ address }) => elementsAt(address).route))
    return touches.flatMap(({ effect, address }) => (effect === "read" ? [] : [address.slice(0, 4)]));
  const holders: Address[] = [[]];
  eachFreshItem(hostsOf(after), hostsOf(before), (_host, index) => holders.push(addressOf(after, hostPath(index))));
  eachChangedRoute(after, before, ({ path }) => holders.push(addressOf(after, path)));
  return holders;
}

const textOf = memoised((node: JsonObject) => JSON.stringify(node));

/** A name that the listener lacks altogether has a finding of its own. A filter can also be nested in another. */
function whyUnread(filter: string, table: string, { config, schema }: View): Remark | undefined {
  const managers = managersByTable(config).get(table) ?? [];
  const isElsewhere = managers.some(({ listener }) => filterNamesOf(listener, schema).has(filter));
  if (!isElsewhere || managers.some(({ node }) => textOf(node).includes(JSON.stringify(filter)))) return undefined;
  return {
    code: codes.PW312,
    cause: "only other filter chains of the listener have this filter, so the per-route config is never read",
    fix: "add the filter to the chain that serves this route table",
    tenantFix: askForFilter,
  };
}

/** These read only the most specific config. Others, such as ext auth, merge a route's with its host's. */
const takesMostSpecific = ["lua", "local_ratelimit", "rbac", "jwt_authn"];

/** For the config `any` of a route table or a virtual host, which is at `holder`. */
function whyReplaced(filter: string, any: JsonObject, name: string, holder: Address, view: View): Remark | undefined {
  const table = view.config.get(type, name);
  const scope = holder.length === 0 ? table : { ...table, virtual_hosts: [resolve(table, holder) ?? {}] };
  if (!hasKnownRoutes(scope) || runsOnSomeRoute({ name: filter }, scope, view, ({ override }) => override === any))
    return undefined;
  return {
    code: codes.PW312,
    cause: "every route below has config of its own for this filter, which takes the place of this",
    fix: "make the setting in the routes' typed_per_filter_config",
  };
}

function perFilterWrite(
  name: string,
  address: Address,
  filter: string,
  old: JsonObject | undefined,
  schema: Schema,
): Write {
  const configIn = (entry: JsonObject | undefined): JsonObject | undefined =>
    payloadType(entry).endsWith(".FilterConfig") ? objectAt(entry, "config") : entry;
  const holder = address.slice(0, -2);
  return {
    spot: { type, name, address },
    key: `config for ${filter} at depth ${holder.length}`,
    reads: "filters",
    whyDead(view) {
      const entry = objectAt(resolve(view.config.get(type, name), address));
      if (!entry) return undefined;
      const any = configIn(entry);
      const family = familyOf({ name: "", type: payloadType(any) });
      const [body, previous] = [bodyOf(any, schema), bodyOf(configIn(old), schema)];
      const writes = (field: string): boolean => !equal(body[field], previous[field]);
      const isScript = family === "lua" && writes("source_code");
      const isLimit = family === "local_ratelimit" && (writes("token_bucket") || writes("descriptors"));
      const isInherited = holder.length < 4 && takesMostSpecific.includes(family) && !body.disabled && !entry.disabled;
      return (
        (isScript ? whyScriptIsDead(body.source_code, view) : undefined) ??
        (isLimit ? whyLimitIsDead(body, view) : undefined) ??
        (isInherited && any ? whyReplaced(filter, any, name, holder, view) : undefined) ??
        whyUnread(filter, name, view)
      );
    },
  };
}

const stageOf = (node: JsonObject): number => numberAt(node, "stage") ?? 0;

/** A filter whose config is discovered, or wrapped in a matcher, may be any. A local limit's stage can be a route's own. */
function readsStage(manager: Manager, stage: number, schema: Schema): boolean {
  return httpFiltersOf(manager).some(({ node: { typed_config: any } }) => {
    const family = familyOf({ name: "", type: payloadType(any) });
    return family === "ratelimit"
      ? stageOf(bodyOf(any, schema)) === stage
      : ["", "local_ratelimit", "composite"].includes(family);
  });
}

const descriptorsWrite = (name: string, address: Address, stage: number): Write => ({
  spot: { type, name, address },
  key: `descriptors ${stage}`,
  reads: "filters",
  whyDead({ config, schema }) {
    const managers = managersByTable(config).get(name) ?? [];
    if (managers.length === 0 || managers.some((manager) => readsStage(manager, stage, schema))) return undefined;
    if (!objectsAt(resolve(config.get(type, name), address)).some((limit) => stageOf(limit) === stage))
      return undefined;
    return {
      code: codes.PW311,
      cause: `the listener has no rate limit filter of stage ${stage} to read these rate_limits, so nothing is limited`,
      fix: "add that filter to the listener",
      tenantFix: askForFilter,
    };
  },
});

const hiddenIn = memoised((routes: JsonList) => new Set(shadowsIn(routes).map(({ later }) => later)));

const alike = new PairMemo<JsonList, JsonList, JsonList>();

/** Most changes leave every match as it was, and then the answer for the similar list holds. */
function hiddenRoutes(routes: JsonList, similar: JsonList): ReadonlySet<number> {
  const list =
    alike.get(routes, similar) ?? alike.set(routes, similar, matchesDiffer(routes, similar) ? routes : similar);
  return hiddenIn(list);
}

const routeWrite = (name: string, address: Address): Write => ({
  spot: { type, name, address },
  key: "routes",
  reads: "matches",
  whyDead({ config, similar }) {
    const routesIn = (snapshot: Snapshot): JsonList => listAt(resolve(snapshot.get(type, name), address.slice(0, 3)));
    const routes = routesIn(config);
    const hidden = hiddenRoutes(routes, routesIn(similar));
    if (hidden.size === 0 || !hidden.has(routes.indexOf(resolve(routes, address.slice(3)) ?? null))) return undefined;
    return {
      code: codes.PW310,
      cause: "an earlier route takes every request for this one",
      fix: "patch the route that serves those requests, which `patchwarden trace` shows",
    };
  },
});

/** What an operation on a route table writes for filters, and the routes that it edits. */
export function routeWrites(applied: Applied, schema: Schema): Write[] {
  const { name, before, after } = applied;
  const writes: Write[] = [];
  for (const address of changedHolders(applied)) {
    const [node, old] = [objectAt(resolve(after, address)), objectAt(resolve(before, address))];
    if (!node || node === old) continue;
    const isRoute = address.length === 4;
    // A new match that can never be met has a finding of its own.
    if (isRoute && old && node.match === old.match) writes.push(routeWrite(name, address));
    for (const [filter, entry] of Object.entries(objectAt(node, perFilter) ?? {})) {
      const was = objectAt(old, perFilter, filter);
      if (!equal(entry, was)) writes.push(perFilterWrite(name, [...address, perFilter, filter], filter, was, schema));
    }
    const limits = isRoute ? ["route", "rate_limits"] : ["rate_limits"];
    if (equal(valueAt(node, ...limits), valueAt(old, ...limits))) continue;
    const fresh = objectsAt(node, ...limits).filter((limit) => !listAt(old, ...limits).includes(limit));
    for (const stage of new Set(fresh.map(stageOf)))
      writes.push(descriptorsWrite(name, [...address, ...limits], stage));
  }
  return writes;
}
