import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { withRevisedDocuments, yamlStyle } from "../../src/features/fix/text.js";
import { check, file, folder, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, hcm, onListener, onRoutes, policy } from "../support/policies.js";

const sources = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];
const fix = (...args) => patchwarden("fix", ...args, ...sources);
const read = (path) => readFileSync(path, "utf8");

const manifest = (operation, annotations = "") => `# Ask the platform team first.
apiVersion: v1
kind: ConfigMap
metadata: {name: "untouched"}   # odd   spacing
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyPatchPolicy
metadata:
  name: idle
  namespace: shop${annotations}
spec:
  type: 'JSONPatch'
  targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}
  jsonPatches:
  # Uploads are slow.
  - type: type.googleapis.com/envoy.config.listener.v3.Listener
    name: shop/edge/http
    operation:
${operation}

# The end.
`;

const mistaken = `      op: replace # why
      path: /defaultFilterChain/filters/0/typedConfig/streamIdleTimeout # where
      value: 5m # how long`;

const repaired = `      op: add # why
      jsonPath: $.default_filter_chain.filters[?(@.name == 'envoy.filters.network.http_connection_manager')]
      path: /typed_config/stream_idle_timeout # where
      value: 300s # how long`;

test.each(["\n", "\r\n"])(
  "repairs and pins in place, keeps all else, and has nothing to do the second time: %j",
  async (newline) => {
    const path = file(manifest(mistaken).replaceAll("\n", newline));
    const first = await fix(path);
    expect(first).toMatchObject({
      status: 0,
      stdout: "",
      stderr: expect.stringMatching(/:6: EnvoyPatchPolicy shop\/idle: rewritten\n.*PW720/),
    });
    expect(read(path)).toBe(manifest(repaired).replaceAll("\n", newline));
    expect(await fix(path, "--check")).toMatchObject({ status: 0, stderr: expect.stringContaining("unchanged") });
    expect((await check(path, ...sources)).map(({ allowed }) => allowed)).toEqual([true, true]);
  },
);

test("--check writes nothing and exits 1", async () => {
  const path = file(manifest(mistaken));
  expect(await fix(path, "--check")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("would be rewritten"),
  });
  expect(read(path)).toBe(manifest(mistaken));
});

test("the flag, and else the policy's annotation, chooses the rewrites", async () => {
  const asking = manifest(mistaken, "\n  annotations: {patchwarden.dev/rewrite: repair}");
  for (const [text, ...flags] of [[asking], [manifest(mistaken), "--rewrite", "repair"]]) {
    const path = file(text);
    await fix(path, ...flags);
    expect(read(path)).toContain(`path: ${hcm}/stream_idle_timeout # where`);
  }
  expect(await fix(file(asking), "--rewrite", "none", "--check")).toMatchObject({ status: 0 });
  expect(await fix(file(asking), "--rewrite", "pins")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("Use any of repair, pin and confine"),
  });
});

test("expands a merge, and again when it is edited, so that the mutator has nothing to do", async () => {
  const merge =
    "\n  annotations:\n    patchwarden.dev/merge: |\n      version: 1\n      merges: [{scope: listener, merge: {tcp_backlog_size: 512}}] # busy";
  const path = file(manifest(repaired, merge));
  await fix(path);
  writeFileSync(path, read(path).replace("tcp_backlog_size: 512", "tcp_backlog_size: 1024"));
  await fix(path);
  expect(read(path).match(/value: \w+|# busy|# The end/g)).toEqual([
    "# busy",
    "value: 300s",
    "value: 1024",
    "value: 1024",
    "# The end",
  ]);
  const [, { allowed, findings }] = await check(path, ...sources);
  expect([allowed, findings.filter(({ code }) => /PW7[23]/.test(code))]).toEqual([true, []]);
});

test("exits 1 for what it cannot do, and says why", async () => {
  const unknown = file(manifest(repaired, "\n  annotations: {patchwarden.dev/template: none}"));
  expect(await fix(unknown)).toMatchObject({ status: 1, stderr: expect.stringContaining("PW732") });
  const elsewhere = file(manifest(mistaken).replace("name: edge", "name: later"));
  expect(await fix(elsewhere)).toMatchObject({ status: 1, stderr: expect.stringContaining("PW722") });
  const failing = file(manifest(mistaken.replace("5m", "soon")));
  expect(await fix(failing)).toMatchObject({ status: 1, stderr: expect.stringContaining("spec.jsonPatches[0]") });
});

test("each policy is pinned on what the earlier ones leave, in JSON and in lists too", async () => {
  const route = { name: "front", match: { prefix: "/front" }, route: { cluster: "httproute/shop/store/rule/0" } };
  const items = [
    policy(onRoutes(add("/virtual_hosts/0/routes/0/route/timeout", "9s")), { name: "second", priority: 2 }),
    policy(onRoutes(add("/virtual_hosts/0/routes/0", route)), { name: "first", priority: 1 }),
  ];
  const path = file(JSON.stringify({ apiVersion: "v1", kind: "List", items }, null, 2), "list.json");
  await fix(path);
  expect(JSON.parse(read(path)).items[0].spec.jsonPatches[0].operation.jsonPath).toContain("'front'");
});

test("follows a link, and keeps the mode and a byte order mark", async () => {
  const path = file(`\uFEFF${manifest(mistaken)}`);
  const link = join(folder(), "link.yaml");
  chmodSync(path, 0o640);
  symlinkSync(path, link);
  await fix(link);
  expect([read(path), statSync(path).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([
    `\uFEFF${manifest(repaired)}`,
    0o640,
    true,
  ]);
});

test("an edit that an alias would spread is refused, and then no file changes", async () => {
  const operation = add(`${hcm}/via`, "x");
  const shared = policy(onListener(operation), { name: "aliased" });
  const text = stringify({ ...shared, notes: operation });
  const [good, bad] = [file(manifest(mistaken)), join(folder(), "bad.yaml")];
  writeFileSync(bad, text);
  expect(await fix(dirname(good), bad)).toMatchObject({ status: 2, stderr: expect.stringContaining("alias") });
  expect([read(good), read(bad)]).toEqual([manifest(mistaken), text]);
});

test("any document can be edited into any other, in every style", () => {
  const scalar = fc.oneof(
    fc.integer(),
    fc.boolean(),
    fc.constant(null),
    fc.constantFrom("", "on", "a: b", "# c", "two\nlines\n", "1e3", "plain", "é'\""),
  );
  const key = fc.constantFrom("a", "b", "@type", "d e");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      scalar,
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(key, tie("value"), { maxKeys: 3, noNullPrototype: true }),
    ),
  }));
  const styles = fc.constantFrom(
    (document) => stringify(document, yamlStyle),
    (document) => stringify(document, { ...yamlStyle, indentSeq: false, indent: 4 }),
    (document) => stringify(document, { ...yamlStyle, collectionStyle: "flow" }),
    (document) => JSON.stringify(document, null, 2),
  );
  const property = fc.property(value, value, styles, (old, next, write) => {
    const text = withRevisedDocuments(write({ spec: old, last: 1 }), "input", () => ({ spec: next, last: 1 }));
    expect(parse(text)).toEqual({ spec: next, last: 1 });
  });
  fc.assert(property, { seed: 7, numRuns: Number(process.env.RUNS ?? 500) });
});
