import { describe, expect, test } from "vitest";
import { explain } from "../../src/findings/finding.js";
import { review, reviewStored } from "../../src/review/review.js";
import { shop, signal, storing, withBases } from "../review/harness.js";
import { add, hcm, onCluster, onListener, onRoutes, patch, policy } from "../support/policies.js";
import {
  any,
  blueCluster,
  byRed,
  cluster,
  guardedBy,
  host,
  listener,
  merged,
  redCluster,
  route,
  table,
} from "./world.js";

/** RBAC in which `dev` has what `rules` say, each as `resource namespace name` with its tail left out for all. */
const allowing = (world, ...rules: string[]) => ({
  ...world,
  options: { anyOrderRequesters: ["flux"], ownAccount: "patchwarden" },
  mayDo: async (_requester, { resource, namespace = "-", name = "-" }) =>
    rules.some((rule) => `${resource} ${namespace} ${name} `.startsWith(`${rule} `)),
});

async function asked(change, world, username: string | null = "dev", groups: string[] = []) {
  const requester = username ? { username, groups } : undefined;
  const { findings } = await review({ change: change.kind ? { after: change } : change, requester }, world, signal);
  const own = findings.filter(({ code }) => code.startsWith("PW43"));
  return {
    codes: [...new Set(own.map(({ severity, code }) => `${severity} ${code}`))],
    text: own.map(explain).join("\n"),
  };
}

const codesOf = async (...args: Parameters<typeof asked>) => (await asked(...args)).codes;

const blueRoutes = "$.virtual_hosts[*].routes[?(@.name =~ '^httproute/blue/')]";
const hijack = table({ op: "replace", jsonPath: blueRoutes, path: "/route/cluster", value: redCluster });
const header = [{ header: { key: "x-a", value: "b" } }];
const lua = {
  name: "lua",
  typed_config: any("filters.http.lua.v3.Lua", {
    default_source_code: { inline_string: "function envoy_on_request(h) end" },
  }),
};
const waiting = { metadata: { annotations: { "patchwarden.dev/await-target": "true" } } };

describe("another namespace's config", () => {
  const ownRoute = { match: { prefix: "/" }, route: { cluster: redCluster } };
  const reaching = {
    "its route's backend": hijack,
    "its route, by position": table(add("/virtual_hosts/0/routes/0/route/timeout", "1s")),
    "a route ahead of its own": table(add("/virtual_hosts/0/routes/0", { ...ownRoute, match: { path: "/login" } })),
    "its virtual host": table(add("/virtual_hosts/0/response_headers_to_add", header)),
    "the shared table": table(add("/response_headers_to_add", header)),
    "the shared listener": listener(add("/per_connection_buffer_limit_bytes", 1024)),
    "its cluster": cluster("/connect_timeout", "1s", blueCluster),
    "its cluster, as a backend": route("/route/cluster", blueCluster, "replace"),
    "its cluster, as a mirror": route("/route/request_mirror_policies", [{ cluster: blueCluster }]),
    "its cluster's name": patch("Cluster", "x", add("", { name: blueCluster, connect_timeout: "1s" })),
    "a copy of its route": table({
      op: "copy",
      from: "/virtual_hosts/0/routes/0/match",
      path: "/virtual_hosts/1/routes/0/match",
    }),
  };

  test.each(Object.entries(reaching))("%s takes the right to change it", async (_name, operation) => {
    const denied = await asked(byRed(operation), allowing(merged, "httproutes red", "gateways red"));
    expect(denied.codes).toEqual(["error PW430"]);
    expect(denied.text).toMatch(/the namespace blue, where dev may not change the (HTTPRoute|Gateway)/);
    expect(await codesOf(byRed(operation), allowing(merged, "httproutes blue", "gateways blue"))).toEqual([]);
    const offline = await asked(byRed(operation), merged, null);
    expect(offline.codes).toEqual(["warning PW432"]);
    expect(offline.text).toContain("the namespace blue");
  });

  test.each([
    route("/route/timeout", "5s"),
    host("/response_headers_to_add", header),
    host("/routes/0", { ...ownRoute, match: { path: "/extra" } }),
    cluster("/connect_timeout", "1s"),
    table({ op: "test", path: "/virtual_hosts/0/domains/0", value: "blue.example.com" }),
  ])("a tenant's own config takes none: %#", async (operation) => {
    expect(await codesOf(byRed(operation), allowing(merged))).toEqual([]);
    expect(await codesOf(byRed(operation), merged, null)).toEqual([]);
  });

  test("a Gateway's namespace may set up its listener, but not the routes of its guests", async () => {
    const { base } = await shop.bases.current("shop/edge", signal);
    const guests = structuredClone(base.config.get("RouteConfiguration", "shop/edge/http"));
    for (const { metadata } of guests.virtual_hosts.flatMap(({ routes }) => routes))
      metadata.filter_metadata["envoy-gateway"].resources[0].namespace = "guest";
    const config = base.config.replace("RouteConfiguration", "shop/edge/http", guests);
    const world = allowing(withBases(shop, { current: async () => ({ kind: "found", base: { ...base, config } }) }));
    expect(await codesOf(policy(onListener(add(`${hcm}/merge_slashes`, false))), world)).toEqual([]);
    expect(await codesOf(policy(onRoutes(add("/virtual_hosts/0/routes/0/route/timeout", "1s"))), world)).toEqual([
      "error PW430",
    ]);
    const emptied = onListener(add(`${hcm}/rds/route_config_name`, "other"));
    expect(await codesOf(policy(emptied), world)).toEqual(["error PW430"]);
  });

  test("a right to the route by name is enough, and one to another route is not", async () => {
    expect(await codesOf(byRed(hijack), allowing(merged, "httproutes blue app"))).toEqual([]);
    expect(await codesOf(byRed(hijack), allowing(merged, "httproutes blue other"))).toEqual(["error PW430"]);
  });

  test("a GitOps controller's rights vouch for nobody, and system:masters needs no asking", async () => {
    expect(await codesOf(byRed(hijack), allowing(merged, "httproutes"), "flux")).toEqual(["warning PW432"]);
    expect(await codesOf(byRed(hijack), allowing(merged), "flux")).toEqual(["error PW430"]);
    expect(await codesOf(byRed(hijack), merged, "admin", ["system:masters"])).toEqual([]);
  });

  test("what is stored only warns, and excuses nothing new", async () => {
    const before = byRed(hijack);
    const world = allowing(storing(merged, before));
    expect(await codesOf({ before, after: byRed([route("/route/timeout", "5s"), hijack]) }, world)).toEqual([
      "warning PW430",
    ]);
    expect(await codesOf({ before, after: byRed([hijack, reaching["its cluster"]]) }, world)).toContain("error PW430");
    expect(await codesOf({ before }, world)).toEqual([]);
    const audited = await reviewStored(before, world, signal);
    expect(audited.allowed).toBe(true);
    expect(audited.findings.map(({ code }) => code)).toContain("PW432");
  });

  test("patchwarden's own account takes no right that the author's version did not", async () => {
    const update = (before) =>
      codesOf({ before, after: byRed(hijack) }, allowing(storing(merged, before)), "patchwarden");
    expect(await update(byRed(route("/route/timeout", "5s")))).toEqual(["error PW430"]);
    expect(await update(byRed(reaching["its cluster"]))).toEqual(["warning PW430"]);
  });

  test("an API server that gives no answer admits nothing", async () => {
    const world = { ...merged, mayDo: () => Promise.reject(new Error("no answer")) };
    await expect(asked(byRed(hijack), world)).rejects.toThrow("no answer");
  });
});

describe("the proxy itself", () => {
  const loopback = { endpoint: { address: { socket_address: { address: "127.0.0.1", port_value: 19000 } } } };
  const privileged = {
    code: onListener(add(`${hcm}/http_filters/0`, lua)),
    files: onRoutes(add("/response_headers_to_add", [{ header: { key: "x-a", value: "%ENVIRONMENT(A)%" } }])),
    upstreams: patch(
      "Cluster",
      "admin",
      add("", { name: "admin", load_assignment: { cluster_name: "admin", endpoints: [{ lb_endpoints: [loopback] }] } }),
    ),
  };

  test.each(Object.entries(privileged))("%s takes the right to change the GatewayClass", async (rule, operation) => {
    const denied = await asked(policy(operation), allowing(shop, "httproutes", "gateways"));
    expect(denied.codes).toEqual(["error PW431"]);
    expect(denied.text).toContain(`exception for the rule ${rule}`);
    expect(await codesOf(policy(operation), allowing(shop, "gatewayclasses - eg"))).toEqual([]);
    expect(await codesOf(policy(operation), shop, null)).toEqual([]);
  });

  test("a namespace's patch to its own Gateway is quiet", async () => {
    const own = [onListener(add("/per_connection_buffer_limit_bytes", 1024)), onCluster(add("/connect_timeout", "1s"))];
    expect(await codesOf(policy(own), allowing(shop))).toEqual([]);
  });

  const later = "shop/edge/later";
  test.each([
    [onListener(add(`${hcm}/http_filters/0`, lua), later), true],
    [onListener({ op: "add", jsonPath: "$..http_filters[0]", value: lua }, later), true],
    [onRoutes(add("/virtual_hosts/0/routes/0/direct_response/body/filename", "/etc/hostname"), later), true],
    [onListener({ op: "copy", from: "/name", path: "/stat_prefix" }, later), true],
    [onListener(add(`${hcm}/http_filters/0/typed_config/inline_code`, "x = 1"), later), true],
    [patch("Secret", "shop/later", { op: "remove", path: "/tls_certificate" }), true],
    [onListener(add(`${hcm}/merge_slashes`, true), later), false],
    [onRoutes({ op: "add", jsonPath: "$..routes[*].route", path: "/timeout", value: "5s" }, later), false],
  ])("an operation that waits for its target is judged by its text: %#", async (operation, isDenied) => {
    expect(await codesOf(policy(operation, waiting), allowing(shop))).toEqual(isDenied ? ["error PW431"] : []);
  });

  test("so is one whose gateway's config is unknown", async () => {
    const blind = withBases(shop, { current: async () => ({ kind: "unknown", reason: "no twin" }) });
    expect(await codesOf(policy(privileged.code), allowing(blind))).toEqual(["error PW431"]);
  });

  test("on a shared proxy, one that waits must name what it is for", async () => {
    const wait = (jsonPath) => byRed(table({ op: "add", jsonPath, path: "/route/timeout", value: "5s" }), waiting);
    const named = (name) => wait(`$.virtual_hosts[*].routes[?(@.name =~ '^httproute/${name}/next/')]`);
    expect(await codesOf(named("red"), allowing(merged))).toEqual([]);
    expect(await codesOf(named("blue"), allowing(merged))).toEqual(["error PW430"]);
    expect(await codesOf(wait("$.virtual_hosts[7].routes[0]"), allowing(merged))).toEqual(["error PW431"]);
  });

  test("a plain mistake is not buried", async () => {
    expect(await codesOf(policy(onListener(add(`${hcm}/http_filters/0`, lua), later)), allowing(shop))).toEqual([]);
  });
});

test.each([
  [{ profile: "privileged" }, []],
  [{ exceptions: [{ policies: ["red/*"], rules: ["ownership"], reason: "agreed" }] }, []],
  [{ exceptions: [{ users: ["dev"], reason: "agreed" }] }, []],
  [{ exceptions: [{ policies: ["red/*"], rules: ["code"], reason: "agreed" }] }, ["error PW430"]],
  [{ exceptions: [{ policies: ["red/*"], reason: "over", expires: "2001-01-01T00:00:00Z" }] }, ["error PW430"]],
  [{ profile: "privileged", namespaceSelector: { matchLabels: { tenant: "blue" } } }, ["error PW430"]],
  [{ profile: "baseline" }, ["error PW430"]],
  [{ profile: "restricted", action: "Audit" }, ["error PW430"]],
  [{ maxOperations: 5 }, ["error PW430"]],
])("a guardrail grants more only where it says so: %j", async (spec, codes) => {
  expect(await codesOf(byRed(hijack), allowing(guardedBy(spec)))).toEqual(codes);
});
