import type { Remark } from "../../findings/fact.js";
import { equal, objectAt, valueAt, type JsonObject } from "../../lib/json.js";
import type { Applied } from "../../patch/operation.js";
import { bodyOf, familyOf, filterOn } from "../../traffic/table/filters.js";
import { protectionBy } from "../../traffic/table/protections.js";
import { hostsOf, httpFiltersOf, managersOf, routesOf, routeTableOf } from "../../traffic/walk.js";
import type { Filter, Located, Manager } from "../../traffic/walk.js";
import { addressOf, resolve } from "../../xds/address.js";
import { payloadType } from "../../xds/payload.js";
import type { Schema } from "../../xds/schema.js";
import { ownConfigOf, writtenParts, type Placed } from "./filter-parts.js";
import { hasKnownRoutes, runsOnSomeRoute } from "./uses.js";
import { codes, type View, type Write } from "./write.js";

interface Found extends Placed {
  readonly node: Filter;
  /** Absent where its routes are not known. */
  readonly table?: JsonObject;
}

const familyOfNode = ({ name = "", typed_config: any }: Filter): string => familyOf({ name, type: payloadType(any) });

/** Whether a filter for a rate limit service has a descriptor to ask about on some route. */
function hasDescriptors(node: Filter, table: JsonObject, { schema, budget }: View): boolean {
  return hostsOf(table).some((host) =>
    routesOf(host).some((route) => {
      budget.spend(4);
      const filter = filterOn(node, [route, host, table], schema);
      // A weighted cluster can have config of its own.
      return !!route.route?.weighted_clusters || (!!filter && !!protectionBy(filter, route, host));
    }),
  );
}

/** `isAdded` is false for an edit, which may well be what turns a limit off. */
function whyFilterIsDead({ node, table, isUsed, view }: Found, isAdded: boolean): Remark | undefined {
  if (!isUsed(() => true))
    return {
      code: codes.PW312,
      cause: "the filter is disabled on every route",
      fix: "enable it in a route's typed_per_filter_config, or remove disabled",
    };
  const family = isAdded ? familyOfNode(node) : undefined;
  if (family === "local_ratelimit" && !isUsed((_own, { config }) => !!(config.token_bucket ?? config.descriptors)))
    return {
      code: codes.PW311,
      cause: "neither the rate limit filter nor any route has a token_bucket, so nothing is limited",
      fix: "set token_bucket, filter_enabled and filter_enforced here or on a route",
    };
  if (family === "ratelimit" && table && !hasDescriptors(node, table, view))
    return {
      code: codes.PW311,
      cause:
        "the filter is not enforced, or no route or virtual host has rate_limits of its stage, so nothing is limited",
      fix: "add rate_limits with the filter's stage to a route or a virtual host",
    };
  return undefined;
}

function writesOf(
  { name, before, after }: Applied,
  manager: Manager,
  filter: Located<Filter>,
  schema: Schema,
): Write[] {
  const address = addressOf(after, filter.path);
  const old: Filter | undefined = objectAt(resolve(before, address));
  if (old && equal(old.typed_config, filter.node.typed_config)) return [];
  const managerAddress = addressOf(after, manager.path);
  const judge =
    (whyDead: (found: Found) => Remark | undefined) =>
    (view: View): Remark | undefined => {
      const listener = view.config.get("Listener", name);
      const [node, holder] = [objectAt(resolve(listener, address)), objectAt(resolve(listener, managerAddress))];
      if (!node || !holder) return undefined;
      const routes = routeTableOf({ ...manager, node: holder }, view.config);
      const table = hasKnownRoutes(routes) ? routes : undefined;
      const isUsed: Placed["isUsed"] = (test) =>
        !table || runsOnSomeRoute(node, table, view, (running) => test(ownConfigOf(running, view), running));
      return whyDead({ node, table, isUsed, view, config: bodyOf(objectAt(node, "typed_config"), schema) });
    };
  const [config, previous] = [bodyOf(filter.node.typed_config, schema), bodyOf(old?.typed_config, schema)];
  const key = `filter ${filter.node.name}`;
  return [
    {
      spot: { type: "Listener", name, address },
      key,
      reads: "filters",
      whyDead: judge((found) => whyFilterIsDead(found, !old)),
    },
    ...writtenParts(familyOfNode(filter.node), config, previous).map(({ path, whyDead }): Write => ({
      spot: { type: "Listener", name, address: [...address, "typed_config", ...path] },
      key: `${key} ${path.join(" ")}`,
      reads: "filters",
      whyDead: judge((found) => (valueAt(found.config, ...path) === undefined ? undefined : whyDead(found))),
    })),
  ];
}

/** The HTTP filters that an operation on a listener adds or configures, and the parts of them that it writes. */
export const filterWrites = (applied: Applied, schema: Schema): Write[] =>
  managersOf(applied.after).flatMap((manager) =>
    valueAt(applied.before, ...manager.path) === manager.node
      ? []
      : httpFiltersOf(manager).flatMap((filter) => writesOf(applied, manager, filter, schema)),
  );
