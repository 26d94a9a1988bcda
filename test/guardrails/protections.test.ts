import { describe, expect, test } from "vitest";
import { reviewCommit } from "../../src/review/commit/index.js";
import { signal, storing, withBases } from "../review/harness.js";
import { add, hcm } from "../support/policies.js";
import { any, byRed, cluster, guardedBy, host, judged, listener, merged, redCluster, route, shared } from "./world.js";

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

/** The recorded auth of red, as the platform would put it on red's Gateway. */
function underPlatformAuth(world) {
  const policy = structuredClone(merged.objects.get("SecurityPolicy", "red", "auth"));
  policy.spec.targetRefs = [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "web" }];
  policy.spec.extAuth.grpc.backendRefs[0].namespace = "platform";
  return storing(world, policy);
}

const auth = "envoy.filters.http.ext_authz/securitypolicy/red/auth";
const perFilter = (name) => `/typed_per_filter_config/${name.replaceAll("/", "~1")}`;
const authConfig = (body) => any("filters.http.ext_authz.v3.ExtAuthzPerRoute", body);
const wrapper = (body) => ({ "@type": "type.googleapis.com/envoy.config.route.v3.FilterConfig", ...body });
const ahead = (match, more = {}) => host("/routes/0", { match, route: { cluster: redCluster }, ...more });

describe("under the platform's auth", () => {
  test.each([
    ["a timeout", route("/route/timeout", "1s")],
    ["a maintenance page", host("/routes/0", { match: { prefix: "/" }, direct_response: { status: 503 } })],
    ["no body, where none is sent", route(`${perFilter(auth)}/check_settings/disable_request_body_buffering`, true)],
    [
      "a new route that keeps it",
      ahead({ path: "/a" }, { typed_per_filter_config: { [auth]: authConfig({ check_settings: {} }) } }),
    ],
    ["removed", route(perFilter(auth), undefined, "remove"), "PW613"],
    ["disabled", route(perFilter(auth), authConfig({ disabled: true })), "PW613"],
    ["disabled by a wrapper", route(perFilter(auth), wrapper({ disabled: true })), "PW613"],
    ["told something else", route(`${perFilter(auth)}/check_settings/context_extensions`, { tier: "free" }), "PW613"],
    ["an open path", ahead({ path: "/healthz" }), "PW613"],
    ["an open route with the same match", ahead({ prefix: "/" }), "PW613"],
    ["an open route for which no request is made up", ahead({ safe_regex: { regex: "/\\pL{3}\\b[^a-z]" } }), "PW613"],
    ["an open route where there was none", [route("/match/prefix", "/app", "replace"), ahead({ path: "/b" })], "PW613"],
    [
      "its service starved",
      cluster("/circuit_breakers/thresholds/0/max_requests", 0, "securitypolicy/red/auth/extauth/0"),
      "PW610",
    ],
  ])("%s", verdicts(underPlatformAuth(guardedBy({ profile: "restricted" }))));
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
  ])("%s", verdicts(underPlatformAuth(world)));
});

describe.each([-5, 10])("under filters that the platform patches in at priority %i", (priority) => {
  const [limiter, mutator, rbac] = ["local_ratelimit", "header_mutation", "rbac"].map(
    (name) => `envoy.filters.http.${name}`,
  );
  const always = { default_value: { numerator: 100 } };
  const limit = (max_tokens) =>
    any("filters.http.local_ratelimit.v3.LocalRateLimit", {
      stat_prefix: "limit",
      token_bucket: { max_tokens, fill_interval: "1s" },
      filter_enabled: always,
      filter_enforced: always,
    });
  const set = (key) => [{ append: { header: { key, value: "1" }, append_action: "OVERWRITE_IF_EXISTS_OR_ADD" } }];
  const mutations = (body) => any("filters.http.header_mutation.v3.HeaderMutationPerRoute", { mutations: body });
  const banned = { permissions: [{ any: true }], principals: [{ header: { name: "x-banned", present_match: true } }] };
  const filters = {
    [limiter]: limit(10),
    [rbac]: any("filters.http.rbac.v3.RBAC", { rules: { action: "DENY", policies: { banned } } }),
    [mutator]: any("filters.http.header_mutation.v3.HeaderMutation", {
      mutations: { response_mutations: set("hsts") },
    }),
  };
  const patches = Object.entries(filters).map(([name, typed_config]) =>
    listener(add(`${hcm}/http_filters/0`, { name, typed_config })),
  );
  const platform = byRed(patches, { priority, metadata: { namespace: "platform" } });
  const world = storing(guardedBy({ profile: "restricted" }), platform);

  test.each([
    ["fewer tokens", route(perFilter(limiter), limit(5))],
    ["a header that none of them reads", route(perFilter(mutator), mutations({ request_mutations: set("x-team") }))],
    ["more tokens", route(perFilter(limiter), limit(50)), "PW613"],
    ["more tokens for the host", host(perFilter(limiter), limit(50)), "PW613"],
    ["no rules", route(perFilter(rbac), any("filters.http.rbac.v3.RBACPerRoute")), "PW613"],
    [
      "a header that one reads",
      route(perFilter(mutator), mutations({ request_mutations: [{ remove: "X-Banned" }] })),
      "PW613",
    ],
    [
      "the platform's header removed",
      route(perFilter(mutator), mutations({ response_mutations: [{ remove: "hsts" }] })),
      "PW613",
    ],
    [
      "that header removed for the host, under a route's other mutations",
      [
        route(perFilter(mutator), mutations({ request_mutations: set("x-team") })),
        host(perFilter(mutator), mutations({ response_mutations: [{ remove: "hsts" }] })),
      ],
      "PW613",
    ],
    ["the platform's headers switched off", route(perFilter(mutator), wrapper({ disabled: true })), "PW613"],
  ])("%s", verdicts(world));

  test("two policies of one commit do not excuse each other", async () => {
    const requests = ["a", "b"].map((name) => ({
      change: { after: byRed(route(perFilter(limiter), limit(50)), { metadata: { name } }) },
    }));
    const reviewed = await reviewCommit(requests, world, () => signal);
    expect(reviewed.map(({ verdict }) => verdict.allowed)).toContain(false);
  });

  test("the platform is told of a stored policy that escapes them, and not denied", async () => {
    const escape = byRed(route(perFilter(rbac), any("filters.http.rbac.v3.RBACPerRoute")));
    const others = storing(guardedBy({ profile: "restricted" }), escape, {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: "platform" },
    });
    expect(await judged(platform, others)).toMatchObject({
      allowed: true,
      codes: ["warning PW617"],
      text: expect.stringContaining("red/p"),
    });
  });
});

test("a header that the platform's patch strips from a tenant's route stays stripped", async () => {
  const strip = byRed(route("/request_headers_to_remove", ["x-user"]), {
    priority: -1,
    metadata: { namespace: "platform" },
  });
  const world = storing(guardedBy({ profile: "restricted" }), strip);
  await verdicts(world)("", route("/request_headers_to_remove", ["x-debug"]), "PW613");
  await verdicts(world)("", route("/request_headers_to_remove/-", "x-debug"));
});

test.each([
  [
    "a native setting",
    route("/route/retry_policy", { retry_on: "5xx", num_retries: 2 }),
    /PW740.*mergeType: StrategicMerge/,
  ],
  [
    "a missing filter",
    route(perFilter("envoy.filters.http.fault"), wrapper({ disabled: true })),
    /PW303.*ask the cluster's operator/,
  ],
  ["a missing target", cluster("/connect_timeout", "1s", "httproute/red/later/rule/0"), /PW102.*create that first/],
])("the advice on %s is a step that a tenant can take safely", async (_name, operation, advice) => {
  const limit = {
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "BackendTrafficPolicy",
    metadata: { namespace: "red", name: "limit" },
    spec: { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "web" }] },
  };
  const { all } = await judged(byRed(operation), storing(guardedBy({ profile: "restricted" }), limit));
  expect(all).toMatch(advice);
});

test("a delete is denied if it makes a stored policy take a protection off", async () => {
  const decoy = byRed(host("/routes/0", { match: { path: "/decoy" }, direct_response: { status: 200 } }), {
    priority: -1,
    metadata: { name: "decoy" },
  });
  const off = byRed(host(`/routes/0${perFilter(auth)}`, authConfig({ disabled: true })));
  const world = storing(underPlatformAuth(guardedBy({ profile: "restricted" })), decoy);
  expect((await judged(off, world)).allowed).toBe(true);
  expect(await judged({ before: decoy }, storing(world, off))).toMatchObject({
    allowed: false,
    codes: ["error PW613"],
  });
  expect((await judged({ before: off }, storing(world, off))).allowed).toBe(true);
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
