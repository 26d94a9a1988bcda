import {
  child,
  isList,
  isObject,
  listAt,
  numberAt,
  stringAt,
  type Json,
  type JsonList,
  type JsonObject,
} from "../lib/json.js";
import { PairMemo } from "../lib/memo.js";
import { itemAt, type Address } from "./address.js";
import { invalidBackendCluster, parseFilterName } from "./names.js";
import type { ResourceType } from "./resource.js";

/** Fields that the twin fills from stand-ins (docs/twin.md). */
const stoodIn = new Set([
  "users",
  "credentials",
  "context_extensions",
  "authorization_endpoint",
  "token_endpoint",
  "end_session_endpoint",
  "remote",
  "alpn_protocols",
]);

/** `[redacted]`, as text and in base64. */
const redactions = new Set<Json | undefined>(["[redacted]", "W3JlZGFjdGVkXQ=="]);

/** For a backend with no ready endpoint, Envoy Gateway answers 500 or 503 itself and drops the filters that call it. */
const lacksBackend = (route: JsonObject): boolean =>
  [500, 503].includes(numberAt(route, "direct_response", "status") ?? 0) ||
  listAt(route, "route", "weighted_clusters", "clusters").some(
    (weighted) => stringAt(weighted, "name") === invalidBackendCluster,
  );
const callsBackend = (filter: string): boolean =>
  ["ext_authz", "ext_proc", "oauth2", "jwt_authn"].includes(parseFilterName(filter).family);

/** A handful of places show a drift as well as thousands. */
const most = 100;

function compare(expected: Json | undefined, live: Json | undefined, address: Address, found: Address[]): void {
  if (expected === live || redactions.has(live) || redactions.has(expected) || found.length >= most) return;
  if (isList(expected) && isList(live)) return compareLists(expected, live, address, found);
  if (!isObject(expected) || !isObject(live)) return void found.push(address);
  if (address.at(-2) === "routes" && lacksBackend(live) && !lacksBackend(expected)) return;
  for (const key of new Set([...Object.keys(expected), ...Object.keys(live)])) {
    if (!stoodIn.has(key)) compare(child(expected, key), child(live, key), [...address, key], found);
  }
}

function compareLists(expected: JsonList, live: JsonList, address: Address, found: Address[]): void {
  const names = (list: JsonList): Map<string | undefined, Json> =>
    new Map(list.map((item) => [stringAt(item, "name"), item]));
  const [wanted, held] = [names(expected), names(live)];
  if (wanted.has(undefined) || held.has(undefined) || wanted.size < expected.length || held.size < live.length) {
    if (expected.length !== live.length) return void found.push(address);
    return expected.forEach((item, index) => compare(item, live[index], [...address, itemAt(expected, index)], found));
  }
  expected.forEach((item, index) => {
    const name = stringAt(item, "name") ?? "";
    if (held.has(name) || !callsBackend(name))
      compare(item, held.get(name), [...address, itemAt(expected, index)], found);
  });
  live.forEach((item, index) => {
    if (!wanted.has(stringAt(item, "name"))) compare(undefined, item, [...address, itemAt(live, index)], found);
  });
}

const drifts = new PairMemo<JsonObject, JsonObject, readonly Address[]>();

/**
 * Where a proxy's copy of a resource differs from base plus policies, secret values and backends without endpoints
 * aside. The empty address means that one of the two lacks the resource.
 */
export function driftOf(
  type: ResourceType,
  expected: JsonObject | undefined,
  live: JsonObject | undefined,
): readonly Address[] {
  if (type === "Secret" || type === "ClusterLoadAssignment" || expected === live) return [];
  // A proxy lacks a cluster without endpoints, and a route table that no listener names.
  if (!expected || !live) return !live && type !== "Listener" ? [] : [[]];
  const known = drifts.get(expected, live);
  if (known) return known;
  const found: Address[] = [];
  compare(expected, live, [], found);
  return drifts.set(expected, live, found);
}

/** Whether an operation on `touched` could go another way because of the drift. One more or less item shifts a whole list. */
export function bearsOn(drift: Address, touched: Address, byPosition: boolean): boolean {
  const reach = byPosition && typeof drift.at(-1) === "object" ? drift.slice(0, -1) : drift;
  return reach.slice(0, touched.length).every((part, depth) => {
    const other = touched[depth];
    return typeof part === "string" || typeof other !== "object"
      ? part === other
      : (part.name ?? part.index) === (other.name ?? other.index);
  });
}
