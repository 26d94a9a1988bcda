import { readdirSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isList, isObject, toPointer } from "../../src/lib/json.js";
import { policyOf } from "../../src/patch/policy.js";
import { isApplied, replay, stepsOf } from "../../src/patch/replay.js";
import { mutate } from "../../src/review/mutate.js";
import {
  annotated,
  appliedOver,
  corpus,
  hcm,
  httpFilter,
  merged,
  merging,
  never,
  onMergedClass,
  patched,
  policy,
  readJson,
  schema,
  shop,
  shopV2,
  using,
  worldOf,
} from "./world.js";

const seed = 7;

/** Names that need quoting in a JSONPath, and two filters of one name. */
const oddNames = ["it's", 'a "b"', "back\\slash", "a]b)c", "üñí ✓", "twice", "twice", "$.a && b", "1"];
const filters = oddNames.map((name) => ({ op: "add", path: `${hcm}/http_filters/0`, value: httpFilter(name) }));
const crowded = { ...shop, config: patched(policy({}, filters)) };

const gateways = [
  ["shop", shop, {}],
  ["name scheme v2", shopV2, {}],
  ["merged", merged, onMergedClass],
  ["odd names", crowded, {}],
];

function* places(node, path = []) {
  yield { path, node };
  if (isList(node) || isObject(node))
    for (const [key, inner] of isList(node) ? node.entries() : Object.entries(node))
      yield* places(inner, [...path, key]);
}

const camelCase = (key) => (typeof key === "string" ? key.replace(/_([a-z])/g, (_, next) => next.toUpperCase()) : key);

const asJsonPath = (path) => `$${path.map((key) => (typeof key === "number" ? `[${key}]` : `['${key}']`)).join("")}`;

/** A place as a pointer, as a JSONPath and a pointer, with a wildcard, counted from the end, or in camelCase. */
const spellings = (path) =>
  fc
    .nat(path.length)
    .chain((cut) =>
      fc.constantFrom(
        { path: toPointer(path) },
        { path: toPointer(path) },
        { path: toPointer(path.map(camelCase)) },
        { path: toPointer(path.map((key) => (key === 0 ? -1 : key))) },
        { jsonPath: asJsonPath(path.slice(0, cut)), ...(cut < path.length && { path: toPointer(path.slice(cut)) }) },
        { jsonPath: asJsonPath(path.slice(0, cut)).replace(/\[\d+\]/, "[*]"), path: toPointer(path.slice(cut)) },
      ),
    );

/** Mostly values that fit the place, so that most operations apply. */
function valuesLike(node) {
  if (typeof node === "boolean") return fc.boolean();
  if (typeof node === "number") return fc.integer({ min: 1, max: 70_000 });
  if (typeof node !== "string") return fc.constantFrom(node, ...(node.name ? [{ ...node, name: "new" }] : []));
  return fc.constantFrom(node, node.toLowerCase(), /^\d+s$/.test(node) ? "5m" : "other");
}

function operationsOn({ config }) {
  const sites = ["Listener", "RouteConfiguration", "Cluster"].flatMap((type) =>
    config.names(type).flatMap((name) => [...places(config.get(type, name))].map((site) => ({ ...site, type, name }))),
  );
  const positional = sites.filter(
    ({ path }) => path.some((key) => typeof key === "number") && !path.includes("log_format"),
  );
  const items = positional.filter(({ path, node }) => typeof path.at(-1) === "number" && node.name);
  const operation = fc
    .oneof(fc.constantFrom(...positional), fc.constantFrom(...items))
    .chain(({ type, name, path, node }) =>
      fc
        .tuple(
          spellings(path),
          fc.oneof(
            {
              weight: 5,
              arbitrary: valuesLike(node).chain((value) =>
                fc.constantFrom("add", "replace", "test").map((op) => ({ op, value })),
              ),
            },
            { weight: 2, arbitrary: fc.constant({ op: "remove" }) },
            { weight: 1, arbitrary: fc.constantFrom("copy", "move").map((op) => ({ op, from: toPointer(path) })) },
          ),
        )
        .map(([place, action]) => ({ type, name, ...place, ...action })),
    );
  return fc.array(operation, { minLength: 1, maxLength: 4 });
}

const rewritten = async (after, world, before?) => (await mutate({ change: { before, after } }, world, never)).object;

function resultOf(object, config) {
  const replayed = replay(config, [policyOf(object)], schema);
  return { config: replayed.config, applied: stepsOf(replayed).map(isApplied) };
}

function expectSameResult(written, stored, config) {
  const [expected, found] = [resultOf(written, config), resultOf(stored, config)];
  expect(found.applied).toEqual(expected.applied);
  expect(found.config.changesSince(expected.config)).toEqual([]);
}

const reordered = (node) =>
  isList(node)
    ? node.map(reordered)
    : isObject(node)
      ? Object.fromEntries(
          Object.entries(node)
            .reverse()
            .map(([key, member]) => [key, reordered(member)]),
        )
      : node;

/** Every way in which a rewritten policy comes round again. */
async function expectIdempotent(written, world) {
  const stored = await rewritten(written, world);
  const again = {
    "the same input in another key order": await rewritten(reordered(written), world),
    "a second call for the same request": await rewritten(stored, world),
    "an update that changes nothing": await rewritten(stored, world, stored),
    "an apply of the original": await rewritten(appliedOver(stored, written), world, stored),
    "a replace with the original": await rewritten(written, world, stored),
  };
  for (const [how, object] of Object.entries(again)) expect(object, how).toEqual(stored);
  return stored;
}

const mergesToTry = fc.subarray(
  [
    { scope: "connectionManager", merge: { stream_idle_timeout: "60s", merge_slashes: false } },
    { scope: "listener", merge: { tcp_backlog_size: 512 } },
    { scope: "httpFilter", add: httpFilter("added") },
    { scope: "virtualHost", merge: { response_headers_to_remove: ["server"] } },
    { scope: "route", merge: { route: { timeout: "3s" } } },
    { scope: "cluster", merge: { connect_timeout: "1s" } },
    { scope: "route", select: { hostname: "nowhere.example.com" }, merge: { stat_prefix: "x" } },
  ],
  { minLength: 1, maxLength: 3 },
);

const expansions = fc.oneof(
  fc.constant({}),
  mergesToTry.map((merges) => merging(...merges)),
  fc.constantFrom(
    using("escaped-slashes"),
    using("local-replies", { replies: [{ status: 404, body: "gone" }] }),
    using("rate-limit-service", { host: "limits.example.com", domain: "shop" }),
  ),
);

describe.each(gateways)("on %s", (_name, gateway, target) => {
  const [world, operations] = [worldOf(gateway), operationsOn(gateway)];

  test("pinning never changes the result", async () => {
    let pinned = 0;
    const property = fc.asyncProperty(operations, async (list) => {
      const written = policy({ rewrite: "pin" }, list, target);
      const stored = await rewritten(written, world);
      expectSameResult(written, stored, gateway.config);
      pinned += Number(stored !== written);
    });
    await fc.assert(property, { seed, numRuns: Number(process.env.RUNS ?? 250) });
    expect(pinned).toBeGreaterThan(100);
  });

  test("every rewrite is idempotent", async () => {
    let changed = 0;
    const modes = fc.constantFrom("repair", "pin", "repair,pin");
    const property = fc.asyncProperty(operations, modes, expansions, async (list, rewrite, more) => {
      const written = policy({ rewrite, ...more }, list, target);
      changed += Number((await expectIdempotent(written, world)) !== written);
    });
    await fc.assert(property, { seed, numRuns: Number(process.env.RUNS ?? 100) });
    expect(changed).toBeGreaterThan(60);
  });
});

test("of the recorded patches, pinning changes no result, repair spares all that work, and both are idempotent", async () => {
  const world = worldOf();
  for (const name of readdirSync(corpus("patches"))) {
    const { policy: written, outcome } = readJson(`patches/${name}`);
    const opted = (modes) => annotated(written, { "patchwarden.dev/rewrite": modes });
    expectSameResult(written, await expectIdempotent(opted("pin"), world), shop.config);
    if (outcome === "applied") expectSameResult(written, await rewritten(opted("repair"), world), shop.config);
    await expectIdempotent(opted("repair,pin"), world);
  }
});
