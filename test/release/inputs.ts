import { readFileSync } from "node:fs";
import { resourceTypeUrl } from "../../src/xds/resource.js";
import { corpus } from "../support/corpus.js";

export const stored = corpus("worlds/shop/stored.yaml");

/** The shop's dump as if from this version of Envoy, or with no bootstrap. */
export function dumpFrom(envoy: string | undefined) {
  const [first, ...others] = JSON.parse(readFileSync(corpus("worlds/shop/config-dump.json"), "utf8")).configs;
  if (envoy === undefined) return { configs: others };
  first.bootstrap.node.user_agent_build_version.version.minor_number = Number(envoy.split(".")[1]);
  return { configs: [first, ...others] };
}

export const patching = (name: string, type, operation) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyPatchPolicy",
  metadata: { name, namespace: "shop" },
  spec: {
    type: "JSONPatch",
    targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" },
    jsonPatches: [{ type: resourceTypeUrl(type), name: "shop/edge/http", operation }],
  },
});

/** Sets a field that v1.10 is the first to know. */
export const newField = patching("new-field", "RouteConfiguration", {
  op: "add",
  path: "/typed_per_filter_config/envoy.filters.http.local_ratelimit",
  value: {
    "@type": "type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit",
    stat_prefix: "limit",
    token_bucket: { max_tokens: 1, fill_interval: "1s" },
    enable_retry_after_header: true,
  },
});

/** Uses a format command that Envoy 1.40 is the first to know. */
export const listenerName = patching("listener-name", "RouteConfiguration", {
  op: "add",
  path: "/response_headers_to_add",
  value: [{ header: { key: "x-via", value: "%LISTENER_NAME%" } }],
});
