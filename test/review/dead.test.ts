import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { compareUpgrade } from "../../src/features/upgrade/index.js";
import { policyOf } from "../../src/patch/policy.js";
import { replay } from "../../src/patch/replay.js";
import { corpus, readCorpus } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, policy, stored } from "../support/policies.js";
import {
  blank,
  bucket,
  deadCases,
  enforced,
  everyRoute,
  filter,
  firstRoute,
  limit,
  lua,
  luaPerRoute,
  script,
} from "./dead-cases.js";
import { shop, shopBase, storing, verdictOn, withBases } from "./harness.js";
import { onEdge } from "./toy-twin.js";

const isDead = (code: string) => /PW(31[0-4]|421)/.test(code);
const policyWith = (entries) => JSON.parse(JSON.stringify(policy(entries)));

describe.each(deadCases)("$name", ({ dead, live, says }) => {
  test("is admitted with a warning", async () => {
    const { allowed, text } = await verdictOn(policyWith(dead));
    expect([allowed, text]).toEqual([true, expect.stringMatching(says)]);
  });

  test("gets none once it works", async () => {
    const { allowed, codes, text } = await verdictOn(policyWith(live));
    expect([allowed, codes.filter((code) => isDead(code) || code.includes("PW303"))], text).toEqual([true, []]);
  });
});

test("no recorded patch that works is called dead", async () => {
  const working = readdirSync(corpus("patches"))
    .map((name) => ({ name, ...readCorpus(`patches/${name}`) }))
    .filter(({ verdict }) => verdict === "allow");
  expect(working.length).toBeGreaterThan(50);
  for (const { name, policy: recorded } of working)
    expect((await verdictOn(recorded)).codes.filter(isDead), name).toEqual([]);
});

/** The shop, as Envoy Gateway would make it if it did what these operations do. */
const baseWith = (...entries) => ({
  kind: "found",
  base: {
    ...shopBase,
    origin: "twin",
    config: replay(shopBase.config, [policyOf(policyWith(entries))], shop.schema).config,
  },
});
const worldOn = (lookup, ...objects) => withBases(storing(shop, ...objects), { current: async () => lookup });

test.each([
  [
    "turns a limit off",
    [filter(limit, enforced)],
    onListener({ op: "remove", path: `${hcm}/http_filters/0/typed_config/filter_enabled` }),
  ],
  [
    "turns a filter off",
    [filter(lua, { default_source_code: script() })],
    onListener(add(`${hcm}/http_filters/0/disabled`, true)),
  ],
  ["tries a limit out", [], filter(limit, { ...enforced, filter_enforced: { runtime_key: "a", default_value: {} } })],
  [
    "has no route to judge by",
    [onRoutes({ op: "remove", path: "/virtual_hosts" })],
    filter(lua, { source_codes: { a: script() } }),
  ],
  ["adds a threshold of another priority", [], onCluster(add("/circuit_breakers/thresholds/-", { priority: "HIGH" }))],
])("a patch that %s is not dead", async (_what, native, entry) => {
  const { codes, text } = await verdictOn(policyWith([entry]), worldOn(baseWith(...native)));
  expect(codes, text).toEqual([]);
});

test("a filter that is put on every listener works if one of them uses it", async () => {
  const disabled = filter(lua, {}, { disabled: true });
  const secure = onListener(
    add("/filter_chains/0/filters/0/typed_config/http_filters/0", disabled.operation.value),
    "shop/edge/https",
  );
  const entries = [secure, disabled, firstRoute(luaPerRoute, { source_code: script() })];
  expect((await verdictOn(policyWith(entries))).codes).toEqual([]);
});

test("per-route config is dead if only another chain has its filter", async () => {
  const chain = shopBase.config.get("Listener", "shop/edge/https").filter_chains[0];
  const other = onListener(add("/filter_chains", [{ ...chain, name: "other" }]));
  const mine = onListener(
    add("/filter_chains/0/filters/0/typed_config/http_filters/0", filter(limit, enforced).operation.value),
  );
  const { text } = await verdictOn(policyWith([firstRoute(limit, enforced)]), worldOn(baseWith(other, mine)));
  expect(text).toMatch(/PW312.*only other filter chains/);
});

describe("a stored patch", () => {
  const native = filter(lua, { default_source_code: blank.source_code });
  const patchesScript = stored(onListener(add(`${hcm}/http_filters/0/typed_config/default_source_code`, script())));
  const [working, replaced] = [baseWith(native), baseWith(native, everyRoute(luaPerRoute, blank))];
  const change = onEdge("EnvoyExtensionPolicy", "shop/scripts", {});
  const changing = (before, after, ...objects) =>
    verdictOn(
      change,
      withBases(worldOn(before, ...objects), { whatIf: async () => new Map([["shop/edge", { before, after }]]) }),
    );

  test("that a change to another kind makes dead is named", async () => {
    const { allowed, codes, text } = await changing(working, replaced, patchesScript);
    expect([allowed, codes]).toEqual([true, ["warning PW421"]]);
    expect(text).toMatch(/shop\/stored stays Programmed but no longer has an effect.*default script/);
  });

  test("that was dead already is not", async () => {
    const other = baseWith(
      native,
      everyRoute(luaPerRoute, blank),
      onRoutes(add("/most_specific_header_mutations_wins", true)),
    );
    expect((await changing(replaced, other, patchesScript)).codes).toEqual([]);
  });

  test("whose route comes to be hidden is named", async () => {
    const jsonPath = "$..routes[?(@.name =~ '/rule/0/')]";
    const timeout = stored(onRoutes({ ...add("/route/timeout", "5s"), jsonPath }));
    const wider = onRoutes(
      add("/virtual_hosts/0/routes/0", { name: "wide", match: { prefix: "/ap" }, direct_response: { status: 200 } }),
    );
    expect((await changing(baseWith(), baseWith(wider), timeout)).text).toMatch(
      /PW421.*an earlier route takes every request/,
    );
  });

  test("whose field comes to be overridden is named", async () => {
    const random = stored(onCluster(add("/lb_policy", "RANDOM")));
    const before = baseWith(onCluster({ op: "remove", path: "/load_balancing_policy" }));
    expect((await changing(before, baseWith(), random)).text).toMatch(/PW405.*shop\/stored/);
  });

  test("that another policy, or its delete, makes dead is named", async () => {
    const off = stored(filter(limit, { stat_prefix: "mine" }), { name: "filter" });
    const user = stored(firstRoute(limit, enforced), { name: "user" });
    expect((await verdictOn({ before: user }, storing(shop, off, user))).text).toMatch(/PW421.*shop\/filter/);
    const hiding = policyWith([everyRoute(limit, { ...enforced, ...bucket })]);
    expect((await verdictOn(hiding, storing(shop, stored(filter(limit, enforced))))).codes).toEqual(["warning PW421"]);
  });

  test("that an upgrade makes dead is reported by it", async () => {
    const { policies } = await compareUpgrade(worldOn(working, patchesScript), worldOn(replaced, patchesScript));
    expect(policies[0].verdict.findings.map(({ code }) => code)).toContain("PW312");
  });
});

test("a search that is past the limits says so, and denies nothing", async () => {
  const names = Array.from({ length: 1300 }, (_, index) => `n${index}`);
  const [host] = shopBase.config.get("RouteConfiguration", "shop/edge/http").virtual_hosts;
  const hosts = onRoutes(
    add(
      "/virtual_hosts",
      names.map((name) => ({ name, domains: [name], routes: host.routes.slice(-1) })),
    ),
  );
  const scripts = filter(lua, { source_codes: Object.fromEntries(names.map((name) => [name, blank.source_code])) });
  const world = worldOn(baseWith(hosts), stored(scripts));
  const { allowed, codes } = await verdictOn(policyWith([onListener(add(`${hcm}/via`, "edge"))]), world);
  expect([allowed, codes]).toEqual([true, ["info PW314"]]);
});
