import type { DescMessage } from "@bufbuild/protobuf";
import type { Budget } from "../../lib/budget.js";
import {
  isList,
  isObject,
  listAt,
  objectAt,
  stringAt,
  stringsAt,
  valueAt,
  type Json,
  type JsonObject,
} from "../../lib/json.js";
import { nearest, quoted, sortOf } from "../../lib/text.js";
import { httpFilterType, managerType } from "../../traffic/walk.js";
import { normalise } from "../../xds/normalise.js";
import { ParseError } from "../../xds/parse-error.js";
import { describeParseProblem } from "../../xds/parse-wording.js";
import { resourceTypeNames } from "../../xds/resource.js";
import { fieldOf, type Schema } from "../../xds/schema.js";
import { ExpansionError } from "../problem.js";

const byTraffic = ["listener", "hostname", "httpRoute"] as const;

/** Each scope's message, and the selectors that it takes for a merge and for an add. */
export const scopes = {
  listener: { type: resourceTypeNames.Listener, merge: byTraffic, add: [] },
  connectionManager: { type: managerType, merge: byTraffic, add: undefined },
  httpFilter: { type: httpFilterType, merge: [...byTraffic, "filter"], add: byTraffic },
  routeConfiguration: { type: resourceTypeNames.RouteConfiguration, merge: ["listener"], add: undefined },
  virtualHost: { type: "envoy.config.route.v3.VirtualHost", merge: byTraffic, add: ["listener"] },
  route: { type: "envoy.config.route.v3.Route", merge: [...byTraffic, "rule"], add: byTraffic },
  cluster: { type: resourceTypeNames.Cluster, merge: [...byTraffic, "rule", "backend", "policy", "cluster"], add: [] },
} as const;

export type Scope = keyof typeof scopes;

export const backends = ["extAuth", "extProc", "accessLog", "tracing"];

export type Selector = Readonly<Partial<Record<(typeof scopes)["cluster" | "httpFilter"]["merge"][number], string>>>;

export interface Merge {
  /** It selects only among its policy's own routes and clusters. */
  readonly confined?: boolean;
  readonly place: string;
  readonly scope: Scope;
  readonly action: "merge" | "add";
  readonly select: Selector;
  readonly type: DescMessage;
  /** As written, since the normal form drops `false` and `0`. */
  readonly fragment: JsonObject;
  /** Dotted paths of fields to set whole. */
  readonly replace: readonly string[];
  readonly before?: string;
  readonly after?: string;
  /** The filter goes before all others. */
  readonly first?: boolean;
}

function oneOf<T extends string>(given: Json | undefined, known: readonly T[], place: string, noun: string): T {
  const found = known.find((name) => name === given);
  if (found) return found;
  const meant = typeof given === "string" ? nearest(given, known) : undefined;
  const cause = typeof given === "string" ? `${quoted(given)} is not a ${noun} here` : `it needs a ${noun}`;
  throw new ExpansionError(
    place,
    cause,
    meant ? `write ${meant}` : known.length > 0 ? `use one of: ${known.join(", ")}` : "remove it",
  );
}

function objectIn(value: Json | undefined, place: string): JsonObject {
  if (isObject(value)) return value;
  throw new ExpansionError(place, `it is ${sortOf(value)}`, "write an object");
}

function nameIn(value: Json, place: string): string {
  if ((typeof value === "string" && value !== "") || typeof value === "number") return String(value);
  throw new ExpansionError(place, `it is ${value === "" ? "empty" : sortOf(value)}`, "write a name");
}

function parseSelector(given: Json | undefined, known: readonly string[], place: string): Selector {
  const select: Selector = Object.fromEntries(
    Object.entries(objectIn(given ?? {}, place)).map(([key, value]) => [
      oneOf(key, known, place, "selector"),
      nameIn(value, `${place}.${key}`),
    ]),
  );
  const demand = (isMet: boolean, cause: string, fix: string): void => {
    if (!isMet) throw new ExpansionError(place, cause, fix);
  };
  const ways = [select.backend, select.cluster, byTraffic.find((key) => key in select)].filter(Boolean);
  demand(!select.rule || !!select.httpRoute, "rule is a part of an HTTPRoute", "add httpRoute");
  demand(!select.policy || !!select.backend, "policy narrows a backend", "add backend");
  demand(!known.includes("filter") || !!select.filter, "it does not say which filter to merge into", "add filter");
  demand(ways.length <= 1, "it selects clusters in two ways", "keep one of backend, cluster and the rest");
  if (select.backend) oneOf(select.backend, backends, `${place}.backend`, "backend");
  return select;
}

function checkFragment({ fragment, type, place, action }: Merge, schema: Schema, budget: Budget): void {
  try {
    normalise(fragment, type, schema, { budget });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    const { cause, fix } = describeParseProblem(error, schema);
    throw new ExpansionError([place, action, ...error.path].join("."), cause, fix);
  }
  if (action === "add" && !stringAt(fragment, "name"))
    throw new ExpansionError(`${place}.add`, "it has no name", "give it one, so that it can be found again");
  if (action === "merge" && "name" in fragment && fieldOf(type, "name"))
    throw new ExpansionError(`${place}.merge.name`, "a merge cannot rename what it selects", "name it under select");
}

function parseReplace(item: JsonObject, place: string): readonly string[] {
  const paths = stringsAt(item, "replace");
  if (item.replace !== undefined && (!isList(item.replace) || paths.length < item.replace.length))
    throw new ExpansionError(place, "it is not a list of fields", "write a list such as [circuit_breakers.thresholds]");
  const stray = paths.find((path) => valueAt(objectAt(item, "merge"), ...path.split(".")) === undefined);
  if (stray === undefined) return paths;
  throw new ExpansionError(place, `the fragment does not set ${quoted(stray)}`, "spell it as the fragment does");
}

export function parseMerge(given: Json, place: string, schema: Schema, budget: Budget): Merge {
  const item = objectIn(given, place);
  const scope = oneOf(item.scope, Object.keys(scopes) as Scope[], `${place}.scope`, "scope");
  const action = "add" in item && scopes[scope].add ? "add" : "merge";
  const placing = scope === "httpFilter" ? [["first", "before"].find((key) => key in item) ?? "after"] : [];
  const members = ["scope", "select", action, ...(action === "add" ? placing : ["replace"])];
  for (const key of Object.keys(item)) oneOf(key, members, place, "member");
  if (!(action in item)) throw new ExpansionError(place, "it has no fragment", "give Envoy config under merge or add");
  if ("first" in item && item.first !== true)
    throw new ExpansionError(`${place}.first`, "it is not true", "write true, or remove it");
  const [before, after] = [item.before, item.after].map((name) => (name === undefined ? name : nameIn(name, place)));
  const merge: Merge = {
    place,
    scope,
    action,
    select: parseSelector(item.select, scopes[scope][action] ?? [], `${place}.select`),
    type: schema.message(scopes[scope].type),
    fragment: objectIn(item[action], `${place}.${action}`),
    replace: parseReplace(item, `${place}.replace`),
    before,
    after,
    first: item.first === true,
  };
  checkFragment(merge, schema, budget);
  return merge;
}

/** The list in the annotation `patchwarden.dev/merge`. */
export function mergesIn(document: Json, place: string): readonly Json[] {
  const merges = listAt(document, "merges");
  if (valueAt(document, "version") !== 1 || merges.length === 0)
    throw new ExpansionError(
      place,
      "it is not a list of merges in format 1",
      'write "version: 1", and the list under "merges:"',
    );
  for (const key of Object.keys(objectIn(document, place))) oneOf(key, ["version", "merges"], place, "member");
  return merges;
}
