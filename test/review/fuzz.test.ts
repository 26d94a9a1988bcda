import fc from "fast-check";
import { expect, test } from "vitest";
import { baseFrom } from "../../src/adapters/proxies/dump-bases.js";
import { isList, isObject, toPointer } from "../../src/lib/json.js";
import { DumpError, readDump } from "../../src/xds/dump.js";
import { resourceTypes } from "../../src/xds/resource.js";
import { readCorpus } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, patch, policy } from "../support/policies.js";
import { shop, shopBase, verdictOn, withBases } from "./harness.js";

function* places(node, path = []) {
  yield [path, node];
  if (isList(node) || isObject(node))
    for (const [key, inner] of isList(node) ? node.entries() : Object.entries(node))
      yield* places(inner, [...path, key]);
}

const oddTokens = fc.constantFrom(
  "",
  "-",
  "-1",
  "0",
  "1",
  "99",
  "+1",
  "01",
  "~",
  "~0",
  "~1",
  "@type",
  "typedConfig",
  "__proto__",
);

const entries = fc.oneof(
  ...resourceTypes.flatMap((type) =>
    shopBase.config.names(type).map((name) => {
      const found = [...places(shopBase.config.get(type, name))];
      const pointer = fc
        .tuple(fc.constantFrom(...found), fc.array(fc.oneof(oddTokens, fc.string()), { maxLength: 2 }))
        .map(([[path], extra]) => [toPointer(path), ...extra].join("/"));
      const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(...found.map(([, node]) => node)));
      return fc
        .oneof(
          fc.record({ op: fc.constantFrom("add", "replace", "test"), path: pointer, value }),
          fc.record({ op: fc.constantFrom("move", "copy"), path: pointer, from: pointer }),
          fc.record({ op: fc.constant("remove"), path: pointer }),
        )
        .map((operation) => patch(type, name, operation));
    }),
  ),
);

test("any operations get a verdict, and leave the base as it was", async () => {
  const text = () => JSON.stringify(resourceTypes.map((type) => shopBase.config.all(type)));
  const before = text();
  const verdicts = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(entries, { minLength: 1, maxLength: 3 }), fc.boolean(), async (patches, absent) => {
      const targetRef = { group: "gateway.networking.k8s.io", kind: "Gateway", name: absent ? "later" : "edge" };
      verdicts.add((await verdictOn(policy(patches, { targetRef }))).allowed);
    }),
    { seed: 7, numRuns: 1500 },
  );
  expect(verdicts).toEqual(new Set([true, false]));
  expect(text()).toBe(before);
});

test("any spec gets a verdict", async () => {
  const loose = (known) => fc.oneof(fc.constant(known), fc.jsonValue({ maxDepth: 2 }));
  const { operation, ...rest } = onListener(add(`${hcm}/via`, "a"));
  const looseEach = (object) => Object.fromEntries(Object.entries(object).map(([key, known]) => [key, loose(known)]));
  const entry = fc.record({
    ...looseEach(rest),
    operation: fc.record(looseEach({ ...operation, jsonPath: "$.name" })),
  });
  await fc.assert(
    fc.asyncProperty(fc.oneof(entry, fc.jsonValue()), loose(0), async (jsonPatches, priority) => {
      expect((await verdictOn(policy(jsonPatches, { priority }))).findings).toBeInstanceOf(Array);
    }),
    { seed: 7, numRuns: 300 },
  );
});

test("a damaged dump is refused or reviewed, never a crash", async () => {
  const { configs } = readCorpus("worlds/shop/config-dump.json");
  const trimmed = { configs: configs.filter((section) => !section.bootstrap) };
  const paths = [...places(trimmed)].map(([path]) => path);
  const damage = (node, [key, ...rest], value) =>
    key === undefined
      ? value
      : Object.assign(isList(node) ? [...node] : { ...node }, { [key]: damage(node[key], rest, value) });
  const patches = [
    onListener(add(`${hcm}/via`, "a")),
    onRoutes({ op: "add", jsonPath: "$..routes[*].route", path: "/timeout", value: "1s" }),
    onCluster(add("/connect_timeout", "1s")),
  ];
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...paths), fc.jsonValue({ maxDepth: 2 }), async (path, value) => {
      const dump = await readDump(damage(trimmed, path, value), shop.schema).catch((error) => {
        expect(error).toBeInstanceOf(DumpError);
      });
      if (!dump) return;
      const world = withBases(shop, { current: async () => ({ kind: "found", base: baseFrom(dump, "dump") }) });
      const proxies = { current: async () => ({ proxies: [{ name: "proxy", dump }], problems: [] }) };
      expect((await verdictOn(policy(patches), { ...world, proxies })).findings).toBeInstanceOf(Array);
    }),
    { seed: 7, numRuns: 400 },
  );
});
