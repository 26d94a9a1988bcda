import { expect, test } from "vitest";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, policy, stored } from "../support/policies.js";
import { filter } from "../traffic/configs.js";

const shop = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];

async function traced(...args) {
  const { stdout, stderr, status } = await patchwarden("trace", ...args, "-o", "json");
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return JSON.parse(stdout);
}

test("gives the listener, the route, its owner and the backend", async () => {
  expect(await traced("https://shop.example.com//api/x?y", ...shop)).toMatchObject({
    gateway: "shop/edge",
    listener: "shop/edge/https",
    route: "httproute/shop/store/rule/0/match/0/shop_example_com",
    owner: "shop/store",
    clusters: ["httproute/shop/store/rule/0"],
    protections: ["tls"],
    upstreamPath: "/api/x?y",
    before: null,
  });
});

test("says so where Envoy would refuse the stored config", async () => {
  const twice = file(stored(onRoutes(add("/virtual_hosts/0/domains/-", "shop.example.com"))));
  const caveatsWith = async (...more) => (await traced("http://shop.example.com/", ...shop, ...more)).caveats;
  expect(await caveatsWith()).toEqual([]);
  expect(await caveatsWith("--resources", twice)).toEqual([expect.stringMatching(/refuse RouteConfiguration .*PW211/)]);
});

test("has nulls where a request gets no further", async () => {
  expect(await traced("http://shop.example.com/", "-H", "Host: other", ...shop)).toMatchObject({
    listener: "shop/edge/http",
    route: null,
    owner: null,
    clusters: [],
    status: 404,
  });
  expect(await traced("tcp://shop.example.com:5432", ...shop)).toMatchObject({ listener: null, outcome: "closed" });
});

test("names the patches on the way, and no others", async () => {
  const timeout = (index) => onRoutes(add(`/virtual_hosts/0/routes/${index}/route/timeout`, "9s"));
  const patches = [
    timeout(1),
    timeout(0),
    onCluster(add("/connect_timeout", "1s")),
    onListener(add("/stat_prefix", "a"), "shop/edge/https"),
  ];
  const way = await traced("http://shop.example.com/api", ...shop, "--resources", file(stored(patches)));
  expect(way.patches.map(({ place }) => place)).toEqual(["spec.jsonPatches[1]", "spec.jsonPatches[2]"]);
});

test("shows a proposed change before, after, and on the connections that it drains", async () => {
  const rbac = file(policy(onListener(add(`${hcm}/http_filters/0`, filter("deny", "rbac.v3.RBAC", { rules: {} })))));
  expect(await traced("http://shop.example.com/", rbac, ...shop)).toMatchObject({
    before: { protections: [] },
    protectionDetails: [{ kind: "rbac", owner: "EnvoyPatchPolicy shop/p" }],
    draining: [{ protections: [] }],
  });
});

test("a route that a patch adds is the policy's, and its missing cluster gives 503", async () => {
  const route = { name: "new\u0007", match: { prefix: "/new" }, route: { cluster: "nowhere" } };
  const args = [
    "http://shop.example.com/new",
    file(policy(onRoutes(add("/virtual_hosts/0/routes/0", route)))),
    ...shop,
  ];
  expect(await traced(...args)).toMatchObject({ owner: "shop/p", ownerKind: "EnvoyPatchPolicy", status: 503 });
  expect((await patchwarden("trace", ...args)).stdout).toContain("new\\u0007");
});

test("an escaped slash gets 307 on old connections and the backend on new ones", async () => {
  const couchdb = (name) => corpus(`worlds/couchdb/${name}`);
  const args = [
    "http://couchdb.example.com/db/a%2Fb",
    "--config-dump",
    couchdb("draining-unpatched.json"),
    "--resources",
    couchdb("stored.yaml"),
  ];
  expect(await traced(...args)).toMatchObject({
    outcome: "forward",
    upstreamPath: "/db/a%2Fb",
    draining: [{ status: 307, location: "/db/a/b" }],
  });
  expect((await patchwarden("trace", ...args)).stdout).toMatch(/New connections[^]*Backend[^]*Old connections[^]*307/);
});

test.each([
  [["shop.example.com/"], "must start with http://"],
  [["http://me:secret@shop/"], "user or a password"],
  [["tcp://shop"], "needs a port"],
  [["http://shop", "-H", "secret"], "header 1 is not"],
  [["http://shop", "-X", "G T"], "not a method"],
  [["http://shop", "--gateway", "shop/edg"], "shop/edg"],
])("%j is refused", async (args, message) => {
  const { status, stderr } = await patchwarden("trace", ...args, ...shop);
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toContain("secret");
});
