import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { readManifests } from "../../src/adapters/files/manifests.js";
import { rewritesAskedFor } from "../../src/guardrails/rewrites.js";
import { withChanges } from "../../src/kube/store.js";
import { mutate } from "../../src/review/mutate.js";
import { reviewStored } from "../../src/review/review.js";
import { crd } from "../../tools/generate/guardrail-crd.js";
import { signal, storing, withBases } from "../review/harness.js";
import { add, hcm } from "../support/policies.js";
import {
  any,
  blueCluster,
  byRed,
  cluster,
  guardedBy,
  guardrail,
  judged,
  listener,
  merged,
  route,
  tenants,
} from "./world.js";

const timeout = route("/route/timeout", "30s");
const onBlue = byRed(cluster("/connect_timeout", "1s", blueCluster));
const restricted = (more) => guardedBy({ profile: "restricted", ...more });
const as = (username, ...groups) => ({ requester: { username, groups } });
const codesOf = async (...args: Parameters<typeof judged>) => (await judged(...args)).codes;

test("the CRD is the one that the code reads", () => {
  expect(parse(readFileSync("manifests/chart/crds/patchguardrails.yaml", "utf8"))).toEqual(crd);
});

describe("selection", () => {
  test.each([
    [{ namespaceSelector: { matchLabels: { tenant: "blue" } } }, {}, false],
    [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "red" } } }, {}, true],
    [{ gateways: ["shared"] }, {}, true],
    [{ gateways: ["blue/*"] }, {}, true],
    [{ gateways: ["other"] }, {}, false],
    [{}, as("admin", "system:masters"), true],
    [{ requesters: { users: ["dev-*"] } }, as("dev-1"), true],
    [{ requesters: { groups: ["devs"] } }, as("x", "devs"), true],
    [{ requesters: { groups: ["devs"] } }, as("devs"), false],
  ])("%j with %j applies: %s", async (spec, request, applies) => {
    expect((await judged(onBlue, restricted(spec), request)).allowed).toBe(!applies);
  });

  test.each([
    ["Warn", "warning"],
    ["Audit", "info"],
  ])("%s admits with a %s, and the audit reports it", async (action, severity) => {
    const world = restricted({ action });
    expect(await judged(onBlue, world)).toMatchObject({ allowed: true, codes: [`${severity} PW610`] });
    expect((await reviewStored(onBlue, storing(world, onBlue), signal)).findings).toContainEqual(
      expect.objectContaining({ code: "PW610", severity: "warning" }),
    );
  });

  test("all that match apply, and one cannot lift another's rule", async () => {
    const lenient = guardrail(
      { severities: { PW610: "ignore" }, exceptions: [{ policies: ["*"], reason: "r" }] },
      "lenient",
    );
    const world = storing(restricted(), lenient, guardrail({ maxOperations: 0 }, "few"));
    expect(await codesOf(onBlue, world)).toEqual(["error PW610", "error PW623"]);
  });

  test("a namespace whose labels are unknown is unverified", async () => {
    const before = merged.objects.get("Namespace", undefined, "red");
    const without = (world) => ({ ...world, objects: withChanges(world.objects, [{ before }]) });
    expect(await codesOf(onBlue, without(restricted({ failurePolicy: "Ignore" })))).toEqual(["warning PW690"]);
    expect(await codesOf(onBlue, without(restricted()))).toEqual(["error PW690"]);
  });

  test("a guardrail opts the policies that it selects in to rewrites", () => {
    const { objects } = guardedBy({ rewrite: ["pin"] });
    expect(rewritesAskedFor(onBlue, { objects, now: 0 })).toEqual(["pin"]);
    expect(
      rewritesAskedFor(byRed([], { metadata: { namespace: "envoy-gateway-system" } }), { objects, now: 0 }),
    ).toEqual([]);
  });
});

describe("custom rules", () => {
  const buffer = listener(
    add(`${hcm}/http_filters/0`, {
      name: "b",
      typedConfig: any("filters.http.buffer.v3.Buffer", { max_request_bytes: 9 }),
    }),
  );

  test.each([
    [
      { fields: { forbid: ["RouteAction.timeout"] } },
      byRed(route("/route", { cluster: "httproute/red/app/rule/0", timeout: "1s" })),
      "PW620",
    ],
    [
      { fields: { forbid: ["RouteAction.upgrade_configs"] } },
      byRed(route("/route/upgrade_configs", undefined, "remove")),
      "PW620",
    ],
    [{ fields: { allow: ["RouteAction.retry_policy"] } }, byRed(timeout), "PW620"],
    [{ fields: { allow: ["RouteAction.timeout"] } }, byRed(timeout)],
    [{ extensions: { forbid: ["*.buffer.*"] } }, byRed(buffer), "PW621"],
    [{ extensions: { allow: ["*.cors.*"] } }, byRed(buffer), "PW621"],
    [{ extensions: { allow: ["*.buffer.*"] } }, byRed(buffer)],
    [{ priority: { min: 1 } }, byRed(timeout), "PW622"],
    [{ priority: { max: 10 } }, byRed(timeout, { priority: 11 }), "PW622"],
    [{ priority: { min: 0, max: 10 } }, byRed(timeout, { priority: 10 })],
    [{ maxOperations: 1 }, byRed([timeout, timeout]), "PW623"],
    [{ maxOperations: 1 }, byRed(timeout)],
  ])("%j, case %#", async (spec, policy, code = undefined) => {
    expect(await codesOf(policy, guardedBy(spec))).toEqual(code ? [`error ${code}`] : []);
  });

  test("templates admits only the exact expansion of a listed template", async () => {
    const [{ object: template }] = readManifests(["manifests/templates/escaped-slashes.yaml"]);
    const allowing = (...allow) => storing(guardedBy({ templates: { allow } }), template);
    const world = allowing("escaped-slashes");
    const written = byRed([], { metadata: { annotations: { "patchwarden.dev/template": "escaped-slashes" } } });
    const { object } = await mutate({ change: { after: written } }, world, signal);
    const padded = { ...object, spec: { ...object.spec, jsonPatches: [...object.spec.jsonPatches, timeout] } };
    expect(await judged(object, world)).toMatchObject({ allowed: true, codes: [] });
    expect(await codesOf(padded, world)).toEqual(["error PW624"]);
    expect(await codesOf(object, allowing("other"))).toEqual(["error PW624"]);
    expect(await codesOf(byRed(timeout), world)).toEqual(["error PW624"]);
  });
});

describe("CEL", () => {
  const validating = (expression, message = null) =>
    guardedBy({ validations: [{ name: "rule", expression, message }] });

  test.each([
    "object.spec.priority == 0 && oldObject == null && gateway == 'shared'",
    "!('team' in object.metadata.labels) && object.metadata.name.matches('^p$')",
    "requester.username.startsWith('ann') && 'devs' in requester.groups",
    "changes.all(c, c.owner == object.metadata.namespace && c.before == null && c.operation == 0)",
    "changes.map(c, c.path) == ['/virtual_hosts/1/routes/0/route/timeout']",
    "changes.filter(c, c.field == 'RouteAction.timeout').all(c, duration(c.after) <= duration('30s'))",
    "config.routeConfigurations.exists_one(t, t.virtual_hosts.exists(h, has(h.routes[0].route.timeout)))",
    "config.clusters.all(c, c.per_connection_buffer_limit_bytes / 2 == 16384) && (size(config.listeners) == 2) == has(config.routeConfigurations[0].virtual_hosts[1].routes[0].route.timeout)",
    "route.namespace == 'red' && oldRoute != null && route.timeout > oldRoute.timeout && route.chain.port == 80",
    "now > timestamp('2020-01-01T00:00:00Z') && size(drains) == 0 && object.kind == 'EnvoyPatchPolicy'",
    "{'a': [1]}['a'][0] == 1 && strings.quote('a'.upperAscii()).size() == 3 && type(1) == int",
  ])("%s is true, and its opposite is a violation", async (expression) => {
    expect(await codesOf(byRed(timeout), validating(expression), as("ann", "devs"))).toEqual([]);
    expect(await codesOf(byRed(timeout), validating(`!(${expression})`), as("ann", "devs"))).toEqual(["error PW625"]);
  });

  test("the author sees the operator's message", async () => {
    const { text } = await judged(byRed(timeout), validating("false", "Ask in the platform channel."));
    expect(text).toBe("[PW625] spec: guardrail tenants, rule rule: Ask in the platform channel");
  });

  const hundred = `[${Array.from({ length: 100 }, (_, index) => index)}]`;
  test.each([
    [`${hundred}.all(a, ${hundred}.all(b, ${hundred}.all(c, ${hundred}.all(d, true)))) || true`, /costs more than/],
    [`${hundred}.all(a, ${hundred}.all(b, config == config))`, /costs more than/],
    ["object.metadata.labels.team == 'a'", /reads team, which is not set/],
    ["int(config.clusters[0].name) > 0", /wrong type/],
    ["changes[0].after", /not a bool/],
  ])("an error counts as false, and shows no config: case %#", async (expression, cause) => {
    const { codes, text } = await judged(byRed(timeout), validating(expression));
    expect(codes).toEqual(["error PW626"]);
    expect(text).toMatch(cause);
    expect(text).not.toMatch(/blue/);
  });

  test("only a rule that reads the effect refuses a dormant policy", async () => {
    const waiting = byRed(cluster("/connect_timeout", "1s", "later"), {
      metadata: { annotations: { "patchwarden.dev/await-target": "true" } },
    });
    expect(await codesOf(waiting, validating("size(changes) < 9"))).toEqual(["error PW601"]);
    expect(await codesOf(waiting, validating("object.spec.priority < 9"))).toEqual([]);
  });
});

describe("exceptions", () => {
  const [past, future] = ["2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"];

  test.each([
    [{ rules: ["ownership"], policies: ["red/p"], expires: future }, {}, true],
    [{ rules: ["ownership"], policies: ["red/p"], expires: past }, {}, false],
    [{ rules: ["code"], policies: ["red/p"] }, {}, false],
    [{ policies: ["red/other"] }, {}, false],
    [{ users: ["system:serviceaccount:ai:*"] }, as("system:serviceaccount:ai:controller"), true],
    [{ users: ["system:serviceaccount:ai:*"] }, as("ann"), false],
    [{ users: ["ann"], policies: ["red/p"] }, as("bob"), false],
    [{ users: ["ann"] }, {}, false],
  ])("%j with %j lifts the rule: %s", async (exception, request, lifts) => {
    const { codes, text } = await judged(
      onBlue,
      restricted({ exceptions: [{ ...exception, reason: "migration" }] }),
      request,
    );
    expect(codes).toEqual([lifts ? "info PW650" : "error PW610"]);
    if (lifts) expect(text).toContain("migration");
    if (exception.expires === past) expect(text).toContain(`expired at ${past}`);
  });
});

describe("severities and failurePolicy", () => {
  const broken = byRed(cluster("/connect_timeout", "soon"));
  const drain = byRed(listener(add("/per_connection_buffer_limit_bytes", 1024)));
  const blind = (world) => withBases(world, { current: async () => ({ kind: "unknown", reason: "the twin is down" }) });

  test("a code can be raised, lowered or dropped", async () => {
    const [{ code }] = (await judged(broken, merged)).findings;
    expect((await judged(broken, guardedBy({ severities: { [code]: "warning" } }))).allowed).toBe(true);
    expect((await judged(drain, guardedBy({ severities: { PW501: "error" } }))).allowed).toBe(false);
    expect((await judged(drain, guardedBy({ severities: { PW501: "error" }, action: "Warn" }))).allowed).toBe(true);
    expect((await judged(drain, guardedBy({ severities: { PW501: "ignore" } }))).all).not.toContain("PW501");
    expect(await codesOf(onBlue, restricted({ severities: { PW610: "warning" } }))).toEqual(["warning PW610"]);
  });

  test("a raised code does not hold up a delete", async () => {
    const world = storing(guardedBy({ severities: { PW501: "error" } }), drain);
    expect(await judged({ before: drain }, world)).toMatchObject({
      allowed: true,
      all: expect.stringContaining("PW501"),
    });
  });

  test("failurePolicy overrides the server's setting, and Fail wins", async () => {
    const closed = (world) => ({ ...blind(world), options: { failClosed: true } });
    const open = guardedBy({ failurePolicy: "Ignore" });
    expect((await judged(byRed(timeout), blind(guardedBy({ failurePolicy: "Fail" })))).allowed).toBe(false);
    expect((await judged(byRed(timeout), closed(open))).allowed).toBe(true);
    expect(
      (await judged(byRed(timeout), blind(storing(open, guardrail({ failurePolicy: "Fail" }, "b"))))).allowed,
    ).toBe(false);
  });
});

describe("a guardrail's own admission", () => {
  const cel = (expression) => ({ validations: [{ name: "a", expression }] });
  const requiring = (value) => ({ require: { settings: [{ name: "a", scope: "connectionManager", value }] } });

  test.each([
    [{ profil: "restricted" }, /spec\.profil: .*write profile/],
    [{ action: "deny" }, /spec\.action: it must be one of Deny/],
    [{ priority: { min: 2, max: 1 } }, /min is above max/],
    [{ sharedHosts: ["https://api.example.com"] }, /sharedHosts\[0\]: it can match no host name/],
    [{ namespaceSelector: { matchExpressions: [{ key: "a", operator: "In" }] } }, /takes values/],
    [{ fields: { forbid: ["RouteAction.timout"] } }, /forbid\[0\]: .*write timeout/],
    [{ extensions: { forbid: ["lua"] } }, /matches no type/],
    [{ severities: { PW9999: "error" } }, /no finding code/],
    [{ exceptions: [{ reason: "r" }] }, /for nobody/],
    [{ exceptions: [{ policies: ["a/b"] }] }, /reason: it is missing/],
    [{ exceptions: [{ policies: ["a/b"], reason: "r", rules: ["ownrship"] }] }, /write ownership/],
    [{ exceptions: [{ policies: ["a/b"], reason: "r", expires: "tomorrow" }] }, /must be a time/],
    [{ validations: [{ name: "code", expression: "true" }] }, /another rule is named code/],
    [requiring({ path_with_escaped_slashes_action: "KEEP" }), /settings\[0\]\.value.*KEEP_UNCHANGED/],
    [requiring({}), /requires nothing/],
    [cel("object.spec.priority <"), /it is not CEL/],
    [cel("(".repeat(2000) + "true" + ")".repeat(1999)), /it is not CEL/],
    [cel("objct.kind == ''"), /no variable "objct".*write object/],
    [cel("object.spec.priorty > 0"), /no field "priorty".*write priority/],
    [cel("object.spec.priority == 'high'"), /int is never equal to string/],
    [cel("object.spec.priority + 'a' == 'b'"), /\+ does not apply to \(int, string\)/],
    [cel("object.spec.priority"), /must be a bool, not int/],
    [cel("changes.all(c, c.path)"), /must be a bool, not string/],
    [cel("changes.filter(c, true).all(c, c.pth == '')"), /no field "pth"/],
    [cel("gateway.startWith('a')"), /write startsWith/],
    [cel("gateway.all(c, true)"), /string has no items/],
    [cel("1 in requester.groups"), /int is never equal to string/],
    [cel("config.clusters.all(c, has(c.connect_timout))"), /write connect_timeout/],
  ])("refuses case %#: $1", async (spec, message) => {
    const { codes, text } = await judged(guardrail(spec), merged);
    expect(codes).toEqual(["error PW600"]);
    expect(text).toMatch(message);
  });

  test("admits a sound one, and the removal of a broken one", async () => {
    expect(await judged(guardrail({ ...tenants, profile: "restricted", ...cel("true") }), merged)).toMatchObject({
      allowed: true,
      findings: [],
    });
    expect((await judged({ before: guardrail({ profil: "x" }) }, merged)).allowed).toBe(true);
  });

  test("one that is stored broken fails the policies that it may select", async () => {
    expect(await codesOf(byRed(timeout), guardedBy({ profile: "restriced" }))).toEqual(["error PW600"]);
    expect(await codesOf(byRed(timeout), guardedBy({ namespaceSelector: { matchLabel: {} } }))).toEqual([
      "error PW600",
    ]);
  });
});
