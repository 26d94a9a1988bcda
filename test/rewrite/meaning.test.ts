import { describe, expect, test } from "vitest";
import { safePolicy } from "../../src/features/history/secrets.js";
import { policyOf } from "../../src/patch/policy.js";
import { hasFailed, replay, stepsOf } from "../../src/patch/replay.js";
import { reviewStored } from "../../src/review/review.js";
import { digestOf, withEntries } from "../../src/rewrite/entries.js";
import { sourceDigest, withRecord } from "../../src/rewrite/record.js";
import { byRed, guardedBy } from "../guardrails/world.js";
import {
  admit,
  annotated,
  entry,
  never,
  hcm,
  managerOf,
  merging,
  patched,
  policy,
  routesOf,
  schema,
  shop,
  worldOf,
} from "./world.js";

const storeCluster = "httproute/shop/store/rule/0";
const onTable = (...operations) =>
  patched(
    policy(
      {},
      operations.map((operation) => ({ type: "RouteConfiguration", op: "add", ...operation })),
    ),
  );

async function expanded(merge, world = worldOf()) {
  const { object, allowed, text } = await admit(policy(merging(merge)), world);
  expect(allowed, text).toBe(true);
  return object;
}

/** Each entry as a policy of its own, so that none is read as part of a draft. */
function literally(object, config) {
  const singles = object.spec.jsonPatches.map((entry) => ({
    ...object,
    spec: { ...object.spec, jsonPatches: [entry] },
  }));
  return replay(config, singles.map(policyOf), schema).config;
}

describe("a merge that switches a oneof of a route", async () => {
  const maintenance = { scope: "route", select: { httpRoute: "store" }, merge: { direct_response: { status: 503 } } };
  const stored = await expanded(maintenance);
  const later = (rule, action) => ({
    path: "/virtual_hosts/0/routes/0",
    value: { name: `httproute/shop/store/rule/${rule}/match/0/x`, match: { path: `/${rule}` }, ...action },
  });
  const grown = onTable(
    later(2, { route: { cluster: storeCluster } }),
    later(3, { redirect: { https_redirect: true } }),
    later(4, { direct_response: { status: 200, body: { inline_string: "ok" } } }),
    { path: "/virtual_hosts/0/routes/-1/response_headers_to_remove", value: ["x-new"] },
  );

  test("reaches later rules, whatever their action, and leaves the rest of each route to Envoy Gateway", () => {
    const expected = routesOf(grown).map(({ route: _route, redirect: _redirect, ...rest }) => ({
      ...rest,
      direct_response: { ...rest.direct_response, status: 503 },
    }));
    expect(routesOf(patched(stored, grown))).toEqual(expected);
  });

  test("needs no warning when a rule is added", async () => {
    const before = shop.objects.find(({ kind }) => kind === "HTTPRoute");
    const after = { ...before, spec: { ...before.spec, rules: [...before.spec.rules, {}] } };
    const next = onTable(later(2, { route: { cluster: "httproute/shop/store/rule/1" } }));
    const { findings } = await admit(after, worldOf(shop, { stored: [stored], next }), before);
    expect(findings.filter(({ severity }) => severity !== "info")).toEqual([]);
  });

  test("as an earlier release expanded it, is still read, and is expanded anew when it is applied again", async () => {
    const { route: _route, ...first } = routesOf(shop.config)[0];
    const select = { httpRoute: "store", listener: "http", rule: 0 };
    const written = policy(merging({ ...maintenance, select }));
    const jsonPath = "$.virtual_hosts[*].routes[?(@.name =~ '^httproute/shop/store/rule/0/')]";
    const frozen = entry({
      type: "RouteConfiguration",
      op: "replace",
      jsonPath,
      value: { ...first, ...maintenance.merge },
    });
    const expansion = { source: sourceDigest(written), digests: [digestOf(frozen)] };
    const old = withRecord(withEntries(written, [frozen]), { modes: [], rewritten: [], expansion });
    const world = worldOf(shop, { stored: [old] });
    expect((await reviewStored(old, world, never)).findings.filter(({ severity }) => severity !== "info")).toEqual([]);
    const { object } = await admit(old, world, old);
    expect(object.spec.jsonPatches).not.toContainEqual(frozen);
    expect(patched(object).changesSince(patched(old))).toEqual([]);
  });

  test.each([
    { route: { cluster_header: "x-cluster", timeout: "3s" } },
    { match: { safe_regex: { regex: "/v[0-9]+" } } },
    { redirect: { host_redirect: "example.org" } },
    { direct_response: { status: 503 } },
  ])("is read as Envoy Gateway applies it: %j", async (merge) => {
    const object = await expanded({ ...maintenance, merge });
    expect(JSON.stringify(object.spec)).not.toContain("rule/0");
    expect(patched(object, grown).changesSince(literally(object, grown))).toEqual([]);
  });

  test("says so when it passes over every route that it selects", async () => {
    const back = policy(merging({ ...maintenance, merge: { route: { timeout: "3s" } } }));
    const { allowed, text } = await admit(back, worldOf({ ...shop, config: patched(stored) }));
    expect([allowed, text]).toEqual([false, expect.stringContaining("only redirects and direct responses")]);
  });

  test("leaves the table as it was when the draft is not valid", () => {
    const jsonPatches = stored.spec.jsonPatches.filter(({ operation }) => operation.value !== 503);
    const broken = { ...stored, spec: { ...stored.spec, jsonPatches } };
    const replayed = replay(shop.config, [policyOf(broken)], schema);
    expect(stepsOf(replayed).filter(hasFailed)[0].outcome.kind).toBe("constraint");
    expect(replayed.config.changesSince(shop.config)).toEqual([]);
    expect(literally(broken, shop.config).changesSince(shop.config)).toEqual([]);
  });

  test("is recorded in the history as it is stored", () => {
    expect(safePolicy(stored, stepsOf(replay(shop.config, [policyOf(stored)], schema)), schema)).toBe(stored);
  });

  test.each([
    ["red/app", true],
    ["blue/app", false],
  ])("is judged by a guardrail on the routes that it edits: %s", async (httpRoute, allowed) => {
    const annotations = policy(merging({ ...maintenance, select: { httpRoute } })).metadata.annotations;
    const verdict = await admit(annotated(byRed([]), annotations), guardedBy({ profile: "restricted" }));
    expect(verdict.allowed, verdict.text).toBe(allowed);
  });
});

test("a member of a oneof that may be unset gives way only where it is set", async () => {
  const first = { path: "/virtual_hosts/0/routes/0/route/auto_host_rewrite", value: true };
  const second = { path: "/virtual_hosts/0/routes/1/route/host_rewrite_header", value: "x-host" };
  const merge = { scope: "route", select: { listener: "http" }, merge: { route: { host_rewrite_literal: "a" } } };
  const object = await expanded(merge, worldOf({ ...shop, config: onTable(first) }));
  expect(routesOf(patched(object, onTable(second))).map(({ route }) => route.host_rewrite_literal)).toEqual(["a", "a"]);
});

describe("a merge into a list of which Envoy reads the first match", () => {
  const onCluster = async (merge) =>
    patched(await expanded({ scope: "cluster", select: { cluster: storeCluster }, merge })).get(
      "Cluster",
      storeCluster,
    );
  const balancer = (name, type, fields = {}) => ({
    typed_extension_config: {
      name: `envoy.load_balancing_policies.${name}`,
      typed_config: {
        "@type": `type.googleapis.com/envoy.extensions.load_balancing_policies.${name}.v3.${type}`,
        ...fields,
      },
    },
  });

  test.each([{}, { priority: "DEFAULT" }, { priority: 0 }])(
    "edits the threshold of its priority: %j",
    async (priority) => {
      const { circuit_breakers } = await onCluster({
        circuitBreakers: { thresholds: [{ ...priority, maxRequests: 1 }] },
      });
      expect(circuit_breakers.thresholds).toEqual([{ max_retries: 1024, max_requests: 1 }]);
    },
  );

  test("swaps the load balancer for another, and merges into one of the same type", async () => {
    const policiesAfter = async (item) =>
      (await onCluster({ load_balancing_policy: { policies: [item] } })).load_balancing_policy.policies;
    expect(await policiesAfter(balancer("random", "Random"))).toEqual([balancer("random", "Random")]);
    const [only, ...more] = await policiesAfter(balancer("least_request", "LeastRequest", { choice_count: 5 }));
    expect([Object.keys(only.typed_extension_config.typed_config).sort(), more]).toEqual([
      ["@type", "choice_count", "locality_lb_config"],
      [],
    ]);
  });

  test("is refused with the fix if a route would never be reached", async () => {
    const routes = [{ name: "health", match: { path: "/healthz" }, direct_response: { status: 200 } }];
    const { allowed, text } = await admit(policy(merging({ scope: "virtualHost", merge: { routes } })));
    expect([allowed, text]).toEqual([false, expect.stringMatching(/PW730.*merge\.routes.*use scope: route with add/)]);
  });

  test("is refused with the fix if an earlier mapper has its filter, and appended if not", async () => {
    const mapper = (flag) => ({ filter: { response_flag_filter: { flags: [flag] } }, status_code: 418 });
    const config = patched(
      policy({}, [{ op: "add", path: `${hcm}/local_reply_config/mappers`, value: [mapper("NR")] }]),
    );
    const merge = (flag) => ({
      scope: "connectionManager",
      select: { listener: "http" },
      merge: { local_reply_config: { mappers: [mapper(flag)] } },
    });
    const world = worldOf({ ...shop, config });
    expect((await admit(policy(merging(merge("NR"))), world)).text).toContain("replace: [local_reply_config.mappers]");
    expect(managerOf(patched(await expanded(merge("UH"), world), config)).local_reply_config.mappers).toHaveLength(2);
  });
});
