import { describe, expect, test } from "vitest";
import { add, patch } from "../support/policies.js";
import { admission, any, blueCluster, byRed, cluster, guardedBy, host, redCluster, route, table } from "./world.js";

const restricted = guardedBy({ profile: "restricted" });
const verdictOn = (patches) => admission(byRed(patches), restricted);
const refusals = async (patches) => (await verdictOn(patches)).codes.filter((code) => code.startsWith("error"));

const copied = table({ op: "copy", from: "/virtual_hosts/1/routes/0", path: "/virtual_hosts/1/routes/0" });
const renamed = (name) => host("/routes/0/name", name, "replace");
const answer = (name) => host("/routes/0", { name, match: { path: "/a" }, direct_response: { status: 200 } });
const limit = (action) => route("/route/rate_limits", [{ actions: [action] }]);
const endpoints = (path, value) => patch("ClusterLoadAssignment", redCluster, add(`/endpoints/0${path}`, value));
const wrappedLimit = (more) =>
  route("/typed_per_filter_config/envoy.filters.http.local_ratelimit", {
    "@type": "type.googleapis.com/envoy.config.route.v3.FilterConfig",
    config: any("filters.http.local_ratelimit.v3.LocalRateLimit", {
      stat_prefix: "red",
      token_bucket: { max_tokens: 10, fill_interval: "1s" },
    }),
    ...more,
  });

test.each([
  ["a copy of its route under a new name", [copied, renamed("upload")]],
  ["a new name for a route that it added", [answer("a"), renamed("b")]],
  ["slashes in a route's name", answer("custom/api/v1")],
  ["slashes in a stats name", cluster("/alt_stat_name", "red/app/main")],
  ["a path as a rate limit's descriptor", limit({ generic_key: { descriptor_value: "/login" } })],
  [
    "a rate limit by content type",
    limit({
      header_value_match: {
        descriptor_value: "json",
        headers: [{ name: "content-type", string_match: { exact: "application/json" } }],
      },
    }),
  ],
  ["an optional local rate limit", wrappedLimit({ is_optional: true })],
  [
    "no early data",
    route("/route/early_data_policy", { name: "off", typed_config: any("early_data.v3.DefaultEarlyDataPolicy") }),
  ],
  ["no wait for warming", cluster("/wait_for_warm_on_init", false)],
  ["a zone", endpoints("/locality/zone", "a")],
  ["subset metadata", endpoints("/lb_endpoints/0/metadata", { filter_metadata: { "envoy.lb": { canary: true } } })],
  ["a health check's host", endpoints("/lb_endpoints/0/endpoint/health_check_config", { hostname: "app.red" })],
])("admits %s", async (_name, patches) => {
  const { allowed, all } = await verdictOn(patches);
  expect(allowed, all).toBe(true);
});

test.each([
  ["a new name for a generated route", "PW614", renamed("upload")],
  ["a copy named as another's", "PW612", [copied, renamed(`${blueCluster}/match/0`)]],
  ["the stats name of a cluster that another may add", "PW612", cluster("/alt_stat_name", "grpcroute/blue/a/rule/0")],
  ["a health check's port", "PW611", endpoints("/lb_endpoints/0/endpoint/health_check_config", { port_value: 81 })],
  ["an endpoint's host name", "PW614", endpoints("/lb_endpoints/0/endpoint/hostname", "app.red")],
])("denies %s with %s", async (_name, code, patches) => {
  expect(await refusals(patches)).toEqual([`error ${code}`]);
});

describe("an operation that fails", () => {
  const others = "/virtual_hosts/0/routes/0";
  const guess = (value) => ({ op: "test", jsonPath: "$.virtual_hosts[0].routes[*].match.prefix", value });

  test.each([
    ["a value, through a JSONPath", guess("/"), guess("/x")],
    [
      "a field",
      { op: "remove", path: `${others}/route/upgrade_configs` },
      { op: "remove", path: `${others}/route/cors` },
    ],
    ["how many routes there are", { op: "remove", path: others }, { op: "remove", path: "/virtual_hosts/0/routes/1" }],
    ["the kind of a match", add(`${others}/match/prefix`, "/a"), add(`${others}/match/path`, "/a")],
  ])("tells nothing of another's config: %s", async (_name, right, wrong) => {
    const [hit, miss] = [await verdictOn(table(right)), await verdictOn(table(wrong))];
    expect(hit.codes).toEqual(["error PW610"]);
    expect(miss.all).toBe(hit.all);
  });

  test("is still explained in the tenant's own route", async () => {
    const { all, codes } = await verdictOn(route("/route/timeuot", "1s"));
    expect(all).toContain("PW106");
    expect(codes).toEqual([]);
  });
});
