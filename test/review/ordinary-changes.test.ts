import { describe, expect, test } from "vitest";
import { reviewCommit } from "../../src/review/commit/index.js";
import { add, hcm, onListener, policy, stored } from "../support/policies.js";
import { gateway, object, route } from "../twin/objects.js";
import { shop, signal, storing, verdictOn, withBases } from "./harness.js";
import { onEdge, toyWorld, withHeader } from "./toy-twin.js";

const bad = withHeader("shop/bad", "100% sure");
const check = (interval: string) => ({ healthCheck: { active: { type: "TCP", timeout: "1s", interval } }, retry: {} });
const stopper = (id = "shop/stopper") => onEdge("BackendTrafficPolicy", id, check("0s"));
const cors = (id = "shop/cors") => onEdge("SecurityPolicy", id, { cors: {} });
const unresolved = (id: string) => route(id, "/", { rules: [{ filters: [{}], backendRefs: [{ name: "nowhere" }] }] });
const page = (value: string) => ({ ...object("ConfigMap", "shop/page"), spec: undefined, data: { value, other: "x" } });
const usingPage = route("shop/paged", "/", {
  rules: [{ filters: [{ extensionRef: { kind: "ConfigMap", name: "page" } }] }],
});

describe("a fault is placed at the field that causes it", () => {
  test("by its value, at no further translation", async () => {
    const world = toyWorld();
    const { findings } = await verdictOn(bad, world);
    const place = "spec.rules[0].filters[0].requestHeaderModifier.set[0].value";
    expect(findings).toMatchObject([{ code: "PW207", severity: "error", place, fix: expect.stringContaining("%%") }]);
    expect(world.bases.translations).toBe(1);
  });

  test("in a ConfigMap, whether that or its user changes", async () => {
    const ofMap = await verdictOn({ before: page("a"), after: page("5% off") }, toyWorld(page("a"), usingPage));
    const ofUser = await verdictOn(usingPage, toyWorld(page("5% off")));
    expect([ofMap, ofUser].map(({ findings }) => findings[0].place)).toEqual([
      "data.value",
      "ConfigMap shop/page data.value",
    ]);
  });

  test("by taking fields back, where two cannot be combined", async () => {
    const clash = onEdge("ClientTrafficPolicy", "shop/c", {
      timeout: {},
      http3: {},
      proxyProtocol: { optional: true },
    });
    const { text } = await verdictOn(clash, toyWorld());
    expect(text).toMatch(/spec.http3 cannot be combined with spec.proxyProtocol: .*Listener.*Fix: remove one of them$/);
  });

  test("among the changed fields only", async () => {
    const before = onEdge("ClientTrafficPolicy", "shop/c", { http3: {} });
    const after = onEdge("ClientTrafficPolicy", "shop/c", { http3: {}, proxyProtocol: { optional: true } });
    expect((await verdictOn({ before, after }, toyWorld(before))).findings[0].place).toBe("spec.proxyProtocol");
  });

  test("and stays a denial when no further translation can be had", async () => {
    const { bases, ...rest } = toyWorld();
    const late = { kind: "unknown", reason: "late" };
    const whatIf = async (...given) =>
      bases.translations > 0 ? new Map([["shop/edge", { before: late, after: late }]]) : bases.whatIf(...given);
    const { findings } = await verdictOn(stopper(), { ...rest, bases: { ...bases, whatIf } });
    expect(findings).toMatchObject([{ code: "PW120", severity: "error", place: "spec" }]);
  });
});

test("the Gateway's namespace learns whose routes would be held up, and a tenant how many", async () => {
  const world = toyWorld(withHeader("red/a", "a"), withHeader("blue/b", "b"));
  expect((await verdictOn(bad, world)).text).toContain("routes of the namespaces blue, red");
  const { text } = await verdictOn(withHeader("blue/bad", "100% sure"), world);
  expect(text).toContain("routes of 2 other namespaces");
  expect(text).not.toMatch(/\bred\b/);
});

describe("a Lua script that fails as it loads", () => {
  const script = { inline: "error('no')" };
  const scripted = (...lua) => onEdge("EnvoyExtensionPolicy", "shop/lua", { lua });
  const validating = (spec) => [
    object("EnvoyProxy", "shop/p", spec),
    gateway("shop/edge", { infrastructure: { parametersRef: { kind: "EnvoyProxy", name: "p" } } }),
  ];

  test("is a warning where the controller would run it and turn it down", async () => {
    const { findings } = await verdictOn(scripted(script), toyWorld());
    expect(findings[0]).toMatchObject({ code: "PW121", severity: "warning", place: "spec.lua[0].inline" });
    expect((await verdictOn(withHeader("shop/fine", "a"), toyWorld(scripted(script)))).findings).toEqual([]);
  });

  test.each([{ luaValidation: "InsecureSyntax" }, { luaValidation: "Strict", lua: { validationType: "Disabled" } }])(
    "is denied with %j, and once for all its copies",
    async (spec) => {
      const { findings } = await verdictOn(scripted(script, script), toyWorld(...validating(spec)));
      expect(findings).toMatchObject([
        { code: "PW220", severity: "error", cause: expect.stringMatching(/likewise in 1 more place$/) },
      ]);
    },
  );
});

describe("Envoy Gateway's own opinion", () => {
  test("a change that stops it is denied with its reason, at the field", async () => {
    const { findings } = await verdictOn(stopper(), toyWorld());
    expect(findings).toMatchObject([{ code: "PW120", severity: "error", place: "spec.healthCheck.active.interval" }]);
    expect(findings[0].cause).toContain("the interval must be set, see red/a");
  });

  test("a tenant reads no other tenant's name in it", async () => {
    const own = withHeader("blue/b", "b");
    const world = toyWorld(withHeader("red/a", "a"), own);
    const targetRefs = [{ group: "gateway.networking.k8s.io", kind: "HTTPRoute", name: "b" }];
    const verdicts = [
      await verdictOn(object("BackendTrafficPolicy", "blue/p", { targetRefs, ...check("0s") }), world),
      await verdictOn(unresolved("blue/c"), world),
      await verdictOn(withHeader("blue/c", "c"), toyWorld(stopper())),
    ];
    expect(verdicts.map(({ codes }) => codes)).toEqual([["error PW120"], ["warning PW121"], ["warning PW822"]]);
    expect(verdicts[1].text).toContain("ResolvedRefs=False (BackendNotFound) on this HTTPRoute: service blue/nowhere");
    for (const { text } of verdicts) expect(text).not.toMatch(/\bred\b/);
  });

  test("a policy on a gateway that is already stopped is unverified", async () => {
    const patch = policy(onListener(add(`${hcm}/server_name`, "edge")));
    expect((await verdictOn(patch, toyWorld(stopper()))).codes).toEqual(["warning PW822"]);
  });

  test("the cure is admitted, whatever faults have gathered meanwhile", async () => {
    const verdict = await verdictOn({ before: stopper() }, toyWorld(stopper(), bad));
    expect(verdict.findings).toMatchObject([{ code: "PW207", severity: "warning", reason: "already-stored" }]);
  });

  test("a missing EnvoyProxy may be yet to come, but may not be deleted", async () => {
    const parametersRef = { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: "tuned" };
    const [edge] = shop.objects.list("Gateway");
    const using = { ...edge, spec: { ...edge.spec, infrastructure: { parametersRef } } };
    const proxy = object("EnvoyProxy", "shop/tuned");
    const answer = {
      before: await shop.bases.current("shop/edge", signal),
      after: { kind: "stopped", reason: "no such EnvoyProxy", missing: "EnvoyProxy shop/tuned" },
    };
    const world = withBases(shop, { whatIf: async () => new Map([["shop/edge", answer]]) });
    expect((await verdictOn({ before: edge, after: using }, world)).codes).toEqual(["warning PW120"]);
    expect((await verdictOn({ before: proxy }, storing(world, using, proxy))).codes).toEqual(["error PW120"]);
  });
});

describe("a filter that is inserted behind another object's", () => {
  const typed_config = { "@type": "type.googleapis.com/envoy.extensions.filters.http.grpc_web.v3.GrpcWeb" };
  const inserting = (at) => onListener(add(`${hcm}/http_filters/${at}`, { name: "grpc-web", typed_config }));
  const count = async () =>
    (await toyWorld(cors()).bases.current()).base.config.get("Listener", "shop/edge/http").default_filter_chain
      .filters[0].typed_config.http_filters.length;

  test("is warned of when it is stored, unless it is placed from either end", async () => {
    const codes = async (at) => (await verdictOn(policy(inserting(at)), toyWorld(cors()))).codes;
    expect([await codes(1), await codes(0), await codes(-2)]).toEqual([["warning PW408"], [], []]);
  });

  test("has the delete of that object denied, but no clean-up", async () => {
    const patch = stored(inserting((await count()) - 1));
    const world = toyWorld(cors(), patch);
    expect((await verdictOn({ before: cors() }, world)).codes).toEqual(["error PW205"]);
    const requester = { username: "system:serviceaccount:kube-system:generic-garbage-collector", groups: [] };
    expect((await verdictOn({ before: cors() }, world, { requester })).codes).toEqual(["warning PW205"]);
    const ending = object("Namespace", "shop", {}, { deletionTimestamp: "2026-01-01T00:00:00Z" });
    expect((await verdictOn({ before: cors() }, storing(world, ending))).codes).toEqual(["warning PW205"]);
  });
});

test("what an object does to many gateways is said once, with their names", async () => {
  const names = Array.from({ length: 30 }, (_, index) => `g${index}`);
  const [{ metadata }] = shop.objects.list("GatewayClass");
  const world = storing(shop, ...names.map((name) => gateway(`shop/${name}`, { gatewayClassName: metadata.name })));
  const { text } = await verdictOn(route("shop/wide", "/", { parentRefs: names.map((name) => ({ name })) }), world);
  expect(text).toMatch(/^\[PW801\] .*shop\/g0 .*likewise for 29 more gateways: shop\/g1, .* and 24 more$/);
});

test("at the deadline, the gateways that were translated have been checked, and the rest are named", async () => {
  const names = Array.from({ length: 40 }, (_, index) => `g${index}`);
  const [{ metadata }] = shop.objects.list("GatewayClass");
  const toy = toyWorld(...names.map((name) => gateway(`shop/${name}`, { gatewayClassName: metadata.name })));
  const late = { kind: "unknown", reason: "the twin did not answer in time" };
  const whatIf = async (changes, gateways) =>
    toy.bases.translations === 0
      ? toy.bases.whatIf(changes, gateways)
      : new Map(gateways.map((id) => [id, { before: late, after: late }]));
  const wide = { ...bad, spec: { ...bad.spec, parentRefs: names.map((name) => ({ name })) } };
  const { text } = await verdictOn(wide, { ...toy, bases: { ...toy.bases, whatIf } });
  expect(text).toMatch(/^\[PW207\] .*31 more gateways.*\n\[PW801\] .*shop\/g32 .*7 more gateways/);
});

describe("in a commit", () => {
  const sound = Array.from({ length: 40 }, (_, index) => withHeader(`shop/r${index}`, "fine"));

  async function said(objects, world = toyWorld()) {
    const requests = objects.map((after) => ({ change: { after } }));
    const reviewed = await reviewCommit(requests, world, () => signal);
    return reviewed.flatMap(({ change, verdict }) =>
      verdict.findings.map(({ code, severity }) => `${change.after.metadata.name} ${severity} ${code}`),
    );
  }

  test("sound objects cost one translation together, and so do objects with conditions of their own", async () => {
    const world = toyWorld();
    expect(await said([...sound, unresolved("shop/u")], world)).toEqual(["u warning PW121"]);
    expect(world.bases.translations).toBe(1);
  });

  test("each fault goes to the object that brings it", async () => {
    const objects = [bad, ...sound, withHeader("shop/worse", "%")];
    expect(await said(objects)).toEqual(["bad error PW207", "worse error PW207"]);
  });

  test("two objects that each stop Envoy Gateway hide neither each other nor a third", async () => {
    const objects = [stopper("shop/one"), ...sound, bad, stopper("shop/two")];
    expect(await said(objects)).toEqual(["one error PW120", "bad error PW207", "two error PW120"]);
  });

  test("a drain that either of two objects would cause is announced once", async () => {
    expect(await said([cors("shop/one"), ...sound, cors("shop/two")])).toEqual(["one warning PW501"]);
  });
});
