import { describe, expect, test, vi } from "vitest";
import { policyOf } from "../../src/patch/policy.js";
import { replay } from "../../src/patch/replay.js";
import { add, hcm, onCluster, onListener, onRoutes, policy, storeCluster, stored } from "../support/policies.js";
import { shop, shopBase, storing, verdictOn, withBases } from "./harness.js";

const [route] = shop.objects.list("HTTPRoute");
const edited = { before: route, after: { ...route, spec: { ...route.spec, hostnames: ["other.example.com"] } } };

/** A world whose twin answers that the change has the effect of these operations on the base. */
function translating(config, ...policies) {
  const after = Array.isArray(config)
    ? replay(shopBase.config, [policyOf(policy(config))], shop.schema).config
    : config;
  const found = (base) => (base ? { kind: "found", base: { ...shopBase, config: base } } : { kind: "absent" });
  const whatIf = vi.fn(async () => new Map([["shop/edge", { before: found(shopBase.config), after: found(after) }]]));
  return withBases(storing(shop, ...policies), { whatIf });
}

const newRoute = onRoutes(
  add("/virtual_hosts/0/routes/0", { name: "new", match: { path: "/new" }, route: { cluster: storeCluster } }),
);
const timeout = stored(onRoutes(add("/virtual_hosts/0/routes/0/route/timeout", "5s")));

test("a stored position that comes to mean another route is reported with both", async () => {
  const { allowed, codes, text } = await verdictOn(edited, translating([newRoute], timeout));
  expect([allowed, codes]).toEqual([true, ["warning PW402"]]);
  expect(text).toMatch(/from route "httproute\/shop\/store\/rule\/0[^"]*" to route "new"/);
});

test("a selector by name follows its route", async () => {
  const jsonPath = "$..routes[?(@.name =~ 'store/rule/0')]";
  const pinned = stored(onRoutes({ op: "add", jsonPath, path: "/route/timeout", value: "5s" }));
  expect((await verdictOn(edited, translating([newRoute], pinned))).codes).toEqual([]);
});

test("a stored policy that loses its target is named, and denies nothing", async () => {
  const world = translating(
    shopBase.config.remove("Cluster", storeCluster),
    stored(onCluster(add("/connect_timeout", "1s"))),
  );
  const { allowed, findings } = await verdictOn({ before: route }, world);
  expect(allowed).toBe(true);
  expect(findings).toMatchObject([{ code: "PW401", policy: "shop/stored" }]);
});

test("so is one whose Gateway goes", async () => {
  const verdict = await verdictOn({ before: shop.objects.list("Gateway")[0] }, translating(undefined, timeout));
  expect(verdict.codes).toEqual(["warning PW401"]);
});

test("a native setting that a stored patch overrides is reported with both values", async () => {
  const slashes = (value: string) => onListener(add(`${hcm}/path_with_escaped_slashes_action`, value));
  const world = translating([slashes("REJECT_REQUEST")], stored(slashes("KEEP_UNCHANGED")));
  const { codes, text } = await verdictOn(edited, world);
  expect(codes).toEqual(["warning PW404"]);
  expect(text).toMatch(/REJECT_REQUEST.*KEEP_UNCHANGED/);
});

test("a change is denied when a stored patch makes Envoy refuse its result", async () => {
  const host = (name: string) => onRoutes(add("/virtual_hosts/-", { name, domains: ["other.example.com"] }));
  const verdict = await verdictOn(edited, translating([host("native")], stored(host("patched"))));
  expect(verdict.allowed).toBe(false);
  expect(verdict.findings[0].policy).toBe("shop/stored");
});

test("the twin is asked about a Gateway without patches, but not about a change that translates to nothing", async () => {
  const [unpatched, patched] = [translating([]), translating([], timeout)];
  await verdictOn(edited, unpatched);
  await verdictOn({ before: route, after: { ...route, status: {} } }, patched);
  await verdictOn({ before: route, after: structuredClone(route) }, patched, { dryRun: true });
  expect(unpatched.bases.whatIf).toHaveBeenCalledOnce();
  expect(patched.bases.whatIf).not.toHaveBeenCalled();
});

test("without a twin, a change to a patched Gateway is unverified", async () => {
  expect((await verdictOn(edited, storing(shop, timeout))).codes).toEqual(["warning PW801"]);
});

describe("rules that trade places", () => {
  const table = shopBase.config.get("RouteConfiguration", "shop/edge/http");
  const named = (rule: number, path: string) => ({
    name: `httproute/shop/store/rule/${rule}/match/0/*`,
    match: { path },
    route: { cluster: `httproute/shop/store/rule/${rule}` },
  });
  const baseWith = (...paths: string[]) => {
    const virtual_hosts = [{ name: "all", domains: ["*"], routes: paths.map((path, rule) => named(rule, path)) }];
    const second = { ...shopBase.config.get("Cluster", storeCluster), name: "httproute/shop/store/rule/1" };
    const config = shopBase.config.replace("RouteConfiguration", table.name, { ...table, virtual_hosts });
    return {
      kind: "found",
      base: { ...shopBase, config: config.remove("Cluster", second.name).add("Cluster", second) },
    };
  };
  const onRule = (rule: number) => onCluster(add("/connect_timeout", "1s"), `httproute/shop/store/rule/${rule}`);

  test.each([
    ["are told to move a patch on one cluster", ["/b", "/a"], [onRule(0)], ["warning PW409"]],
    ["do not move one that is on both", ["/b", "/a"], [onRule(0), onRule(1)], []],
    ["are not a rule whose match is edited", ["/c", "/b"], [onRule(0)], []],
    ["are not a rule added at the end", ["/a", "/b", "/c"], [onRule(0)], []],
  ])("%s", async (_, paths, patches, codes) => {
    const answer = { before: baseWith("/a", "/b"), after: baseWith(...paths) };
    const world = withBases(storing(shop, stored(patches)), { whatIf: async () => new Map([["shop/edge", answer]]) });
    expect((await verdictOn(edited, world)).codes).toEqual(codes);
  });
});

test("a file that Envoy Gateway's own config newly needs is unverified, unless every proxy has it", async () => {
  const reading = (filename: string) =>
    translating([onListener(add(`${hcm}/local_reply_config`, { body_format: { text_format_source: { filename } } }))]);
  expect((await verdictOn(edited, reading("/var/pages/error.html"))).codes).toContain("warning PW830");
  expect((await verdictOn(edited, reading("/certs/ca.crt"))).codes).not.toContain("warning PW830");
});
