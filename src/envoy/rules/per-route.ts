import { atLeastOne, inPackage } from "../compose.js";
import type { Rules } from "../rule.js";

const hasRules = atLeastOne("request_rules", "response_rules");

/** What filters that take one type in both places ask of it only on a route. */
export const perRouteRules: Rules = inPackage("envoy.extensions.filters.http", {
  "bandwidth_limit.v3.BandwidthLimit": atLeastOne("limit_kbps"),
  "header_to_metadata.v3.Config": hasRules,
  "json_to_metadata.v3.JsonToMetadata": hasRules,
  "local_ratelimit.v3.LocalRateLimit": atLeastOne("token_bucket"),
});
