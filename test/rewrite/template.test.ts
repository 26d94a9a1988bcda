import { describe, expect, test } from "vitest";
import { policyOf } from "../../src/patch/policy.js";
import { replay } from "../../src/patch/replay.js";
import { review } from "../../src/review/review.js";
import { planTemplate } from "../../src/rewrite/expand.js";
import { isFaithfulExpansion } from "../../src/rewrite/faithful.js";
import {
  admit,
  entry,
  hcm,
  managerOf,
  merged,
  merging,
  never,
  onMergedClass,
  patched,
  policy,
  schema,
  shop,
  shopV2,
  templates,
  using,
  worldOf,
} from "./world.js";

const template = (spec) => ({
  apiVersion: "patchwarden.dev/v1alpha1",
  kind: "PatchTemplate",
  metadata: { name: "mine" },
  spec,
});
const setting = (merge) => [{ scope: "connectionManager", merge }];
const use = (spec, parameters) => admit(policy(using("mine", parameters)), worldOf(shop, { stored: [template(spec)] }));

describe.each(templates.map((one) => [one.metadata.name, one]))("the shipped template %s", (name, shipped) => {
  const [example = {}] = shipped.spec.parameters.examples ?? [];

  test("is admitted", async () => {
    expect(await review({ change: { after: shipped } }, worldOf(), never)).toMatchObject({
      allowed: true,
      findings: [],
    });
  });

  const gateways =
    name === "backend-settings"
      ? []
      : [
          [shop, {}],
          [shopV2, {}],
        ];
  test.each([...gateways, [merged, onMergedClass]])(
    "expands its example without a fault: %#",
    async (gateway, target) => {
      const { findings, allowed, text } = await admit(policy(using(name, example), [], target), worldOf(gateway));
      expect(allowed, text).toBe(true);
      expect(
        findings.map(({ code }) => code).filter((code) => !["PW432", "PW501", "PW740"].includes(code)),
        text,
      ).toEqual(["PW721"]);
    },
  );
});

describe("parameters", () => {
  const spec = {
    parameters: { properties: { text: { type: "string", default: "edge" } } },
    merges: setting({ via: { $param: "text" } }),
  };

  test.each([undefined, '", "server_name": "x', "{{ .text }} ${text}", "a: b\n- c", "$param", "'] || ['"])(
    "%j is a value",
    async (text) => {
      const { object, operations } = await use(spec, { text });
      expect(operations).toHaveLength(2);
      expect(managerOf(patched(object))).toEqual({ ...managerOf(shop.config), via: text ?? "edge" });
    },
  );

  test("a value that looks like a directive is not one", async () => {
    const open = {
      parameters: { properties: { data: { type: "object" }, secret: { type: "string", default: "hidden" } } },
      merges: [{ scope: "listener", merge: { metadata: { filter_metadata: { mine: { $param: "data" } } } } }],
    };
    expect((await use(open, { data: { $param: "secret" } })).operations[0].value).toEqual({ $param: "secret" });
  });

  test("a selector's value cannot widen it", async () => {
    const parameters = { host: "limits.example.com", domain: "shop", hostname: "x' || @.name != 'x" };
    expect(await admit(policy(using("rate-limit-service", parameters)))).toMatchObject({
      allowed: false,
      codes: ["PW732"],
    });
  });

  test.each([
    [using("escaped-slashes", { action: "keep" }), "use one of: KEEP_UNCHANGED"],
    [using("escaped-slashes", { acton: "x" }), "use one of: action, listener"],
    [using("local-replies"), "replies"],
    [using("local-replies", { replies: [{ status: 99, body: "x" }] }), "parameter replies.0.status"],
    [using("rate-limit-service", { host: "a b", domain: "x" }), "parameter host"],
    [using("backend-settings", { backend: "tracing" }), "keepalive"],
    [using("escaped-slashes", [1]), "must be object"],
    [{ template: "escaped-slashes", parameters: "a: [" }, "cannot be read as YAML"],
  ])("%j is denied", async (annotations, cause) => {
    expect(await admit(policy(annotations))).toMatchObject({
      allowed: false,
      codes: ["PW730"],
      text: expect.stringContaining(cause),
    });
  });
});

test("a template can hold plain patches, which come before its merges and the policy's own merges", async () => {
  const stored = template({
    parameters: { properties: { name: { type: "string" } } },
    jsonPatches: [entry({ op: "add", path: `${hcm}/server_name`, value: { $param: "name" } })],
    merges: [{ scope: "listener", select: { listener: "http" }, merge: { tcp_backlog_size: 5 } }],
  });
  const own = merging({ scope: "listener", select: { listener: "http" }, merge: { stat_prefix: "own" } });
  const { operations } = await admit(
    policy({ ...using("mine", { name: "shop" }), ...own }),
    worldOf(shop, { stored: [stored] }),
  );
  expect(operations.map(({ value }) => value)).toEqual(["shop", 5, "own"]);
});

test("a template that does not exist is denied, with the nearest name", async () => {
  expect(await admit(policy(using("local-reply")))).toMatchObject({
    allowed: false,
    codes: ["PW732"],
    text: expect.stringContaining("local-replies"),
  });
});

test.each([
  [{}, "empty"],
  [{ parameters: { properties: { a: { type: "text" } } }, merges: setting({ via: "x" }) }, "not a usable JSON Schema"],
  [
    { parameters: { properties: { a: { type: "string", pattern: "(?=a)" } } }, merges: setting({ via: "x" }) },
    "not a usable JSON Schema",
  ],
  [{ parameters: { $ref: "other.json" }, merges: setting({ via: "x" }) }, "not a usable JSON Schema"],
  [{ parameters: { $async: true, required: ["a"] }, merges: setting({ via: "x" }) }, "not a usable JSON Schema"],
  [{ merges: setting({ via: { $param: "a" } }) }, "declared parameter"],
  [{ parameters: { $ref: "#" }, merges: setting({ via: "x" }) }, "not a usable JSON Schema"],
  [{ merges: setting({ via: { $parm: "a" } }) }, "no meaning"],
  [{ parameters: { properties: { a: {} } }, merges: setting({ via: { $switch: "a" } }) }, "lacks $cases"],
  [{ merges: setting({ vai: "x" }) }, "vai"],
  [{ jsonPatches: [{ name: "shop/edge/http", operation: { op: "add" } }] }, "jsonPatches[0]"],
  [
    { parameters: { properties: { a: { type: "string" } }, examples: [{ a: 1 }] }, merges: setting({ via: "x" }) },
    "examples[0]",
  ],
])("the template %j is denied", async (spec, cause) => {
  const { allowed, findings } = await review({ change: { after: template(spec) } }, worldOf(), never);
  expect([allowed, findings.map(({ code }) => code)]).toEqual([false, ["PW733"]]);
  expect(JSON.stringify(findings)).toContain(cause);
});

test("changing or deleting a template names the policies that use it", async () => {
  const before = template({ merges: setting({ via: "old" }) });
  const world = worldOf(shop, { stored: [before, (await use(before.spec)).object] });
  for (const after of [template({ merges: setting({ via: "new" }) }), undefined]) {
    const { allowed, findings } = await review({ change: { before, after } }, world, never);
    expect([allowed, findings]).toMatchObject([
      true,
      [{ code: "PW735", cause: expect.stringContaining("shop/patch") }],
    ]);
  }
});

test("only a template's own operations count as its expansion", async () => {
  const isFaithful = ({ object }) =>
    isFaithfulExpansion(replay(shop.config, [policyOf(object)], schema).runs[0], worldOf());
  const slashes = using("escaped-slashes");
  expect(isFaithful(await admit(policy(slashes)))).toBe(true);
  expect(isFaithful(await admit(policy(slashes, [{ op: "add", path: `${hcm}/via`, value: "x" }])))).toBe(false);
  expect(isFaithful(await admit(policy({ ...slashes, ...merging(...setting({ via: "x" })) })))).toBe(false);
});

test.each([
  [{ keepalive: { probes: 3 } }, ["upstream_connection_options"]],
  [{ connectTimeout: "2s" }, ["connect_timeout"]],
  [{ healthCheck: {} }, ["health_checks"]],
  [{ loadBalancer: "Random" }, ["load_balancing_policy"]],
  [{ circuitBreaker: { maxRequests: 1 } }, ["circuit_breakers"]],
  [{ connectTimeout: "2s", loadBalancer: "Random" }, ["connect_timeout", "load_balancing_policy"]],
])("backend-settings with only %j sets only that", (settings, fields) => {
  const shipped = templates.find(({ metadata }) => metadata.name === "backend-settings");
  const [{ fragment, replace }] = planTemplate(shipped, { backend: "extAuth", ...settings }, "", schema).merges;
  expect(Object.keys(fragment)).toEqual(fields);
  expect(fields).toEqual(expect.arrayContaining(replace.map((path) => path.split(".")[0])));
});

test("a template's replace that no parameter could set is still refused", async () => {
  const merges = [{ scope: "connectionManager", replace: ["acess_log"], merge: { server_name: "a", access_log: [] } }];
  expect(await use({ merges }, {})).toMatchObject({ allowed: false, text: expect.stringContaining("acess_log") });
});
