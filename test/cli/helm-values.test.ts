import { expect, test } from "vitest";
import { valuesOfRelease, valuesOfSource } from "../../src/adapters/files/helm-values.js";

const source = (kind: string, name: string, data, namespace = "web") => ({ kind, metadata: { name, namespace }, data });
const from = (name: string, more = {}) => ({ kind: "ConfigMap", name, ...more });
const others = [
  source("ConfigMap", "first", { "values.yaml": "a: {b: 0}" }, "elsewhere"),
  source("ConfigMap", "first", { "values.yaml": "a: {b: 1, c: 1, d: 1, e: 1}\nlist: [1, 2]" }),
  source("ConfigMap", "second", { own: "a: {c: 2, d: 2}\r\nlist: [3]\r\nenabled: no", port: "80", quoted: '"80"' }),
  source("Secret", "private", { "values.yaml": "YTogMQ==" }),
];
const valuesOf = (valuesFrom, values = {}) =>
  valuesOfRelease({ metadata: { namespace: "web" }, spec: { valuesFrom, values } }, others, "release.yaml");

test("a release's references are merged in order, then its own values, then those with a target path", () => {
  const references = [
    from("second", { valuesKey: "port", targetPath: "a.e" }),
    from("first"),
    from("second", { valuesKey: "own" }),
    from("second", { valuesKey: "quoted", targetPath: "text" }),
  ];
  expect(valuesOf(references, { a: { d: 3, e: 3 } })).toEqual({
    values: { a: { b: 1, c: 2, d: 3, e: 80 }, list: [3], enabled: false, text: "80" },
    lacking: [],
  });
});

test("a Secret and a missing source are told, and only an optional one that is absent is not", () => {
  const references = [
    from("gone", { targetPath: "a" }),
    from("gone", { optional: true }),
    from("second"),
    { kind: "Secret", name: "private", optional: true },
  ];
  expect(valuesOf(references)).toEqual({
    values: {},
    lacking: [{ source: "ConfigMap gone", path: "a" }, { source: "ConfigMap second" }, { source: "Secret private" }],
  });
});

test("an Application's valuesObject takes the place of its values", () =>
  expect(valuesOfSource({ values: "a: 1", valuesObject: { b: 2 } }, "app.yaml").values).toEqual({ b: 2 }));

test.each([`a[${2 ** 32}]`, "a.".repeat(5000)])("a path past Helm's limits is refused (%#)", (name) =>
  expect(() => valuesOfSource({ parameters: [{ name, value: "1" }] }, "app.yaml")).toThrow(/^app.yaml: the path/),
);
