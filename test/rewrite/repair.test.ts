import { expect, test } from "vitest";
import { admit, hcm, httpFilter, managerOf, patched, policy, shop, shopV2, worldOf } from "./world.js";

const repaired = (operations, gateway = shop) => admit(policy({ rewrite: "repair" }, operations), worldOf(gateway));
const add = (path, value, more = {}) => ({ op: "add", path, value, ...more });
const secureManager = "/filter_chains/0/filters/0/typed_config";
const https = { name: "shop/edge/https" };

test.each([
  [
    "a camelCase pointer",
    add("/defaultFilterChain/filters/0/typedConfig/streamIdleTimeout", "5s"),
    { path: `${hcm}/stream_idle_timeout` },
  ],
  [
    "a camelCase JSONPath",
    add("/via", "x", { jsonPath: "$.defaultFilterChain.filters[?(@.name != 'aB')].typedConfig" }),
    { jsonPath: "$.default_filter_chain.filters[?(@.name != 'aB')].typed_config" },
  ],
  [
    "camelCase around a map key",
    add("/metadata/filterMetadata/myKey", { innerKey: 1 }),
    { path: "/metadata/filter_metadata/myKey", value: { innerKey: 1 } },
  ],
  ["5m", add(`${hcm}/stream_idle_timeout`, "5m"), { value: "300s" }],
  ["1h30m", add(`${hcm}/stream_idle_timeout`, "1h30m"), { value: "5400s" }],
  [
    "durations deep in a value",
    add(`${hcm}/common_http_protocol_options`, { idleTimeout: "250ms", max_stream_duration: "2m" }),
    { value: { idleTimeout: expect.stringMatching(/^0.250?s$/), max_stream_duration: "120s" } },
  ],
  [
    "an enum in lower case",
    add(`${hcm}/path_with_escaped_slashes_action`, "keep_unchanged"),
    { value: "KEEP_UNCHANGED" },
  ],
  [
    "an enum as Envoy Gateway's API spells it",
    add(`${hcm}/path_with_escaped_slashes_action`, "KeepUnchanged"),
    { value: "KEEP_UNCHANGED" },
  ],
  ["a replace of an absent field", { op: "replace", path: `${hcm}/via`, value: "x" }, { op: "add" }],
  ["filter_chains on plain HTTP", add(`${secureManager}/via`, "x"), { path: `${hcm}/via` }],
  ["default_filter_chain on HTTPS", add(`${hcm}/via`, "x", https), { path: `${secureManager}/via` }],
  [
    "a filter appended after the router",
    add(`${hcm}/http_filters/-`, httpFilter("cors")),
    { path: `${hcm}/http_filters/-2` },
  ],
  [
    "several typos at once",
    { op: "replace", path: "/filterChains/0/filters/0/typedConfig/requestTimeout", value: "1m" },
    { op: "add", path: `${hcm}/request_timeout`, value: "60s" },
  ],
])("repairs %s", async (_title, operation, expected) => {
  const result = await repaired([operation]);
  expect(result.operations).toMatchObject([expected]);
  expect(result, result.text).toMatchObject({ allowed: true, codes: ["PW720"] });
});

test.each([
  ["Listener", "tcp-80", shop, "shop/edge/http"],
  ["Listener", "tcp-443", shop, "shop/edge/https"],
  ["RouteConfiguration", "http-80", shop, "shop/edge/http"],
  ["Listener", "shop/edge/http", shopV2, "tcp-80"],
  ["Listener", "shop/edge/https", shopV2, "tcp-443"],
  ["RouteConfiguration", "shop/edge/http", shopV2, "http-80"],
])("renames %s %s for the other scheme", async (type, name, gateway, expected) => {
  const operation = type === "Listener" ? add("/tcp_backlog_size", 5) : add("/response_headers_to_remove", ["server"]);
  const { object, allowed } = await repaired([{ ...operation, type, name }], gateway);
  expect([object.spec.jsonPatches[0].name, allowed]).toEqual([expected, true]);
});

test.each([
  ["a duration without a unit", add(`${hcm}/stream_idle_timeout`, "300")],
  ["a misspelt enum", add(`${hcm}/path_with_escaped_slashes_action`, "KEEP")],
  ["a misspelt field", { op: "replace", path: `${hcm}/vai`, value: "x" }],
  ["a replace of an absent list item", { op: "replace", path: `${hcm}/http_filters/3`, value: httpFilter("cors") }],
  ["a misspelt listener", add("/tcp_backlog_size", 5, { name: "shop/edge/htp" })],
  ["a port that nothing listens on", add("/tcp_backlog_size", 5, { name: "tcp-81" })],
  ["one typo beside a fault", add("/defaultFilterChain/filters/0/typedConfig/streamIdleTimeout", "soon")],
])("leaves %s as written, to be denied", async (_title, operation) => {
  const written = policy({ rewrite: "repair" }, [operation]);
  const { object, allowed } = await admit(written);
  expect(object).toBe(written);
  expect(allowed).toBe(false);
});

test("does not choose among several filter chains", async () => {
  const [chain] = shop.config.get("Listener", https.name).filter_chains;
  const second = { ...chain, name: "second", filter_chain_match: { server_names: ["b.example.com"] } };
  const config = patched(policy({}, [add("/filter_chains/-", second, https)]));
  expect((await repaired([add(`${hcm}/via`, "x", https)], { ...shop, config })).codes).toEqual([]);
});

test("filters appended after the router keep their order before it", async () => {
  const { object } = await repaired(["a", "b"].map((name) => add(`${hcm}/http_filters/-`, httpFilter(name))));
  expect(managerOf(patched(object)).http_filters.map(({ name }) => name)).toEqual([
    "a",
    "b",
    "envoy.filters.http.router",
  ]);
});

test("an append that a later operation puts right is left alone", async () => {
  const move = { op: "move", from: `${hcm}/http_filters/1`, path: `${hcm}/http_filters/0` };
  expect(await repaired([add(`${hcm}/http_filters/-`, httpFilter("a")), move])).toMatchObject({
    allowed: true,
    codes: [],
  });
});
