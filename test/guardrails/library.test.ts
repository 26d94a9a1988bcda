import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { policyOf } from "../../src/patch/policy.js";
import { replay } from "../../src/patch/replay.js";
import { signal, storing, withBases } from "../review/harness.js";
import { add, hcm } from "../support/policies.js";
import { object } from "../twin/objects.js";
import { any, byRed, guardedBy, host, judged, listener, merged, redCluster, route, table } from "./world.js";

const shipped = (name: string) => parse(readFileSync(`manifests/guardrails/${name}.yaml`, "utf8"));
const under = (name: string, ...stored) => storing(merged, shipped(name), ...stored);
const { base } = await merged.bases.current("shared", signal);

/** A world in which Envoy Gateway translates the objects to what these operations make: without the change, and with it. */
function translating(world, before, after) {
  const [was, is] = [before, after].map((patches) => {
    const { config } = replay(base.config, [policyOf(byRed(patches))], merged.schema);
    return { kind: "found", base: { config, origin: "twin" } };
  });
  return withBases(world, {
    current: async () => was,
    whatIf: async () => new Map([["shared", { before: was, after: is }]]),
  });
}

const targetRefs = [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "web" }];
const attached = (kind: string) => object(kind, "red/x", { targetRefs });
const redRoute = object("HTTPRoute", "red/x", { parentRefs: [{ name: "web" }] });

const basicAuth = "envoy.filters.http.basic_auth";
const users = { inline_string: "a:{SHA}hvfkN/qlp/zhXR3cuerq6jd2Z7g=" };
const auth = listener(
  add(`${hcm}/http_filters/0`, {
    name: basicAuth,
    typed_config: any("filters.http.basic_auth.v3.BasicAuth", { users }),
  }),
);
const off = { [basicAuth]: { "@type": "type.googleapis.com/envoy.config.route.v3.FilterConfig", disabled: true } };
const first = (match, more = {}) =>
  host("/routes/0", { name: "extra", match, route: { cluster: redCluster }, ...more });
const open = (match, more = {}) => first(match, { typed_per_filter_config: off, ...more });
const timeout = (value: string) => route("/route/timeout", value);

test.each(readdirSync("manifests/guardrails"))("%s is a sound guardrail", async (file) => {
  expect((await judged(shipped(file.replace(".yaml", "")), merged)).codes).toEqual([]);
});

test("whoever applies a rule learns where it is broken already", async () => {
  const { codes, text } = await judged(shipped("max-timeout"), translating(merged, [timeout("500s")], []));
  expect(codes).toEqual(["warning PW625"]);
  expect(text).toMatch(/does not hold today.*HTTPRoute red\/app/);
});

describe("auth-stays-on", () => {
  const world = (after, before = [auth]) => translating(under("auth-stays-on"), before, after);

  test("holds against a patch, another kind and a delete, with a request that shows it", async () => {
    const patched = await judged(byRed(open({ path: "/open" })), world([]));
    expect(patched.codes).toEqual(["error PW625"]);
    expect(patched.text).toContain("as for GET http://red.example.com/open");
    const replaced = await judged(attached("SecurityPolicy"), world([auth, route("/typed_per_filter_config", off)]));
    expect(replaced.text).toMatch(/PW625.*HTTPRoute red\/app.*GET http:\/\/red.example.com\//);
    expect(replaced.allowed).toBe(false);
    const deleted = await judged(
      { before: attached("SecurityPolicy") },
      world([route("/typed_per_filter_config", {})], []),
    );
    expect(deleted.allowed).toBe(false);
    expect(deleted.text).not.toContain("blue");
  });

  test("lets in what keeps it, answers by itself, or never had it", async () => {
    expect((await judged(byRed(first({ path: "/a" })), world([]))).codes).toEqual([]);
    const answer = host("/routes/0", {
      match: { path: "/up" },
      direct_response: { status: 200 },
      typed_per_filter_config: off,
    });
    expect((await judged(byRed(answer), world([]))).codes).toEqual([]);
    expect((await judged(byRed(timeout("5s")), under("auth-stays-on"))).codes).toEqual([]);
  });

  test("a route can always be withdrawn when another namespace's takes its requests", async () => {
    const blueOpen = table(add("/virtual_hosts/0/routes/0/typed_per_filter_config", off));
    const guest = table(
      add("/virtual_hosts/0/routes/0", {
        name: "httproute/red/x/rule/0",
        match: { path: "/x" },
        route: { cluster: redCluster },
      }),
    );
    const { codes } = await judged({ before: redRoute }, world([auth, blueOpen], [auth, blueOpen, guest]));
    expect(codes).toEqual(["warning PW625"]);
  });
});

describe("never-public", () => {
  const world = translating(under("never-public"), [auth], [auth]);
  const rewriting = (cluster: string) => ({ route: { cluster, prefix_rewrite: "/" } });

  test.each([
    [open({ prefix: "/" }), "/admin"],
    [open({ path: "/admin/users" }), "/admin/users"],
    [open({ prefix: "/int" }), "/internal"],
    [open({ safe_regex: { regex: "/.*/export" } }), "/admin/"],
    [open({ prefix: "/free/" }, rewriting(redCluster)), "/free/admin"],
  ])("a route that opens the path is denied: %#", async (operation, path) => {
    const { codes, text } = await judged(byRed(operation), world);
    expect(codes).toEqual(["error PW625"]);
    expect(text).toContain(`GET http://red.example.com${path}`);
  });

  test.each([
    open({ path_separated_prefix: "/administrators" }),
    open({ path: "/healthz" }),
    open({ prefix: "/free/" }, rewriting("other")),
    first({ prefix: "/admin" }),
  ])("one that does not is admitted: %#", async (operation) => {
    expect((await judged(byRed(operation), world)).text).toBe("");
  });

  test.each([
    [{ name: ":method", string_match: { exact: "GET" } }, "POST http"],
    [{ name: ":method", string_match: { safe_regex: { regex: "GET|POST" } } }, "PUT http"],
    [{ name: "x-a", present_match: false }, "x-a"],
    [{ name: "x-a", string_match: { exact: "b" }, invert_match: true }, "GET http"],
  ])("a guard for only the requests that meet %j does not cover an open route", async (matcher, example) => {
    const guards = ["/admin", "/internal"].map((prefix) => first({ prefix, headers: [matcher] }));
    const opened = [auth, route("/typed_per_filter_config", off), ...guards];
    const { codes, text } = await judged(redRoute, translating(under("never-public"), [auth], opened));
    expect(codes).toEqual(["error PW625"]);
    expect(text).toContain(example);
  });

  test("a GitOps controller's dry run only warns, as the policy may be in the same commit", async () => {
    const opened = translating(under("never-public"), [auth], [auth, open({ prefix: "/" })]);
    const request = { requester: { username: "flux", groups: [] }, dryRun: true };
    const forFlux = { ...opened, options: { anyOrderRequesters: ["flux"] } };
    expect((await judged(redRoute, forFlux, request)).codes).toEqual(["warning PW625"]);
    expect((await judged(redRoute, forFlux, { ...request, dryRun: false })).codes).toEqual(["error PW625"]);
  });

  test("deleting the guarded route uncovers the open one behind it", async () => {
    const opened = [auth, route("/typed_per_filter_config", off)];
    const guarded = [...opened, first({ prefix: "/admin" }), first({ prefix: "/internal" })];
    const { codes } = await judged({ before: redRoute }, translating(under("never-public"), guarded, opened));
    expect(codes).toEqual(["error PW625"]);
  });
});

test("min-tls holds of every chain, with or without routes", async () => {
  const chain = (name: string, version?: string) => ({
    name: `red/web/${name}`,
    filter_chain_match: { server_names: [`${name}.example.com`] },
    transport_socket: {
      name: "tls",
      typed_config: any("transport_sockets.tls.v3.DownstreamTlsContext", {
        common_tls_context: { tls_params: version ? { tls_minimum_protocol_version: version } : {} },
      }),
    },
  });
  const chains = (second?: string) => [listener(add("/filter_chains", [chain("a", "TLSv1_2"), chain("b", second)]))];
  const change = (from, to) =>
    judged(attached("ClientTrafficPolicy"), translating(under("min-tls"), chains(from), chains(to)));
  const { codes, text } = await change(undefined, "TLSv1_0");
  expect(codes).toEqual(["error PW625"]);
  expect(text).toContain("b.example.com");
  expect((await change(undefined, "TLSv1_3")).codes).toEqual([]);
  expect((await change("TLSv1_0", undefined)).codes).toEqual([]);
});

describe("max-timeout", () => {
  test.each([
    ["120s", []],
    ["121s", ["error PW625"]],
    ["0s", ["error PW625"]],
  ])("%s, by a patch or by another kind", async (value, codes) => {
    expect((await judged(byRed(timeout(value)), under("max-timeout"))).codes).toEqual(codes);
    const world = translating(under("max-timeout"), [], [timeout(value)]);
    expect((await judged(attached("BackendTrafficPolicy"), world)).codes).toEqual(codes);
  });

  test("a route that is over the limit holds up nobody, and may not get worse", async () => {
    const world = translating(under("max-timeout"), [timeout("500s")], []);
    const byBlue = byRed(table(add("/virtual_hosts/0/routes/0/route/timeout", "5s")), {
      metadata: { namespace: "blue" },
    });
    expect((await judged(byBlue, world)).codes).toEqual([]);
    expect((await judged(byRed(route("/route/idle_timeout", "5s")), world)).codes).toEqual(["warning PW625"]);
    expect((await judged(byRed(timeout("600s")), world)).codes).toEqual(["error PW625"]);
  });
});

test("max-routes stops growth, and never a gateway's shrinking", async () => {
  const many = (count: number) => [
    host(
      "/routes",
      Array.from({ length: count - 1 }, (_, at) => ({ match: { path: `/${at}` }, route: { cluster: redCluster } })),
    ),
  ];
  const codes = async (from, to) =>
    (await judged(redRoute, translating(under("max-routes"), many(from), many(to)))).codes;
  expect(await codes(499, 500)).toEqual([]);
  expect(await codes(500, 501)).toEqual(["error PW625"]);
  expect(await codes(502, 503)).toEqual(["error PW625"]);
  expect(await codes(503, 502)).toEqual([]);
});

test.each([
  ["2027-01-04T07:00:00Z", undefined, [], "drain-hours"],
  ["2027-01-04T06:59:00Z", undefined, [], undefined],
  ["2027-01-04T17:00:00Z", undefined, [], undefined],
  ["2027-01-03T12:00:00Z", undefined, [], undefined],
  ["2027-01-04T12:00:00Z", "incident", ["sre"], undefined],
  ["2027-01-04T12:00:00Z", "incident", ["devs"], "who-acknowledges"],
])("drain-hours at %s, acknowledged as %s by %j", async (time, reason, groups, rule) => {
  const world = { ...under("drain-hours"), now: Date.parse(time) };
  const metadata = { annotations: reason ? { "patchwarden.dev/acknowledge-drain": reason } : {} };
  const request = { requester: { username: "ann", groups } };
  const draining = byRed(listener(add("/per_connection_buffer_limit_bytes", 1024)), { metadata });
  expect(/rule ([\w-]+):/.exec((await judged(draining, world, request)).text)?.[1]).toBe(rule);
  expect((await judged(byRed(timeout("5s"), { metadata }), world, request)).codes).toEqual([]);
});

describe.each([
  "routes.all(r, r.timeout <= duration('60s'))",
  "config.routeConfigurations.all(t, t.virtual_hosts.all(h, h.routes.all(r, !has(r.route.timeout) || duration(r.route.timeout) <= duration('60s'))))",
])("a rule about the whole gateway: %s", (expression) => {
  const guarded = guardedBy({ validations: [{ name: "rule", expression }] });
  const onBlue = (value: string) =>
    byRed(table(add("/virtual_hosts/0/routes/0/route/timeout", value)), { metadata: { namespace: "blue" } });

  test("holds for every kind, and names the route", async () => {
    const { codes, text } = await judged(attached("BackendTrafficPolicy"), translating(guarded, [], [timeout("500s")]));
    expect(codes).toEqual(["error PW625"]);
    expect(text).toContain("GET http://red.example.com/");
  });

  test("once false, it denies no neighbour's harmless change and hides no second fault", async () => {
    const world = translating(guarded, [timeout("500s")], []);
    expect((await judged(onBlue("5s"), world)).codes).toEqual(["warning PW625"]);
    expect((await judged(onBlue("500s"), world)).codes).toEqual(["error PW625"]);
  });
});

test.each([
  [{ expression: "size(routes) < 5", paths: ["/a"] }, "does not read route"],
  [{ expression: "route.authenticated", paths: ["admin/*"] }, "no plain path"],
  [{ expression: "route.authenticated || !oldRoute.authenticated" }, "null for a new route"],
  [{ expression: "now.getHours('Europe/Berln') < 8" }, "Europe/Berlin"],
  [{ expression: "route.timeout < 5" }, "does not apply"],
  [{ expression: "route.autenticated" }, "authenticated"],
])("%j is refused", async (validation, cause) => {
  const { codes, text } = await judged(
    { ...shipped("min-tls"), spec: { validations: [{ name: "a", ...validation }] } },
    merged,
  );
  expect(codes).toEqual(["error PW600"]);
  expect(text).toContain(cause);
});

test.each([
  [{ gateways: ["shared"] }, "it has no rule"],
  [{ profile: "baseline", gateways: ["red/wbe"] }, "no Gateway that exists"],
  [{ profile: "baseline", namespaceSelector: { matchLabels: { tennant: "red" } } }, "no namespace that exists"],
])("the author of %j is told that it does nothing", async (spec, cause) => {
  const { codes, text } = await judged({ ...shipped("min-tls"), spec }, merged);
  expect(codes).toEqual(["info PW638"]);
  expect(text).toContain(cause);
});
