import { describe, expect, test } from "vitest";
import { readManifests } from "../../src/adapters/files/manifests.js";
import { withChanges } from "../../src/kube/store.js";
import { handover } from "../../src/review/handover.js";
import { shop, signal, storing, withBases } from "../review/harness.js";
import { corpus, worldOf } from "../support/corpus.js";
import { add, hcm, onListener, policy } from "../support/policies.js";
import { guardrail, judged } from "./world.js";

const recorded = (name) => corpus(`worlds/couchdb/${name}`);
const sources = { base: [recorded("unpatched.json")], resources: [recorded("stored.yaml")] };
const couchdb = await worldOf(sources);
const draining = await worldOf({
  ...sources,
  configDump: [recorded("draining-unpatched.json")],
  stats: [recorded("draining-unpatched.stats.txt")],
});
const [{ object: keep }] = readManifests([recorded("keep-escaped-slashes.yaml")]);
const gateway = couchdb.objects.get("Gateway", "esrp", "couchdb");
const [oldName, newName] = ["esrp/couchdb/http-couchdb", "esrp/couchdb/http"];

const slashes = {
  name: "slashes",
  scope: "connectionManager",
  value: { path_with_escaped_slashes_action: "KEEP_UNCHANGED" },
};
const requiring = (more = {}) => guardrail({ require: { settings: [slashes] }, ...more }, "platform");
const manifestIn = (text) => JSON.parse(/apply this( first)?: (\{.*\})/.exec(text)[2]);
const withPatches = (object, ...jsonPatches) => ({ ...object, spec: { ...object.spec, jsonPatches } });
const [keepOld] = keep.spec.jsonPatches;
const keepNew = { ...keepOld, name: newName };
const flux = { requester: { username: "flux", groups: [] } };
const forFlux = (world) => ({ ...world, options: { anyOrderRequesters: ["flux"] } });

const found = await couchdb.bases.current("esrp/couchdb", signal);
const { config } = found.base;
const renamed = {
  ...found,
  base: {
    ...found.base,
    config: config.replace("Listener", oldName, { ...config.get("Listener", oldName), name: newName }),
  },
};
const absent = { kind: "absent" };

/** A world whose twin answers that any change leads from one base to another. */
const leading = (before, after, ...objects) =>
  withBases(storing(couchdb, ...objects), {
    current: async () => before,
    whatIf: async () => new Map([["esrp/couchdb", { before, after }]]),
  });
const rename = {
  before: gateway,
  after: { ...gateway, spec: { ...gateway.spec, listeners: [{ name: "http", port: 80, protocol: "HTTP" }] } },
};

describe("a required setting", () => {
  test.each([{}, { profile: "restricted", priority: { min: 5 }, templates: { allow: [] } }])(
    "denies a Gateway before its patch, and gives a manifest that lets it in, under %j",
    async (more) => {
      const denial = await judged(gateway, leading(absent, found, requiring(more)));
      expect(denial.codes).toEqual(["error PW630"]);
      expect(denial.text).toContain(
        `Listener "${oldName}" would be without path_with_escaped_slashes_action: KEEP_UNCHANGED`,
      );
      const manifest = manifestIn(denial.text);
      expect(await judged(manifest, leading(absent, found, requiring(more)))).toMatchObject({
        allowed: true,
        codes: [],
      });
      expect(await judged(gateway, leading(absent, found, requiring(more), manifest))).toMatchObject({
        allowed: true,
        codes: [],
      });
    },
  );

  test("lets nothing else through with the operation that sets it", async () => {
    const world = leading(absent, found, requiring({ profile: "baseline" }));
    const altered = (operation) => ({ ...keepOld, operation: { ...keepOld.operation, ...operation } });
    expect((await judged(keep, world)).allowed).toBe(true);
    for (const other of [altered({ value: "REJECT_REQUEST" }), altered({ path: `${hcm}/stat_prefix` })])
      expect((await judged(withPatches(keep, keepOld, other), world)).codes).toEqual(["error PW601"]);
  });

  const held = leading(found, renamed, requiring(), keep);
  const override = { ...keepOld, operation: { ...keepOld.operation, value: "REJECT_REQUEST" } };
  test.each([
    ["deleting its policy", { before: keep }],
    ["changing its policy", { before: keep, after: withPatches(keep, override) }],
    [
      "a later policy that overrides it",
      { after: { ...withPatches(keep, override), metadata: { name: "z", namespace: "esrp" } } },
    ],
    ["renaming its listener", rename],
  ])("denies %s", async (_name, change) => {
    expect(await judged(change, held)).toMatchObject({ allowed: false, codes: ["error PW630"] });
  });

  test("only warns on a GitOps controller's dry run", async () => {
    expect((await judged(rename, forFlux(held), { ...flux, dryRun: true })).codes).toEqual(["warning PW630"]);
    expect((await judged(rename, forFlux(held), flux)).codes).toEqual(["error PW630"]);
    expect((await judged(rename, held, { ...flux, dryRun: true })).codes).toEqual(["error PW630"]);
  });

  test("does not hold up the deletion of a Gateway, or of a namespace", async () => {
    expect((await judged({ before: gateway }, leading(found, absent, requiring(), keep))).allowed).toBe(true);
    const ending = {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: "esrp", deletionTimestamp: "2026-01-01T00:00:00Z" },
    };
    expect((await judged({ before: keep }, storing(held, ending))).allowed).toBe(true);
  });

  test("that is already missing is a warning, to a change and to the guardrail's author", async () => {
    const unrelated = withPatches(keep, { ...keepOld, operation: add("/stat_prefix", "a") });
    expect(await judged(unrelated, storing(couchdb, requiring()))).toMatchObject({
      allowed: true,
      codes: ["warning PW632"],
    });
    expect(await judged(requiring(), couchdb)).toMatchObject({ allowed: true, codes: ["warning PW632"] });
  });

  test("that a draining copy lacks is reported", async () => {
    expect((await judged(requiring(), storing(draining, keep))).codes).toEqual(["warning PW633"]);
  });

  test("is unverified without a twin, which denies only under failurePolicy Fail", async () => {
    expect(await judged(rename, storing(couchdb, requiring()))).toMatchObject({
      allowed: true,
      all: expect.stringContaining("PW801"),
    });
    expect((await judged(rename, storing(couchdb, requiring({ failurePolicy: "Fail" })))).codes).toEqual([
      "error PW690",
    ]);
  });

  test.each([
    { gateways: ["other/*"] },
    { namespaceSelector: { matchLabels: { tier: "gold" } } },
    { require: { settings: [{ ...slashes, names: ["*/https"] }] } },
  ])("is not asked of what %j leaves out", async (more) => {
    expect((await judged(gateway, leading(absent, found, requiring(more)))).codes).toEqual([]);
  });

  test.each([
    ["connectionManager", { mergeSlashes: false, common_http_protocol_options: { idle_timeout: "90.0s" } }],
    [
      "connectionManager",
      {
        http_filters: [
          {
            name: "b",
            typed_config: {
              "@type": "type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer",
              max_request_bytes: 9,
            },
          },
        ],
      },
    ],
    ["listener", { per_connection_buffer_limit_bytes: 65536 }],
    [
      "cluster",
      {
        circuit_breakers: { thresholds: [{ max_connections: 9 }] },
        upstream_connection_options: { tcp_keepalive: {} },
      },
    ],
  ])("of scope %s is met by its manifest on HTTP and HTTPS listeners: %j", async (scope, value) => {
    const rule = guardrail({ require: { settings: [{ name: "a", scope, value }] } });
    const manifest = manifestIn((await judged(rule, shop)).text);
    const { allowed, codes, all } = await judged(manifest, storing(shop, rule));
    expect({ allowed, codes }, all).toEqual({ allowed: true, codes: [] });
    expect((await judged({ before: manifest }, storing(shop, rule, manifest))).codes).toEqual(["error PW630"]);
  });
});

describe("a required policy", () => {
  const rule = guardrail({ require: { policies: ["esrp/keep-escaped-slashes"] } });

  test.each([
    ["its deletion", { before: keep }, leading(found, found, rule, keep)],
    ["its emptying", { before: keep, after: withPatches(keep) }, leading(found, found, rule, keep)],
    ["a rename that leaves it behind", rename, leading(found, renamed, rule, keep)],
    ["a Gateway that comes before it", gateway, leading(absent, found, rule)],
    ["a Gateway with other listeners", gateway, leading(absent, renamed, rule, keep)],
  ])("denies %s", async (_name, change, world) => {
    expect((await judged(change, world)).codes).toEqual(["error PW631"]);
  });

  test("may hand over from one listener to the next, and goes with its Gateway", async () => {
    expect((await judged(rename, leading(found, renamed, rule, withPatches(keep, keepOld, keepNew)))).allowed).toBe(
      true,
    );
    expect((await judged({ before: gateway }, leading(found, absent, rule, keep))).allowed).toBe(true);
  });
});

describe("a commit that renames a listener and its patch", () => {
  const wanted = withPatches(keep, keepNew);

  test("keeps the old operation until the Gateway has changed, and no longer", async () => {
    const world = forFlux(leading(found, renamed, requiring(), keep));
    const { object, facts } = await handover({ change: { before: keep, after: wanted }, ...flux }, world, signal);
    expect(object.spec.jsonPatches).toEqual([keepNew, keepOld]);
    expect(facts).toMatchObject([{ code: { id: "PW634" } }]);
    expect((await judged({ before: keep, after: object }, world, flux)).allowed).toBe(true);
    expect((await judged(rename, storing(world, object), flux)).allowed).toBe(true);

    const later = forFlux(leading(renamed, renamed, requiring(), object));
    const change = { before: object, after: wanted };
    expect(await handover({ change, ...flux }, later, signal)).toBeUndefined();
    expect(await judged(change, later, flux)).toMatchObject({ allowed: true, codes: [] });
  });

  test("keeps nothing for another requester, or for an operation that is simply dropped", async () => {
    const world = forFlux(leading(found, renamed, requiring(), keep));
    expect(await handover({ change: { before: keep, after: wanted } }, world, signal)).toBeUndefined();
    expect(
      await handover({ change: { before: keep, after: withPatches(keep) }, ...flux }, world, signal),
    ).toBeUndefined();
  });
});

describe("drain rules", () => {
  const annotated = (object, reason) => ({
    ...object,
    metadata: { ...object.metadata, annotations: { "patchwarden.dev/acknowledge-drain": reason } },
  });
  const withOpen = async (count, drains, dump = "unpatched.json") => {
    const world = await worldOf({ ...sources, configDump: [recorded(dump)] });
    const [proxy] = (await world.proxies.current("esrp/couchdb", signal)).proxies;
    const stats = new Map([
      ["listener.0.0.0.0_10080.downstream_cx_active", count],
      ["listener_manager.total_filter_chains_draining", 0],
      ["listener_manager.total_listeners_draining", 0],
    ]);
    return {
      ...storing(world, guardrail({ drains })),
      proxies: { current: async () => ({ proxies: [{ ...proxy, stats }], problems: [] }) },
    };
  };

  test("deny a change that would cut more connections than allowed", async () => {
    expect((await judged(keep, await withOpen(10, { maxConnections: 10 }))).codes).toEqual([]);
    const { codes, text } = await judged(keep, await withOpen(11, { maxConnections: 10 }));
    expect(codes).toEqual(["error PW640"]);
    expect(text).toMatch(/11 open connections, more than 10.*acknowledge-drain/);
  });

  test("deny a drain while an earlier generation drains", async () => {
    expect((await judged(keep, await withOpen(1, { forbidOverlap: true }))).codes).toEqual([]);
    const next = withPatches(keep, keepOld, { ...keepOld, operation: add("/stat_prefix", "a") });
    const world = storing(draining, keep, guardrail({ drains: { forbidOverlap: true } }));
    expect((await judged({ before: keep, after: next }, world)).codes).toEqual(["error PW641"]);
  });

  test("yield to an acknowledgement, but not to one left from before", async () => {
    const world = await withOpen(11, { maxConnections: 10 });
    const before = annotated(withPatches(keep), "window 1");
    const update = (reason) => judged({ before, after: annotated(keep, reason) }, storing(world, before));
    expect((await update("window 2")).codes).toEqual(["info PW650"]);
    expect((await update("window 1")).codes).toEqual(["error PW640"]);
  });

  test("only warn of a delete", async () => {
    const world = await withOpen(11, { maxConnections: 10 });
    const objects = withChanges(world.objects, [{ after: keep }]);
    expect(await judged({ before: keep }, { ...world, objects })).toMatchObject({
      allowed: true,
      codes: ["warning PW640"],
    });
  });

  test("say so when connections cannot be counted", async () => {
    const world = storing(shop, guardrail({ drains: { maxConnections: 0 } }));
    expect((await judged(policy(onListener(add("/stat_prefix", "a"))), world)).codes).toEqual(["warning PW690"]);
  });
});
