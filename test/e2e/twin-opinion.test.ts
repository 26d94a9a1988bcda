import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  configOf,
  gateway,
  gatewayClass,
  httpListener,
  never,
  object,
  pathsIn,
  route,
  rule,
  service,
  shop,
  targeting,
} from "../twin/objects.js";
import { differences, realTwin } from "../twin/real-twin.js";
import { stopAll } from "./stack/index.js";

afterAll(stopAll);

const proxyRef = (name: string) => ({ group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name });
const usingProxy = (name: string, id = "shop/edge") =>
  gateway(id, { infrastructure: { parametersRef: proxyRef(name) } });
const onEdge = (kind: string, id: string, spec) => object(kind, id, { ...targeting("Gateway", "edge"), ...spec });
const toNowhere = { rules: [rule("/", { backendRefs: [{ name: "nowhere", port: 80 }] })] };
const badBootstrap = { bootstrap: { type: "Replace", value: "admin: {}" } };

const summaryOf = ({ conditions = [] }) =>
  conditions.map(({ kind, name, listener, type, reason }) =>
    [kind, name, listener, type, reason].filter(Boolean).join(" "),
  );

describe("on one gateway", () => {
  let twin, whatIf;
  beforeAll(async () => {
    ({ twin, whatIf } = await realTwin([
      ...shop(),
      route("shop/a", "/a"),
      route("shop/stored-fault", "/", { ...toNowhere, hostnames: ["broken.example.com"] }),
      onEdge("ClientTrafficPolicy", "shop/first", {}),
      object("EnvoyProxy", "shop/invalid", badBootstrap),
    ]));
  });

  const check = { type: "TCP", tcp: {}, interval: "0s" };
  test.each([
    ["the xDS translation fails", route("shop/b", "/a?b"), /^skipped publishing xds resources.*PathSeparatedPrefix/],
    [
      "the IR is invalid",
      onEdge("BackendTrafficPolicy", "shop/p", { healthCheck: { active: check } }),
      /xds ir.*Interval/,
    ],
    ["the EnvoyProxy is invalid", usingProxy("invalid"), /^Gateway shop.edge is not accepted.*dynamic_resources/],
    [
      "Envoy Gateway panics",
      onEdge("BackendTrafficPolicy", "shop/p", {
        loadBalancer: { type: "ConsistentHash", consistentHash: { type: "Header" } },
      }),
      /^observed a panic: .*nil pointer.* in \S*ConsistentHash/,
    ],
  ])("the gateway is stopped, and the next answer is right, when %s", async (_, after, reason) => {
    expect((await whatIf({ after })).after).toEqual({ kind: "stopped", reason: expect.stringMatching(reason) });
    const next = await whatIf({ after: route("shop/c", "/cc") });
    expect([pathsIn(configOf(next.after)), summaryOf(next)]).toEqual([expect.arrayContaining(["/cc", "/a"]), []]);
    expect(twin.health().restarts).toBe(0);
  });

  test("a gateway that only lacks its EnvoyProxy says so", async () => {
    expect((await whatIf({ after: usingProxy("later") })).after).toMatchObject({
      kind: "stopped",
      missing: "EnvoyProxy shop/later",
    });
  });

  test("an object that the API server would refuse is unknown", async () => {
    expect((await whatIf({ after: route("shop/b", "/", { hostnames: "a" }) })).after).toEqual({
      kind: "unknown",
      reason: expect.stringContaining("spec.hostnames must be a list"),
    });
  });

  const elsewhere = { protocol: "HTTPS", tls: { certificateRefs: [{ namespace: "vault", name: "tls" }] } };
  const trusting = { hostname: "a.example.com", caCertificateRefs: [{ group: "", kind: "ConfigMap", name: "none" }] };
  const cases = [
    ["a good route", { after: route("shop/b", "/b") }, []],
    ["an edit of a route that was already at fault", { after: route("shop/stored-fault", "/", toNowhere) }, []],
    ["a route to no Service", { after: route("shop/b", "/", toNowhere) }, ["HTTPRoute b ResolvedRefs BackendNotFound"]],
    ["a deleted Service", { before: service() }, ["HTTPRoute a ResolvedRefs BackendNotFound"]],
    [
      "a second policy on one target",
      { after: onEdge("ClientTrafficPolicy", "shop/second", {}) },
      ["ClientTrafficPolicy second Accepted Conflicted"],
    ],
    [
      "a certificate without a grant",
      { after: gateway("shop/edge", { listeners: [httpListener(), httpListener("https", 443, elsewhere)] }) },
      expect.arrayContaining(["Gateway edge https ResolvedRefs RefNotPermitted"]),
    ],
    [
      "a CA that does not exist",
      {
        after: object("BackendTLSPolicy", "shop/tls", {
          targetRefs: [{ group: "", kind: "Service", name: "web" }],
          validation: trusting,
        }),
      },
      expect.arrayContaining(["BackendTLSPolicy tls ResolvedRefs InvalidCACertificateRef"]),
    ],
    [
      "an invalid EnvoyProxy",
      { after: usingProxy("invalid") },
      expect.arrayContaining(["Gateway edge Accepted InvalidParameters"]),
    ],
    [
      "a class without its EnvoyProxy",
      { after: gatewayClass("eg", { parametersRef: { ...proxyRef("later"), namespace: "shop" } }) },
      expect.arrayContaining(["GatewayClass eg Accepted InvalidParameters"]),
    ],
  ];

  test("each change has the false conditions that it causes, every time", async () => {
    const first = new Map();
    for (let turn = 0; turn < 5; turn++) {
      for (const [name, change, expected] of cases) {
        const answer = await whatIf(change);
        expect(summaryOf(answer), name).toEqual(first.get(name) ?? expected);
        first.set(name, summaryOf(answer));
      }
    }
  });
});

test("no condition is lost among more statuses than the twin's queue holds", async () => {
  const routes = Array.from({ length: 1200 }, (_, index) => route(`shop/r${index}`, `/r${index}`));
  const { whatIf } = await realTwin([...shop(), ...routes]);
  expect((await whatIf({ before: service() })).conditions).toHaveLength(routes.length);
  expect(summaryOf(await whatIf({ after: route("shop/b", "/b") }))).toEqual([]);
});

test("a value that the CRD allows and Envoy Gateway cannot decode stops the gateway", async () => {
  const { whatIf } = await realTwin([...shop(), route("shop/a", "/a")]);
  const externalAuth = {
    protocol: "HTTP",
    backendRef: { name: "web", port: 80 },
    http: {},
    forwardBody: { maxSize: -1 },
  };
  const after = route("shop/b", "/b", { rules: [rule("/b", { filters: [{ type: "ExternalAuth", externalAuth }] })] });
  expect((await whatIf({ after })).after).toMatchObject({
    kind: "stopped",
    reason: expect.stringMatching(
      /HTTPRoute.* -1 into spec.rules.filters.externalAuth.forwardBody.maxSize of type uint16/,
    ),
  });
  expect(pathsIn(configOf((await whatIf({ after: route("shop/c", "/cc") })).after))).toContain("/cc");
});

describe("on many gateways", () => {
  const names = Array.from({ length: 12 }, (_, index) => `g${index}`);
  const ids = names.map((name) => `shop/${name}`);
  const on = (...parents: string[]) => ({ parentRefs: parents.map((name) => ({ name })) });
  let twin, whatIf;
  beforeAll(async () => {
    const gateways = ids.map((id) => usingProxy("shared", id));
    const stored = [
      gatewayClass(),
      service(),
      object("EnvoyProxy", "shop/shared"),
      route("shop/both", "/both", on("g0", "g1")),
    ];
    ({ twin, whatIf } = await realTwin([...stored, ...gateways]));
  });

  test("route changes on different gateways share rounds, and get what each gets alone", async () => {
    const changes = [
      route("shop/both", "/moved", on("g0", "g1")),
      route("shop/r1", "/r1", on("g1")),
      route("shop/r2", "/r2?", on("g2")),
      route("shop/r3", "/r3", { ...on("g3"), ...toNowhere }),
      ...names.slice(4).map((name) => route(`shop/${name}`, `/${name}`, on(name))),
    ];
    const together = await Promise.all(changes.map((after, index) => whatIf({ after }, ids[index])));
    expect(twin.health().rounds).toBeLessThan(8);
    expect(together[2].after.kind).toBe("stopped");
    for (const index of [...changes.keys()].filter((index) => index !== 2)) {
      // Another proposal comes first, or the answer would be the cached one.
      await whatIf({ after: route("shop/other", "/other", on(names[index])) }, ids[index]);
      const alone = await whatIf({ after: changes[index] }, ids[index]);
      expect(differences(configOf(together[index].after), configOf(alone.after))).toEqual([]);
      expect(together[index].conditions).toEqual(alone.conditions);
    }
  });

  test("an invalid EnvoyProxy stops each gateway that uses it", async () => {
    const answers = await twin.whatIf([{ after: object("EnvoyProxy", "shop/shared", badBootstrap) }], ids, never);
    expect([...answers.values()].map(({ after }) => after.reason)).toEqual(
      ids.map((id) => expect.stringContaining(`Gateway ${id} is not accepted`)),
    );
  });
});
