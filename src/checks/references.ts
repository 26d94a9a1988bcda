import { askForFilter } from "../findings/fact.js";
import { freshReferences, httpFiltersOf, lostHttpFilters, referencesOf, type Reference } from "../envoy/references.js";
import { blame, lastToChange, locationOf } from "../findings/blame.js";
import { insteadOf, namesText, nearName } from "../findings/not-found.js";
import { wholeConfig } from "../findings/premises.js";
import { Redactor } from "../findings/redactor.js";
import { defineCodes } from "../lib/code.js";
import { child } from "../lib/json.js";
import { quoted } from "../lib/text.js";
import { stepsOf } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import { addressOf, resolve } from "../xds/address.js";
import { staticNames } from "../xds/bootstrap.js";
import { resourceTypes, type ResourceType } from "../xds/resource.js";
import type { Schema } from "../xds/schema.js";
import type { Snapshot } from "../xds/snapshot.js";
import type { Check, Report } from "./check.js";
import type { Simulated } from "./impact.js";

const codes = defineCodes({
  PW301: {
    severity: "warning",
    category: "reference",
    title: "name refers to nothing",
    detail:
      "A cluster, endpoint set, route table or secret is missing. Envoy loads the config, and requests that need it fail.",
  },
  PW302: {
    severity: "error",
    category: "reference",
    title: "resource would warm for ever",
    detail:
      "A listener or cluster waits with no timeout for a route table, secret or endpoint set that does not exist. After a restart it never serves.",
  },
  PW303: {
    severity: "warning",
    category: "reference",
    title: "per-route config names no filter",
    detail: "The key of a typed_per_filter_config must be the name of an HTTP filter on the listener.",
  },
});

/** A reference, with the resource that makes it. */
interface Use extends Reference {
  readonly type: ResourceType;
  readonly from: string;
}

const refersTo = (
  type: ResourceType,
  from: string,
  { to, name }: Pick<Reference, "to" | "name">,
  config: Snapshot,
  schema: Schema,
): boolean => {
  const resource = config.get(type, from);
  return (
    resource !== undefined &&
    referencesOf(type, resource, schema).some((reference) => reference.to === to && reference.name === name)
  );
};

/** Envoy takes all listeners and clusters, but asks for the other types by name, and never sees the rest. */
export function isRequested(to: ResourceType, name: string, config: Snapshot, schema: Schema): boolean {
  if (to === "Listener" || to === "Cluster") return true;
  const askers: ResourceType[] =
    to === "RouteConfiguration"
      ? ["Listener"]
      : to === "Secret"
        ? ["Listener", "Cluster", "RouteConfiguration"]
        : ["Cluster"];
  return askers.some((type) => config.names(type).some((from) => refersTo(type, from, { to, name }, config, schema)));
}

/** The HTTP filters that read the routes in a resource. */
function filtersFor({ type, from }: Use, config: Snapshot, schema: Schema): string[] {
  const users = config
    .names("Listener")
    .filter((name) =>
      type === "Listener"
        ? name === from
        : refersTo("Listener", name, { to: "RouteConfiguration", name: from }, config, schema),
    );
  return users.flatMap((name) => [...httpFiltersOf(config.get("Listener", name), schema)]);
}

function resolves(use: Use, config: Snapshot, { schema, bootstrap, unlisted }: Simulation): boolean {
  if (use.to === "HttpFilter") return filtersFor(use, config, schema).includes(use.name);
  return (
    config.count(use.to, use.name) > 0 || unlisted.includes(use.to) || staticNames(bootstrap, use.to).includes(use.name)
  );
}

/** The uses of whatever the change takes away. Only then is the whole config read, and that is memoised by resource. */
function usesOfRemoved({ changes, after, schema }: Simulation): Use[] {
  const removed = new Set(
    changes.flatMap(({ type, name, before, after: now }) => {
      if (type !== "Listener") return now ? [] : [`${type} ${name}`];
      return before ? lostHttpFilters(before, now, schema).map((filter) => `HttpFilter ${filter}`) : [];
    }),
  );
  if (removed.size === 0) return [];
  return resourceTypes.flatMap((type) =>
    after.config.names(type).flatMap((from) =>
      referencesOf(type, after.config.get(type, from) ?? {}, schema)
        .filter(({ to, name }) => removed.has(`${to} ${name}`))
        .map((reference) => ({ ...reference, type, from })),
    ),
  );
}

/** Names that the change leaves standing for nothing. */
function danglingReferences({ simulation, redactor }: Simulated): Report[] {
  const { changes, before, after, schema, budget } = simulation;
  const made = changes.flatMap(({ type, name: from, before: old, after: resource }) =>
    resource
      ? freshReferences(type, resource, old, schema, budget).map((reference) => ({ ...reference, type, from }))
      : [],
  );
  const uses = new Map(
    [...made, ...usesOfRemoved(simulation)].map((use) => [`${use.type} ${use.from} ${use.to} ${use.name}`, use]),
  );
  const dangled = (use: Use, config: Snapshot): boolean =>
    !resolves(use, config, simulation) && refersTo(use.type, use.from, use, config, schema);
  const reports: Report[] = [];
  for (const use of uses.values()) {
    if (reports.length === 20) break;
    // Envoy Gateway itself routes to missing clusters, to answer 500 for an invalid backend.
    if (resolves(use, after.config, simulation) || dangled(use, before.config) || dangled(use, after.base)) continue;
    reports.push(describe(use, simulation, redactor));
  }
  return reports;
}

function describe(use: Use, simulation: Simulation, redactor: Redactor): Report {
  const { before, after, schema } = simulation;
  const spot = { type: use.type, name: use.from, address: addressOf(after.config.get(use.type, use.from), use.path) };
  const lost = refersTo(use.type, use.from, use, before.config, schema);
  const writer =
    lost && !refersTo(use.type, use.from, use, after.base, schema) ? lastToChange(spot, stepsOf(after)) : undefined;
  const location = writer ? locationOf(writer, simulation) : blame(spot, simulation);
  const visible = redactor.maySee(spot) || (use.to !== "HttpFilter" && redactor.mayNameResource(use.to, use.name));
  const names = `${redactor.spot(spot)} names ${use.to === "HttpFilter" ? "the HTTP filter" : `the ${use.to}`}${visible ? ` ${quoted(use.name)}` : ""}`;
  const missing = `${writer ? `policy ${writer.policy.id} loses a reference: ` : ""}${names}, which ${lost ? "this change removes" : "does not exist"}`;

  if (use.to === "HttpFilter") {
    // A filter that is configured on the reader's own route is no neighbour's.
    const siblings = resolve(after.config.get(use.type, use.from), spot.address.slice(0, -1));
    const filters = filtersFor(use, after.config, schema).filter(
      (name) => redactor.mayNameFilter(name) || (visible && child(siblings, name) !== undefined),
    );
    const meant = nearName(use.name, filters);
    const fix = meant
      ? `use the filter's own name, ${quoted(meant)}`
      : `add that filter to the listener${filters.length > 0 ? `, which has ${namesText(filters, use.name)}` : ""}, or drop the per-route config`;
    return {
      code: codes.PW303,
      ...location,
      cause: `${missing} on its listener, so this per-route config is never read`,
      fix,
      tenantFix: meant ? undefined : askForFilter,
    };
  }
  const { to } = use;
  const known = after.config.names(to).filter((name) => redactor.mayNameResource(to, name));
  const fix = lost
    ? "keep it, or remove the reference first"
    : `${insteadOf(use.name, known) ?? "name one that `patchwarden ls` lists"}, or add it with op: add and path: ""`;
  const loaded = isRequested(use.type, use.from, after.config, schema);
  if (use.blocks && loaded && use.type !== "RouteConfiguration") {
    return {
      code: codes.PW302,
      ...location,
      deniesDelete: true,
      cause: `${missing}, so the ${use.type} would warm for ever and never take effect`,
      fix,
    };
  }
  return {
    code: codes.PW301,
    ...location,
    cause: `${missing}; Envoy loads this, and the requests that need it fail`,
    fix,
  };
}

export const referencesCheck: Check = { codes, restsOn: wholeConfig, simulated: danglingReferences };
