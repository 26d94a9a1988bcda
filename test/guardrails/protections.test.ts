import { describe, expect, test } from "vitest";
import { mutate } from "../../src/review/mutate.js";
import { signal, storing, withBases } from "../review/harness.js";
import { add } from "../support/policies.js";
import { any, byRed, cluster, guardedBy, host, judged, merged, redCluster, route, shared, table } from "./world.js";

const { base } = await merged.bases.current("shared", signal);

/** Restricted tenants, with one resource of the base edited. */
function withBase(type, name, edit) {
  const resource = structuredClone(base.config.get(type, name));
  edit(resource);
  const found = { kind: "found", base: { ...base, config: base.config.replace(type, name, resource) } };
  return withBases(guardedBy({ profile: "restricted" }), { current: async () => found });
}

const withRedHost = (edit) =>
  withBase("RouteConfiguration", shared, ({ virtual_hosts: [blue, red] }) => edit(red, blue));

const verdicts =
  (world) =>
  async (_name, operation, code = undefined) => {
    const { codes, all } = await judged(byRed(operation), world);
    if (code) expect(codes, all).toContain(`error ${code}`);
    else expect(codes, all).toEqual([]);
  };

describe("on a backend with TLS", () => {
  const context = "/transport_socket/typed_config/common_tls_context";
  const world = withBase("Cluster", redCluster, (resource) => {
    resource.transport_socket = {
      name: "envoy.transport_sockets.tls",
      typed_config: any("transport_sockets.tls.v3.UpstreamTlsContext", {
        common_tls_context: { validation_context_sds_secret_config: { name: "tls/red-ca", sds_config: { ads: {} } } },
      }),
    };
  });

  test.each([
    ["a higher least version", cluster(`${context}/tls_params/tls_minimum_protocol_version`, "TLSv1_3")],
    ["a lower least version", cluster(`${context}/tls_params/tls_minimum_protocol_version`, "TLSv1_0"), "PW613"],
    ["no validation", cluster(context, {}), "PW613"],
    [
      "plain text",
      cluster("/transport_socket", { name: "raw", typed_config: any("transport_sockets.raw_buffer.v3.RawBuffer") }),
      "PW613",
    ],
    [
      "plain text by a match",
      cluster("/transport_socket_matches", [{ name: "all", transport_socket: { name: "raw" } }]),
      "PW613",
    ],
  ])("%s", verdicts(world));
});

describe("on a route with rate limits", () => {
  const filter = "envoy.filters.http.local_ratelimit";
  const bucket = `/typed_per_filter_config/${filter}/token_bucket`;
  const world = withRedHost(({ routes: [own] }) => {
    own.route.rate_limits = [{ actions: [{ remote_address: {} }] }];
    own.typed_per_filter_config[filter] = any("filters.http.local_ratelimit.v3.LocalRateLimit", {
      stat_prefix: "limit",
      token_bucket: { max_tokens: 10, fill_interval: "1s" },
    });
  });

  test.each([
    ["fewer tokens", route(`${bucket}/max_tokens`, 5)],
    ["a slower refill", route(`${bucket}/fill_interval`, "2s")],
    ["more tokens", route(`${bucket}/max_tokens`, 50), "PW613"],
    ["no descriptors", route("/route/rate_limits", undefined, "remove"), "PW613"],
    [
      "another descriptor",
      route("/route/rate_limits/-", { actions: [{ generic_key: { descriptor_value: "a" } }] }),
      "PW613",
    ],
  ])("%s", verdicts(world));
});

describe("on a host with a guarded and an open route", () => {
  const world = withRedHost(({ routes }) => {
    const { typed_per_filter_config: _auth, ...open } = routes[0];
    routes[0].match = { prefix: "/admin" };
    routes.push({ ...open, name: "httproute/red/app/rule/1/match/0/red_example_com" });
  });

  test.each([
    ["a timeout", route("/route/timeout", "1s")],
    ["the guarded route narrowed", host("/routes/0/match/prefix", "/never"), "PW613"],
    ["the guarded route removed", host("/routes/0", undefined, "remove"), "PW613"],
    [
      "the open route put first",
      table({ op: "move", from: "/virtual_hosts/1/routes/1", path: "/virtual_hosts/1/routes/0" }),
      "PW613",
    ],
  ])("%s", verdicts(world));
});

describe("on a host that another namespace has a route in", () => {
  const world = withRedHost((red, blue) => red.routes.push(blue.routes[0]));

  test.each([
    ["a timeout on its own route", route("/route/timeout", "1s")],
    ["a header for the host", host("/request_headers_to_remove", ["cookie"]), "PW610"],
    ["a new route", host("/routes/0", { match: { prefix: "/" }, direct_response: { status: 200 } }), "PW610"],
    ["a wider match", route("/match/case_sensitive", false), "PW612"],
  ])("%s", verdicts(world));
});

test("every route of a host is too wide a selector once other namespaces may attach to it", async () => {
  const gateway = structuredClone(merged.objects.get("Gateway", "red", "web"));
  gateway.spec.listeners[0].allowedRoutes.namespaces.from = "All";
  const world = storing(guardedBy({ profile: "restricted" }), gateway);
  const jsonPath = "$.virtual_hosts[?(@.domains[0]=='red.example.com')].routes[*]";
  await verdicts(world)("", table({ op: "add", jsonPath, path: "/route/timeout", value: "1s" }), "PW615");
  await verdicts(world)("", route("/route/timeout", "1s"));
});

test("a position that the guardrail has pinned passes where positions are errors", async () => {
  const world = guardedBy({ profile: "restricted", rewrite: ["pin"], severities: { PW616: "error" } });
  const written = byRed(table(add("/virtual_hosts/1/routes/0/route/timeout", "1s")));
  const { object } = await mutate({ change: { after: written } }, world, signal);
  expect((await judged(written, world)).codes).toEqual(["error PW616"]);
  expect(await judged(object, world)).toMatchObject({ allowed: true, codes: [] });
});

test("a tenant's merge into its own route and cluster is admitted", async () => {
  const world = guardedBy({ profile: "restricted" });
  const merges = [
    { scope: "route", select: { httpRoute: "app" }, merge: { route: { timeout: "5s" } } },
    { scope: "cluster", select: { httpRoute: "app" }, merge: { connect_timeout: "1s" } },
  ];
  const annotations = { "patchwarden.dev/merge": JSON.stringify({ version: 1, merges }) };
  const { object } = await mutate({ change: { after: byRed([], { metadata: { annotations } }) } }, world, signal);
  expect(object.spec.jsonPatches).toHaveLength(2);
  expect(await judged(object, world)).toMatchObject({ allowed: true, codes: [] });
});
