import { numberAt, objectsAt, stringAt, type Json } from "../../lib/json.js";
import {
  all,
  atLeastOne,
  distinct,
  inPackage,
  messages,
  must,
  needs,
  strings,
  opaque,
  values,
  when,
} from "../compose.js";
import type { Rule, Rules } from "../rule.js";
import { atLeastMilliseconds, millisecondsAt } from "../values/duration.js";
import { embeddedRateLimits } from "./routes.js";

const fillInterval = strings("fill_interval", atLeastMilliseconds(50, "the token bucket's fill_interval"));

/** A bucket of no tokens refuses every request, and needs no timer. */
const refilled = when("max_tokens", fillInterval);

/** Envoy drops a filter's own bucket if its interval rounds to no time. */
const tokenBucket = messages(
  "token_bucket",
  when((bucket) => millisecondsAt(bucket, "fill_interval") !== 0, refilled),
);

const entriesOf = (entries: Json): string =>
  JSON.stringify(objectsAt(entries).map((entry) => [stringAt(entry, "key"), stringAt(entry, "value")]));

const httpLocal = all(
  tokenBucket,
  messages("descriptors.*.token_bucket", refilled),
  distinct("descriptors.*.entries", entriesOf),
  embeddedRateLimits,
  when("local_cluster_rate_limit", (limit, { bootstrap, report }) => {
    if (limit.local_rate_limit_per_downstream_connection)
      report("PW215", [], "a limit cannot be both per connection and shared by the local cluster", "keep one of them");
    else if (!stringAt(bootstrap, "cluster_manager", "local_cluster_name")) {
      const cause = "local_cluster_rate_limit needs a local_cluster_name in the bootstrap";
      const fix = bootstrap
        ? "remove it, or set that name"
        : "check that proxyTopologyInjector is not disabled, as Envoy Gateway then sets that name";
      report(bootstrap ? "PW216" : "PW831", ["local_cluster_rate_limit"], cause, fix);
    }
  }),
);

const successCriteria = all(
  messages(
    "http_criteria.http_success_status.*",
    must(
      (range) => {
        const [start = 0, end = 0] = [numberAt(range, "start"), numberAt(range, "end")];
        return start >= 100 && start <= end && end <= 600;
      },
      "the range of statuses starts after its end, or is not within 100 to 600",
      "correct it",
    ),
  ),
  values(
    "grpc_criteria.grpc_success_status.*",
    must((code) => Number(code) <= 16, "gRPC codes end at 16", "correct it"),
  ),
);

const threshold: Rule = must(
  (percent) => (numberAt(percent, "default_value", "value") ?? 0) >= 1,
  "the success rate threshold is under 1%",
  "raise it",
);

/** Filters that limit or shed load. */
export const rateLimitRules: Rules = inPackage("envoy.extensions.filters", {
  "http.local_ratelimit.v3.LocalRateLimit": httpLocal,
  "http.ratelimit.v3.RateLimit": embeddedRateLimits,
  "http.ratelimit.v3.RateLimitPerRoute": embeddedRateLimits,
  "network.local_ratelimit.v3.LocalRateLimit": tokenBucket,
  "listener.local_ratelimit.v3.LocalRateLimit": tokenBucket,
  "http.admission_control.v3.AdmissionControl": all(
    messages("success_criteria", successCriteria),
    messages("sr_threshold", threshold),
  ),
  "http.adaptive_concurrency.v3.GradientControllerConfig.MinimumRTTCalculationParams": atLeastOne(
    "interval",
    "fixed_value",
  ),
  "http.bandwidth_share.v3.BandwidthShare": all(
    needs("response_trailer_prefix", "enable_response_trailers"),
    when("tenant_name_selector|request_limit|response_limit", opaque("shared bandwidth buckets")),
  ),
  "http.rate_limit_quota.v3.RateLimitQuotaFilterConfig": opaque("the quota filter's buckets"),
});
