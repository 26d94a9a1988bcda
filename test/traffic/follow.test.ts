import { describe, expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { follow } from "../../src/traffic/request/follow.js";
import { normalisePath } from "../../src/traffic/request/path.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { any, configOf, filter, jwtFilter, listenerOn, needsJwt, send, to } from "./configs.js";

const asEnvoyGateway = { normalize_path: true, merge_slashes: true };
const outcomeOf = (parts, path, request?) => send(configOf(parts), path, request).outcome;

describe("the path", () => {
  test.each([
    ["/a/%2e%2E/b", "/b"],
    ["/a/b/..", "/a/"],
    ["/a//../b", "/a/b"],
    ["/a/..;x/b", "/b"],
    ["/a\\..\\b", "/b"],
    ["/%41%7e%20|", "/A~%20%7C"],
    ["/%%32e", "/%252e"],
    ["/a//b//?x=//../", "/a/b/?x=//../"],
  ])("%s is normalised to %s", (path, normal) =>
    expect(outcomeOf({ manager: asEnvoyGateway, routes: [to("a", "/")] }, path).path).toBe(normal),
  );

  test.each([
    ["KEEP_UNCHANGED", { path: "/db/a%2Fb" }],
    ["UNESCAPE_AND_FORWARD", { path: "/db/a/b" }],
    ["UNESCAPE_AND_REDIRECT", { status: 307, location: "/db/a/b" }],
    ["REJECT_REQUEST", { status: 400 }],
  ])("with an escaped slash, under %s", (path_with_escaped_slashes_action, outcome) => {
    const manager = { ...asEnvoyGateway, path_with_escaped_slashes_action };
    expect(outcomeOf({ manager, routes: [to("a", "/")] }, "/db/a%2Fb")).toMatchObject(outcome);
  });

  test("keeps a dot segment that has parameters on v1.8", () =>
    expect(normalisePath("/a/..;x/b", asEnvoyGateway, loadRelease("v1.8.3").schema).path).toBe("/a/..;x/b"));

  const regex_rewrite = { pattern: { regex: "^/a/(\\w+)" }, substitution: "/\\1/\\1" };
  const template = (fields) => ({ typed_config: fields });
  test.each([
    ["/a", { prefix_rewrite: "/new" }, "/new/b?q"],
    [{ safe_regex: { regex: "/a.*" } }, { prefix_rewrite: "/new" }, "/new?q"],
    ["/a", { regex_rewrite }, "/b/b?q"],
    [
      { path_match_policy: template({ path_template: "/*/{id}" }) },
      { path_rewrite_policy: template({ path_template_rewrite: "/id/{id}" }) },
      "/id/b?q",
    ],
  ])("of %j is rewritten by %j", (match, route, path) =>
    expect(outcomeOf({ routes: [to("a", match, { route })] }, "/a/b?q").path).toBe(path),
  );
});

test.each([
  ["a.example.com:80", "a.example.com"],
  ["B.a.example.com", "*.a.example.com"],
  ["b.example.com", "*.example.com"],
  ["a.example.org", "a.*"],
  ["example.com", "*"],
])("the host %s goes to the virtual host %s", (host, domain) => {
  const domains = ["*", "a.*", "*.example.com", "*.a.example.com", "a.example.com"];
  const hosts = domains.map((name) => ({ domains: [name], routes: [to(name, "/")] }));
  const config = configOf({ hosts, table: { ignore_port_in_host_matching: true } });
  expect(send(config, "/", { headers: { host } }).route.name).toBe(domain);
});

const header = (fields) => ({ prefix: "/", headers: [{ name: "x", ...fields }] });

test.each([
  ["/a", "/ab", {}, false],
  ["/a", "/a?b", {}, true],
  [{ prefix: "/A", case_sensitive: false }, "/ab", {}, true],
  [{ safe_regex: { regex: "/ab?" } }, "/a", {}, true],
  [{ safe_regex: { regex: "/a" } }, "/ab", {}, false],
  [header({ string_match: { exact: "1" }, invert_match: true }), "/", {}, false],
  [header({ string_match: { exact: "1" }, invert_match: true }), "/", { X: "2" }, true],
  [header({ present_match: false }), "/", {}, true],
  [header({ range_match: { start: "1", end: "3" } }), "/", { x: "3" }, false],
  [{ prefix: "/", query_parameters: [{ name: "q", string_match: { exact: "1" } }] }, "/?q=2&q=1", {}, false],
  [{ prefix: "/", cookies: [{ name: "c", string_match: { exact: "1" } }] }, "/", { cookie: 'b=2; c="1"' }, true],
])("%j against %s with %j", (match, path, headers, matches) => {
  const config = configOf({ routes: [to("first", match), to("rest", "/")] });
  expect(send(config, path, { headers }).route.name).toBe(matches ? "first" : "rest");
});

test("each value of a repeated header is matched by itself, but on v1.8 all as one", () => {
  const routes = [to("joined", header({ exact_match: "1,2" })), to("single", header({ exact_match: "2" }))];
  const headers = [
    ["x", "1"],
    ["x", "2"],
  ];
  const request = { scheme: "http", hostname: "a", port: 80, path: "/", method: "GET", headers };
  const routeOn = (version) => follow(request, configOf({ routes }), loadRelease(version).schema).route.name;
  expect(["v1.9.0", "v1.8.3"].map(routeOn)).toEqual(["single", "joined"]);
});

test("a redirect gives its location", () => {
  const routes = [{ match: { prefix: "/old" }, redirect: { https_redirect: true, prefix_rewrite: "/new" } }];
  expect(outcomeOf({ routes }, "/old/a?b", { headers: { host: "shop:80" } })).toMatchObject({
    status: 301,
    location: "https://shop/new/a?b",
  });
});

describe("a filter chain", () => {
  const chain = (name, filter_chain_match) => ({ name, filter_chain_match });
  const inspector = [{ typed_config: any("envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector") }];
  const chosen = (request, listener_filters = inspector) => {
    const filter_chains = [
      chain("wildcard", { server_names: ["*.example.com"] }),
      chain("h2", { server_names: ["a.example.com"], application_protocols: ["h2"] }),
    ];
    const listener = listenerOn(10443, { listener_filters, filter_chains, default_filter_chain: chain("default") });
    return send(Snapshot.of({ Listener: [listener] }), "/", { scheme: "https", port: 443, ...request }).entry.chain.node
      .name;
  };

  test("is chosen by server name and then by protocol, with no way back", () => {
    expect(chosen({ hostname: "a.example.com" })).toBe("h2");
    expect(chosen({ hostname: "x.y.example.com" })).toBe("wildcard");
    expect(chosen({ hostname: "a.example.com", alpn: ["http/1.1"] })).toBe("default");
  });

  test("sees no server name without the TLS inspector", () =>
    expect(chosen({ hostname: "a.example.com" }, [])).toBe("default"));
});

test("the JWT rule that a request matches decides its protection", () => {
  const rules = [{ match: { prefix: "/open" } }, { match: { prefix: "/" }, requires: { provider_name: "idp" } }];
  const config = configOf({ filters: [jwtFilter([], { rules })], routes: [to("a", "/")] });
  expect(["/open", "/shut"].map((path) => send(config, path).protections.map(({ gaps }) => gaps))).toEqual([[], [[]]]);
});

test("a route that names a requirement which the filter lacks is refused", () =>
  expect(outcomeOf({ filters: [jwtFilter()], routes: [to("a", "/", needsJwt("other"))] }, "/").status).toBe(403));

test("ext auth does not check a request that has no route", () => {
  const config = configOf({ filters: [filter("auth", "ext_authz.v3.ExtAuthz")], routes: [to("a", "/a")] });
  expect(["/a", "/b"].map((path) => send(config, path).protections.length)).toEqual([1, 0]);
});

test("what code or chance decides is said, and not guessed", () => {
  const lua = (inline_string) => [filter("lua", "lua.v3.Lua", { default_source_code: { inline_string } })];
  const undecidedBy = (filters) => send(configOf({ filters, routes: [to("a", "/")] })).undecided;
  expect(undecidedBy(lua("function envoy_on_request(h) end"))).toEqual([expect.stringContaining("runs a script")]);
  expect(undecidedBy(lua("function envoy_on_response(h) end"))).toEqual([]);
  expect(undecidedBy([filter("cache", "cache.v3.CacheConfig")])).toHaveLength(1);
  const half = { prefix: "/", runtime_fraction: { default_value: { numerator: 50 } } };
  expect(outcomeOf({ routes: [to("a", half), to("b", "/")] }, "/").kind).toBe("unknown");
});
