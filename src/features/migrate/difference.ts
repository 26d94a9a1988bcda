import { child, equal, isList, isObject, valueAt, type Json, type JsonObject, type Path } from "../../lib/json.js";
import type { ResourceChange, Snapshot } from "../../xds/snapshot.js";

const keysIn = (value: Json | undefined): Path =>
  isList(value) ? [...value.keys()] : isObject(value) ? Object.keys(value) : [];

/** The innermost places at which two values differ. */
export function differingPaths(a: Json | undefined, b: Json | undefined, path: Path = []): Path[] {
  if (equal(a, b)) return [];
  const keys = [...new Set([...keysIn(a), ...keysIn(b)])];
  return keys.length > 0 ? keys.flatMap((key) => differingPaths(child(a, key), child(b, key), [...path, key])) : [path];
}

/**
 * Values that Envoy takes when the field is unset, by the field that holds them. Native settings write them out.
 * The TLS versions are a server's; no cluster is migrated to TLS settings.
 */
const envoyDefaults: JsonObject = {
  thresholds: { max_connections: 1024, max_pending_requests: 1024, max_requests: 1024, max_retries: 3 },
  outlier_detection: {
    consecutive_5xx: 5,
    consecutive_local_origin_failure: 5,
    interval: "10s",
    base_ejection_time: "30s",
    max_ejection_percent: 10,
    always_eject_one_host: false,
  },
  common_lb_config: { healthy_panic_threshold: { value: 50 } },
  tls_params: { tls_minimum_protocol_version: "TLSv1_2", tls_maximum_protocol_version: "TLSv1_3" },
  common_tls_context: { tls_params: {} },
  http_health_check: { expected_statuses: [{ start: "200", end: "201" }] },
  typed_config: { generate_request_id: true },
};

/** Envoy Gateway notes in a route's metadata which policies apply to it. */
const isPolicyNote = (holder: string, key: string): boolean => holder === "envoy-gateway" && key === "policies";

function withoutDefaults(node: Json, holder: string): Json {
  if (isList(node)) return node.map((item) => withoutDefaults(item, holder));
  // A ratio is made from a percentage by multiplying by 0.01, which can be off in the last digit.
  if (typeof node === "number") return Number(node.toPrecision(14));
  if (!isObject(node)) return node;
  const members = Object.entries(node)
    .map(([key, member]) => [key, withoutDefaults(member, key)] as const)
    .filter(([key, member]) => !isPolicyNote(holder, key) && !equal(member, valueAt(envoyDefaults, holder, key)));
  return Object.fromEntries(members);
}

/** What Envoy would hold differently, apart from defaults that are written out and notes of which policies apply. */
export function realChanges(before: Snapshot, after: Snapshot): ResourceChange[] {
  const reduced = (resource?: JsonObject): JsonObject | undefined =>
    resource && (withoutDefaults(resource, "") as JsonObject);
  return after
    .changesSince(before)
    .map((change) => ({ ...change, before: reduced(change.before), after: reduced(change.after) }))
    .filter((change) => !equal(change.before, change.after));
}
