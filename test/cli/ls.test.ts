import { describe, expect, test } from "vitest";
import { unlimited } from "../../src/lib/budget.js";
import { valueAt } from "../../src/lib/json.js";
import { dialectOf, locate } from "../../src/patch/jsonpath/index.js";
import {
  admit,
  merged,
  merging,
  onMergedClass,
  patched,
  policy as annotatedPolicy,
  schema,
  shop,
  shopV2,
  worldOf,
} from "../rewrite/world.js";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, onRoutes, policy } from "../support/policies.js";

const sources = (world = "shop", dump = "config-dump.json") => [
  ...["--base", corpus(`worlds/${world}/${dump}`)],
  ...["--resources", corpus(`worlds/${world}/stored.yaml`)],
];
const items = async (...args) => JSON.parse((await patchwarden("ls", ...args, "-o", "json")).stdout).items;

test("shows each route with its owner, and the merge and JSONPath that select it", async () => {
  expect(await patchwarden("ls", "routes", "--match", "/API", ...sources())).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(
      [
        "shop/edge: routes in RouteConfiguration shop/edge/http",
        "  httproute/shop/store/rule/0/match/0/shop_example_com  shop.example.com /api -> 10.99.0.1:8080  (HTTPRoute shop/store)",
        '    merge:    {scope: route, select: {listener: http, hostname: shop.example.com, httpRoute: shop/store, rule: "0"}}',
        "    jsonPath: $.virtual_hosts[?(@.name == 'shop/edge/http/shop_example_com')].routes[?(@.name == 'httproute/shop/store/rule/0/match/0/shop_example_com')]",
        "\n",
      ].join("\n"),
    ),
  });
});

test("a listener that Gateways share names them all, and so do its filters, but not one of a policy", async () => {
  const shared = (await items(...sources("merged"))).filter(({ sharedWith }) => sharedWith.length > 0);
  expect(shared.map(({ name, owner, sharedWith }) => [name, [owner, ...sharedWith].sort()])).toEqual(
    ["blue/web/http", "envoy.filters.network.http_connection_manager", "envoy.filters.http.router"].map((name) => [
      name,
      ["Gateway blue/web", "Gateway red/web"],
    ]),
  );
  expect((await patchwarden("ls", "listeners", ...sources("merged"))).stdout).toContain(
    "(Gateway red/web, shared with Gateway blue/web)",
  );
});

const fragments = {
  listener: { tcp_backlog_size: 5 },
  connectionManager: { via: "edge" },
  httpFilter: { is_optional: true },
  virtualHost: { response_headers_to_remove: ["a"] },
  route: { response_headers_to_remove: ["a"] },
  cluster: { alt_stat_name: "a" },
};

describe.each([
  ["the shop", shop, sources(), {}],
  ["names by port", shopV2, sources("shop", "config-dump-name-scheme-v2.json"), {}],
  ["a dump alone", shop, ["--config-dump", corpus("worlds/shop/config-dump.json")], {}],
  ["merged Gateways", merged, sources("merged"), onMergedClass],
])("on %s", (_what, gateway, flags, target) => {
  test("each JSONPath selects one element, and each merge changes it", async () => {
    const listed = await items(...flags);
    expect([...new Set(listed.map(({ kind }) => kind))]).toEqual([
      "listeners",
      "filters",
      "hosts",
      "routes",
      "clusters",
    ]);
    for (const { name, patch, merge } of listed) {
      const resourceIn = (config) => config.get(patch.type.split(".").at(-1), patch.name);
      const paths = patch.jsonPath
        ? locate(patch.jsonPath, resourceIn(gateway.config), dialectOf(schema), unlimited())
        : [[]];
      expect(paths, name).toHaveLength(1);
      const fragment = fragments[merge.scope];
      const { object, text } = await admit(
        annotatedPolicy(merging({ ...merge, merge: fragment }), [], target),
        worldOf(gateway),
      );
      expect(valueAt(resourceIn(patched(object, gateway.config)), ...paths[0]), text).toMatchObject(fragment);
    }
  });
});

test("what a patch adds is that policy's, and its text steers no terminal", async () => {
  const route = { name: "a\u001b]0;b", match: { path: "/healthz" }, direct_response: { status: 200 } };
  const args = ["routes", file(policy(onRoutes(add("/virtual_hosts/0/routes/0", route)))), ...sources()];
  expect((await items(...args))[0]).toMatchObject({ name: route.name, owner: "EnvoyPatchPolicy shop/p", merge: null });
  expect((await patchwarden("ls", ...args)).stdout).toContain(
    "a\\u001b]0;b  shop.example.com /healthz (exact) -> response 200",
  );
});

test.each([
  [["--gateway", "shop/egde"], 'there is no gateway "shop/egde": use "shop/edge"'],
  [["--gateway", "other"], 'use one that exists: "shop/edge"'],
  [["rutes"], 'neither a file nor a kind: use "routes"'],
])("exits 2 for %j, and says what there is", async (args, message) => {
  expect(await patchwarden("ls", ...args, ...sources())).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});
