import { describe, expect, test } from "vitest";
import { storing } from "../review/harness.js";
import { add } from "../support/policies.js";
import { admission, any, byRed, guardedBy, judged, merged, redCluster, route, table } from "./world.js";

const restricted = guardedBy({ profile: "restricted" });
const timeoutAt = (jsonPath) => byRed(table({ op: "add", jsonPath, path: "/route/timeout", value: "1s" }));
const owner = "@.metadata.filter_metadata['envoy-gateway'].resources[0].namespace == 'red'";
const operationOf = ({ object }) => object.spec.jsonPatches[0].operation;

test.each([
  "$.virtual_hosts[*].routes[?(@.name =~ '^httproute/red/')]",
  "$..routes[?(@.name =~ '^(httproute|grpcroute)/red/')]",
  "$..routes[?(@.name =~ /^httproute\\/red\\/app\\/.*/ && @.match.prefix == '/')]",
  "$..[?(@.name == 'httproute/red/app/rule/0/match/0/red_example_com')]",
  `$..routes[?(@.route.cluster == '${redCluster}' || ${owner})]`,
  "$.virtual_hosts[?(@.name =~ '^red/')].routes[*]",
])("%s is stored as written", async (jsonPath) => {
  const verdict = await admission(timeoutAt(jsonPath), restricted);
  expect(verdict, verdict.all).toMatchObject({ allowed: true, codes: [], object: timeoutAt(jsonPath) });
});

test.each([
  "$.virtual_hosts[?(@.domains[0]=='red.example.com')].routes[*]",
  "$.virtual_hosts[?(@.domains[?(@ == 'red.example.com')])].routes[*]",
  "$..routes[?(@.name =~ 'red')]",
  "$..routes[?(@.name =~ '^httproute/red/?')]",
  "$..routes[?(@.name =~ '^httproute/red/|/checkout/')]",
  "$..routes[?(@.name =~ 'red/app' || @.name =~ 'red_example')]",
  "$..routes[?(@.metadata.filter_metadata['envoy-gateway'].resources[?(@.namespace == 'red')])]",
  "$.virtual_hosts[?(@.routes[*].name =~ '^httproute/red/')].routes[*]",
])("%s is denied as written, and admitted once it is confined", async (jsonPath) => {
  expect((await judged(timeoutAt(jsonPath), restricted)).codes).toEqual(["error PW615"]);
  const verdict = await admission(timeoutAt(jsonPath), restricted);
  expect(verdict, verdict.all).toMatchObject({ allowed: true, codes: [] });
  expect(operationOf(verdict).jsonPath).not.toBe(jsonPath);
});

test.each([
  "$.virtual_hosts[?(@.domains[?(@ != 'blue.example.com')])].routes[*]",
  "$..routes[?(@.name =~ '^httproute/red/' || @.match.prefix == '/checkout')]",
])("%s asks for what is to come, and is not rewritten", async (jsonPath) => {
  expect((await admission(timeoutAt(jsonPath), restricted)).codes).toEqual(["error PW615"]);
});

test.each([{ action: "Audit" }, { exceptions: [{ policies: ["red/p"], reason: "it is the platform's" }] }])(
  "nothing is confined under %j",
  async (more) => {
    const written = timeoutAt("$..routes[?(@.name =~ 'red')]");
    expect(await admission(written, guardedBy({ profile: "restricted", ...more }))).toMatchObject({
      allowed: true,
      object: written,
    });
  },
);

test("a position is denied as written, and becomes a name", async () => {
  const written = byRed(table(add("/virtual_hosts/1/routes/0/route/timeout", "1s")));
  expect((await judged(written, restricted)).codes).toEqual(["error PW616"]);
  const verdict = await admission(written, restricted);
  expect(verdict).toMatchObject({ allowed: true, codes: [] });
  expect(operationOf(verdict).jsonPath).toContain("httproute/red/app/rule/0/match/0/red_example_com");
});

test.each([
  ["$.virtual_hosts[1].routes[?(@.name =~ '^httproute/red/')]", "PW616", true],
  ["$.virtual_hosts[1:].routes[?(@.name =~ '^httproute/red/')]", "PW615", false],
  ["$[?(@[0].domains[0] == 'blue.example.com')][*].routes[?(@.name =~ '^httproute/red/')]", "PW615", true],
])("%s would stop applying when a neighbour leaves", async (jsonPath, code, isRewritten) => {
  expect((await judged(timeoutAt(jsonPath), restricted)).codes).toEqual([`error ${code}`]);
  expect((await admission(timeoutAt(jsonPath), restricted)).allowed).toBe(isRewritten);
});

test("the whole map of filters becomes the one key that it sets", async () => {
  const cors = { "envoy.filters.http.cors": any("filters.http.cors.v3.CorsPolicy", { allow_methods: "GET" }) };
  const jsonPath = "$.virtual_hosts[?(@.name =~ '^red/')]";
  const verdict = await admission(
    byRed(table({ op: "add", jsonPath, path: "/typed_per_filter_config", value: cors })),
    restricted,
  );
  expect(verdict.allowed, verdict.all).toBe(true);
  expect(operationOf(verdict).path).toBe("/typed_per_filter_config/envoy.filters.http.cors");
});

test("once other namespaces may attach to a host, its name ties no route", async () => {
  const gateway = structuredClone(merged.objects.get("Gateway", "red", "web"));
  gateway.spec.listeners[0].allowedRoutes.namespaces.from = "All";
  const world = storing(restricted, gateway);
  const written = timeoutAt("$.virtual_hosts[?(@.name =~ '^red/')].routes[*]");
  expect((await judged(written, world)).codes).toEqual(["error PW615"]);
  expect(operationOf(await admission(written, world)).jsonPath).toContain(`routes[?(${owner})]`);
  expect((await judged(byRed(route("/route/timeout", "1s")), world)).codes).toEqual([]);
});

describe("a tenant's merge", () => {
  const maintenance = { direct_response: { status: 503 } };
  test.each([
    { scope: "route", select: { httpRoute: "app" }, merge: { route: { timeout: "5s" } } },
    { scope: "route", select: { hostname: "red.example.com" }, merge: { route: { timeout: "5s" } } },
    { scope: "route", merge: { route: { timeout: "5s" } } },
    { scope: "route", merge: maintenance },
    { scope: "route", add: { name: "down", match: { path: "/down" }, ...maintenance } },
    { scope: "virtualHost", merge: { include_request_attempt_count: true } },
    { scope: "cluster", merge: { connect_timeout: "1s" } },
  ])("reaches only its own with %j", async (merge) => {
    const annotations = { "patchwarden.dev/merge": JSON.stringify({ version: 1, merges: [merge] }) };
    const verdict = await admission(byRed([], { metadata: { annotations } }), restricted);
    expect(verdict, verdict.all).toMatchObject({ allowed: true, codes: [] });
    expect(verdict.object.spec.jsonPatches).not.toEqual([]);
    expect(verdict.all).not.toMatch(/PW112|PW7[13]/);
  });
});
