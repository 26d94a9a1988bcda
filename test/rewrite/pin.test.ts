import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { annotation } from "../../src/kube/object.js";
import { normaliseTrusted } from "../../src/xds/normalise.js";
import { resourceTypes } from "../../src/xds/resource.js";
import {
  admit,
  annotated,
  appliedOver,
  corpus,
  entry,
  hcm,
  httpFilter,
  managerFilter,
  merged,
  objectsIn,
  onMergedClass,
  patched,
  policy,
  readJson,
  routesOf,
  schema,
  shop,
  worldOf,
} from "./world.js";

const pin = { rewrite: "pin" };
const onRoutes = {
  type: "RouteConfiguration",
  op: "add",
  path: "/virtual_hosts/0/routes/0/route/timeout",
  value: "90s",
};
const apiRoute = "httproute/shop/store/rule/0/match/0/shop_example_com";
const manager = `$.default_filter_chain.filters[?(@.name == '${managerFilter}')]`;

/** The unpatched config after a recorded change. The recording of the last has the patch on the wrong route. */
function baseAfter(name, config = shop.config) {
  return Object.entries(readJson(`changes/${name}/result.json`).changed).reduce((result, [key, recorded]) => {
    const [type, id] = key.split(" ");
    if (!resourceTypes.includes(type)) return result;
    const { "@type": _type, ...body } = JSON.parse(JSON.stringify(recorded).replace(/"timeout":"90s",?/, ""));
    return result.remove(type, id).add(type, normaliseTrusted(body, schema.resource(type), schema));
  }, config);
}

const shifts = ["connection-limit-shifts-the-filter", "cors-shifts-the-router", "longer-prefix-takes-the-index"];

const policiesIn = (name) =>
  objectsIn(corpus(`changes/${name}/stored.yaml`)).filter(({ kind }) => kind === "EnvoyPatchPolicy");

/** What a policy changes, with each list item called by its name. */
function effectOf(object, config) {
  const leaves = (node, path) =>
    node && typeof node === "object"
      ? Object.entries(node).flatMap(([key, inner]) =>
          leaves(inner, `${path}/${(Array.isArray(node) && inner.name) || key}`),
        )
      : [`${path}=${node}`];
  return patched(object, config)
    .changesSince(config)
    .flatMap(({ name, before, after }) => {
      const [old, next] = [leaves(before, name), leaves(after, name)];
      return [...old.filter((leaf) => !next.includes(leaf)), ...next.filter((leaf) => !old.includes(leaf))];
    });
}

describe("the recorded policies that address by position", () => {
  const isPositional = ({ spec }) => spec.jsonPatches.some(({ operation }) => /\/\d/.test(operation.path ?? ""));
  const applies = (object) => {
    try {
      return effectOf(object, shop.config).length > 0;
    } catch {
      return false;
    }
  };
  const all = readdirSync(corpus("changes")).flatMap(policiesIn).filter(isPositional).filter(applies);
  const distinct = [...new Map(all.map((object) => [JSON.stringify(object.spec.jsonPatches), object])).values()];

  test.each(shifts)("are hurt by %s as they are written", (shift) => {
    const [written] = policiesIn(shift);
    expect(distinct.map(({ spec }) => spec.jsonPatches)).toContainEqual(written.spec.jsonPatches);
    expect(() => expect(effectOf(written, baseAfter(shift))).toEqual(effectOf(written, shop.config))).toThrow();
  });

  const cases = distinct.flatMap((object) => shifts.map((shift) => [object.metadata.name, shift, object]));
  test.each(cases)("%s, once pinned, survives %s and a second apply", async (_name, shift, recorded) => {
    const written = annotated(recorded, { "patchwarden.dev/rewrite": "pin" });
    const { object: stored } = await admit(written);
    const config = baseAfter(shift);
    expect(effectOf(stored, config)).toEqual(effectOf(recorded, shop.config));

    const [change] = objectsIn(corpus(`changes/${shift}/change.yaml`));
    const shifting = await admit(change, worldOf(shop, { stored: [stored], next: config }));
    expect(shifting.text).not.toContain(`shop/${stored.metadata.name}`);

    for (const sent of [appliedOver(stored, written), written]) {
      const second = await admit(sent, worldOf({ ...shop, config }, { stored: [stored] }), stored);
      expect(second).toMatchObject({ allowed: true, object: stored });
    }
  });
});

test("a pin is explained, and the original is kept", async () => {
  const { object, operations, codes, text } = await admit(policy(pin, [onRoutes]));
  const host = "$.virtual_hosts[?(@.name == 'shop/edge/http/shop_example_com')]";
  expect(operations).toEqual([
    { op: "add", jsonPath: `${host}.routes[?(@.name == '${apiRoute}')]`, path: "/route/timeout", value: "90s" },
  ]);
  expect(codes).toEqual(["PW720"]);
  expect(text).toContain(`"${apiRoute}" by name`);
  expect(JSON.parse(annotation(object, "original"))).toMatchObject({
    version: 1,
    rewritten: [{ index: 0, original: entry(onRoutes) }],
  });
});

test("nothing is rewritten without the annotation, and a misspelt one is reported", async () => {
  const written = policy({}, [onRoutes]);
  expect((await admit(written)).object).toBe(written);
  const { codes, text } = await admit(policy({ rewrite: "pins" }, [onRoutes]));
  expect([codes, text]).toEqual([["PW722"], expect.stringContaining("write pin")]);
});

test.each([
  ["first", "0", { jsonPath: manager, path: "/typed_config/http_filters/0" }],
  ["before the last", "-2", { jsonPath: manager, path: "/typed_config/http_filters/-2" }],
])("an insert that means %s keeps its position", async (_how, index, expected) => {
  const { operations } = await admit(
    policy(pin, [{ op: "add", path: `${hcm}/http_filters/${index}`, value: httpFilter("a") }]),
  );
  expect(operations).toMatchObject([expected]);
});

test("an insert in the middle is pinned to the item that it goes before", async () => {
  const inserts = ["a", "b"].map((name, index) => ({
    op: "add",
    path: `${hcm}/http_filters/${index}`,
    value: httpFilter(name),
  }));
  const { operations } = await admit(policy(pin, inserts));
  expect(operations[1].jsonPath).toMatch(/http_filters\[\?\(@.name == 'envoy.filters.http.router'\)\]$/);
});

test.each([
  ["a move", { op: "move", from: `${hcm}/stat_prefix`, path: `${hcm}/via` }],
  ["an operation that fails", { op: "replace", path: `${hcm}/via`, value: "x" }],
  [
    "a list whose items have no names",
    {
      type: "Cluster",
      name: "httproute/shop/store/rule/0",
      op: "add",
      path: "/circuit_breakers/thresholds/0/max_requests",
      value: 1,
    },
  ],
])("%s stays as written", async (_what, operation) => {
  const written = policy(pin, [operation]);
  expect((await admit(written)).object).toBe(written);
});

describe("after a shift", async () => {
  const written = policy(pin, [onRoutes]);
  const { object: stored } = await admit(written);
  const config = baseAfter("longer-prefix-takes-the-index");
  const update = (next, gateway = { ...shop, config }) =>
    admit(appliedOver(stored, next), worldOf(gateway, { stored: [stored] }), stored);
  const timed = ({ object }) =>
    routesOf(patched(object, config))
      .filter(({ route }) => route.timeout)
      .map(({ name }) => name);

  test("an entry keeps its pin when another is put before it", async () => {
    const other = { op: "add", path: "/tcp_backlog_size", value: 5 };
    expect(timed(await update(policy(pin, [other, onRoutes])))).toEqual([apiRoute]);
  });

  test("an entry whose value alone is edited stays on its element", async () => {
    const result = await update(policy(pin, [{ ...onRoutes, value: "120s" }]));
    expect(timed(result)).toEqual([apiRoute]);
    expect(result.operations[0].value).toBe("120s");
  });

  test("an entry whose path is edited is pinned to what is there now", async () => {
    const moved = { ...onRoutes, path: onRoutes.path.replace("routes/0", "routes/2") };
    expect(timed(await update(policy(pin, [moved])))).toEqual([apiRoute.replace("rule/0", "rule/1")]);
  });

  test("a pin whose element is gone is not moved to another", async () => {
    const removal = { type: "RouteConfiguration", op: "remove", path: "/virtual_hosts/0/routes/0" };
    expect((await update(written, { ...shop, config: patched(policy({}, [removal])) })).object).toEqual(stored);
  });

  test("nor is it moved when another entry is edited, but it is when the author removes its element", async () => {
    const removal = { type: "RouteConfiguration", op: "remove", path: "/virtual_hosts/0/routes/0" };
    const gone = { ...shop, config: patched(policy({}, [removal])) };
    const other = { op: "add", path: "/tcp_backlog_size", value: 5 };
    expect((await update(policy(pin, [other, onRoutes]), gone)).operations[1].jsonPath).toContain(apiRoute);
    expect((await update(policy(pin, [removal, onRoutes]), shop)).operations[1].jsonPath).toContain("rule/1");
  });

  test("the pin is kept while the config is unknown", async () => {
    const bases = { current: async () => ({ kind: "unknown", reason: "the twin is starting" }) };
    const result = await admit(appliedOver(stored, written), worldOf(shop, { stored: [stored], bases }), stored);
    expect(result.object).toEqual(stored);
  });

  test("opting out stores the original again", async () => {
    const result = await admit(policy({}, [onRoutes]), worldOf(shop, { stored: [stored] }), stored);
    expect(result.object).toEqual(policy({}, [onRoutes]));
  });
});

test("a guardrail opts a requester in, and another's update keeps the pin and the original", async () => {
  const guardrail = {
    apiVersion: "patchwarden.dev/v1alpha1",
    kind: "PatchGuardrail",
    metadata: { name: "pins" },
    spec: { profile: "privileged", requesters: { groups: ["tenants"] }, rewrite: ["pin"] },
  };
  const [tenant, admin] = [["tenants"], []].map((groups) => ({ requester: { username: "somebody", groups } }));
  const written = policy({}, [onRoutes]);
  expect((await admit(written, worldOf(shop, { stored: [guardrail] }), undefined, admin)).object).toBe(written);
  const { object: stored, codes } = await admit(written, worldOf(shop, { stored: [guardrail] }), undefined, tenant);
  expect(codes).toEqual(["PW720"]);

  const shifted = worldOf(
    { ...shop, config: baseAfter("longer-prefix-takes-the-index") },
    { stored: [guardrail, stored] },
  );
  expect((await admit(stored, shifted, stored, admin)).object).toBe(stored);
  expect((await admit(appliedOver(stored, written), shifted, stored, tenant)).object).toEqual(stored);
});

test("no pin is made on config that may be out of date", async () => {
  const written = policy(pin, [onRoutes]);
  const { object, codes } = await admit(written, worldOf(shop, { base: { caveat: "an old state" } }));
  expect([object, codes]).toEqual([written, ["PW722"]]);
});

test("a pin is made on what the earlier policies leave", async () => {
  const front = { type: "RouteConfiguration", op: "add", path: "/virtual_hosts/0/routes/0" };
  const value = { name: "front", match: { prefix: "/front" }, route: { cluster: "httproute/shop/store/rule/0" } };
  const earlier = policy({}, [{ ...front, value }], { name: "earlier" });
  earlier.metadata.creationTimestamp = "2026-01-01T00:00:00Z";
  const { operations } = await admit(policy(pin, [onRoutes]), worldOf(shop, { stored: [earlier] }));
  expect(operations[0].jsonPath).toContain("'front'");
});

test("a warning does not name another tenant's route", async () => {
  const [name] = merged.config.names("RouteConfiguration");
  const index = merged.config
    .get("RouteConfiguration", name)
    .virtual_hosts.findIndex((host) => host.name.includes("blue"));
  const operation = { ...onRoutes, name, path: `/virtual_hosts/${index}/routes/0/route/timeout` };
  const { findings } = await admit(policy(pin, [operation], onMergedClass), worldOf(merged));
  expect(findings.find(({ code }) => code === "PW720").cause).not.toContain("blue");
});

test.each(["not json", "[]", '{"version":1,"rewritten":[{"index":-5},7],"expansion":3}'])(
  "a record that reads %s is written anew",
  async (original) => {
    expect((await admit(policy({ ...pin, original }, [onRoutes]))).object).toEqual(
      (await admit(policy(pin, [onRoutes]))).object,
    );
  },
);

test("a policy that a later release rewrote is left alone", async () => {
  const written = policy({ ...pin, original: '{"version":2}' }, [onRoutes]);
  expect(await admit(written)).toMatchObject({ object: written, codes: ["PW722"] });
});

test("a rewrite whose original would not fit in an annotation is not made", async () => {
  const written = policy(pin, [{ op: "add", path: `${hcm}/via`, value: "x".repeat(270_000) }]);
  const { object, text } = await admit(written);
  expect(object).toBe(written);
  expect(text).toContain("256 KiB");
});
