import { describe, expect, test } from "vitest";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, policy } from "../support/policies.js";
import { verdictOn } from "./harness.js";

const scratch = "/metadata/filter_metadata/scratch";
const nested = (depth: number) => Array.from({ length: depth }).reduce((inner) => ({ a: inner }), 1);
const times = (count: number, make) => Array.from({ length: count }, (_, index) => make(index));

describe("a policy past a limit is refused", () => {
  test.each([
    ["too many operations", times(1001, () => onCluster(add("/alt_stat_name", "a")))],
    [
      "a chain of copies that doubles a value",
      [
        onCluster(add(scratch, { a: "x" })),
        ...times(60, (i) => onCluster({ op: "copy", from: scratch, path: `${scratch}/${i}` })),
      ],
    ],
    [
      "a long text copied to many places",
      [
        onCluster(add(scratch, { text: "x".repeat(500_000), list: times(5_000, () => ({})) })),
        onCluster({ op: "copy", from: `${scratch}/text`, jsonPath: "$..list[*]", path: "/copy" }),
      ],
    ],
    [
      "a long text added at many places",
      [
        onCluster(add(scratch, { list: times(20_000, () => ({})) })),
        onCluster({ op: "add", jsonPath: "$..list[*]", path: "/text", value: "x".repeat(500_000) }),
      ],
    ],
    ["an index of a billion in a new list", [onCluster(add(`${scratch}/list/1000000000/a`, 1))]],
    ["an index of a billion in a list that exists", [onRoutes(add("/virtual_hosts/1000000000/name", "a"))]],
    ["a deeply nested value", [onCluster(add(scratch, nested(2_000)))]],
    ["a pointer of many parts", [onCluster(add(scratch + "/a".repeat(200_000), 1))]],
    [
      "nested descents",
      [onCluster(add(scratch, nested(90))), onCluster({ op: "test", jsonPath: `$${"..a".repeat(12)}`, value: 1 })],
    ],
  ])("%s", async (_, patches) => {
    const { allowed, codes } = await verdictOn(policy(patches));
    expect([allowed, codes[0]]).toEqual([false, "error PW111"]);
  });

  test.each([
    ["a deeply nested value", onCluster(add(scratch, nested(2_000)))],
    ["a deeply nested selector", onCluster({ op: "remove", jsonPath: `$[?${"(".repeat(100_000)}@.a` })],
  ])("%s, even before its Gateway exists", async (_, entry) => {
    const targetRef = { group: "gateway.networking.k8s.io", kind: "Gateway", name: "later" };
    expect((await verdictOn(policy(entry, { targetRef }))).allowed).toBe(false);
  });
});

test("a regular expression that backtracks elsewhere is answered", async () => {
  const jsonPath = "$..routes[?(@.name =~ '^(a+)+$')]";
  const renamed = onRoutes(add("/virtual_hosts/0/routes/0/name", `${"a".repeat(200)}!`));
  expect((await verdictOn(policy([renamed, onRoutes({ op: "remove", jsonPath })]))).codes).toEqual(["error PW105"]);
});

describe("__proto__ is an ordinary key", () => {
  test.each([
    [onCluster(add(`${scratch}/__proto__/polluted`, true)), true],
    [onCluster(add(scratch, JSON.parse('{"__proto__": {"polluted": true}}'))), true],
    [onCluster(add(`${scratch}/constructor/prototype/polluted`, true)), true],
    [onListener(add(`${hcm}/__proto__/polluted`, true)), false],
    [onListener({ op: "copy", from: "/__proto__", path: scratch }), false],
    [onListener({ op: "remove", jsonPath: "$..constructor" }), false],
    [onListener({ op: "__proto__", path: "/name" }, "__proto__"), false],
  ])("%#", async (entry, allowed) => {
    expect((await verdictOn(policy(entry))).allowed).toBe(allowed);
    expect({}.polluted).toBeUndefined();
  });
});

test.each([
  [
    "an alias bomb",
    `a0: &a0 [x, x]\n${times(40, (i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join("\n")}`,
    "alias",
  ],
  ["an alias to itself", "a: &a [*a]", "alias"],
  ["deep nesting", "[".repeat(300) + "]".repeat(300), "nests more than 256 levels"],
  ["nesting past the parser's stack", "[".repeat(20_000), "input.yaml:1"],
])("a file with %s is refused", async (_, text, cause) => {
  const result = await patchwarden("check", "--config-dump", corpus("worlds/shop/config-dump.json"), file(text));
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
});
