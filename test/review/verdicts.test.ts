import { describe, expect, test } from "vitest";
import { controllerOf } from "../../src/kube/controller.js";
import { reviewStored } from "../../src/review/review.js";
import { recordedWorld } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, patch, policy, stored } from "../support/policies.js";
import { shop, shopBase, signal, storing, verdictOn, withBases } from "./harness.js";

const good = onListener(add(`${hcm}/server_name`, "edge"));
const misspelt = onListener(add(`${hcm}/server_nam`, "edge"));
const missing = onCluster(add("/connect_timeout", "2s"), "httproute/shop/later/rule/0");
const badRegex = onRoutes({
  op: "replace",
  path: "/virtual_hosts/0/routes/0/match",
  value: { safe_regex: { regex: "(" } },
});
const targetRef = (name: string, kind = "Gateway") => ({
  targetRef: { group: "gateway.networking.k8s.io", kind, name },
});

describe("only what a change newly breaks is denied", () => {
  test.each([
    ["an operation that fails", misspelt],
    ["a result that Envoy refuses", badRegex],
  ])("%s only warns once it is stored, wherever it moves in the list", async (_, fault) => {
    const before = stored(fault);
    expect((await verdictOn(before)).allowed).toBe(false);
    const verdict = await verdictOn({ before, after: stored([good, fault]) }, storing(shop, before));
    expect(verdict.allowed).toBe(true);
    expect(verdict.codes).toEqual([expect.stringMatching(/^warning/)]);
  });

  test("a stored policy is judged as new by the audit", async () => {
    const broken = stored(badRegex);
    expect((await reviewStored(broken, storing(shop, broken), signal)).allowed).toBe(false);
  });

  test("a neighbour that already fails is named, and denies nothing", async () => {
    expect((await verdictOn(policy(good), storing(shop, stored(misspelt)))).codes).toEqual(["warning PW113"]);
  });

  test("a delete, and an update that leaves the spec alone, are admitted", async () => {
    const needed = stored(onListener(add(`${hcm}/server_name`, "edge")), { name: "a" });
    const leaning = stored(onListener({ op: "replace", path: `${hcm}/server_name`, value: "x" }), { name: "b" });
    const world = storing(shop, needed, leaning);
    expect(await verdictOn({ before: needed }, world)).toMatchObject({ allowed: true, codes: ["warning PW401"] });
    const before = stored(misspelt, { metadata: { finalizers: ["example.com/hold"] } });
    expect((await verdictOn({ before, after: stored(misspelt) }, storing(shop, before))).allowed).toBe(true);
  });
});

describe("a target that is not there", () => {
  test("a policy for a Gateway that does not exist is checked against the schema", async () => {
    expect((await verdictOn(policy(good, targetRef("later")))).codes).toEqual(["warning PW800"]);
    const wrong = policy(onCluster(add("/connect_timeout", "5m")), targetRef("later"));
    expect((await verdictOn(wrong)).codes).toEqual(["error PW106", "warning PW800"]);
  });

  test("a missing resource is denied unless the policy or its requester awaits it", async () => {
    const denied = await verdictOn(policy(missing));
    expect(denied.codes).toEqual(["error PW102"]);
    expect(denied.text).toContain("patchwarden.dev/await-target");
    const metadata = { annotations: { "patchwarden.dev/await-target": "true" } };
    expect((await verdictOn(policy(missing, { metadata }))).codes).toEqual(["warning PW102"]);
    const world = { ...shop, options: { anyOrderRequesters: ["gitops"] } };
    const requester = { username: "flux", groups: ["gitops"] };
    expect((await verdictOn(policy(missing), world, { requester })).codes).toEqual(["warning PW102"]);
    expect((await verdictOn(policy(misspelt), world, { requester })).codes).toEqual(["error PW106"]);
    const managed = { ...shop, options: { anyOrderRequesters: ["fieldManager:argocd-controller"] } };
    const through = async (fieldManager) =>
      (await verdictOn(policy(missing), managed, { requester: { ...requester, fieldManager } })).codes;
    expect([await through("argocd-controller"), await through("kubectl")]).toEqual([
      ["warning PW102"],
      ["error PW102"],
    ]);
  });

  test("the wrong one of Gateway and GatewayClass is denied", async () => {
    const [{ metadata }] = shop.objects.list("GatewayClass");
    expect((await verdictOn(policy(good, targetRef(metadata.name, "GatewayClass")))).codes).toEqual(["error PW114"]);
  });

  test("another controller's Gateway is not reviewed, which is said and never denied", async () => {
    const controller = controllerOf({ gateway: { controllerName: "example.com/other" } });
    const verdict = await verdictOn(policy(misspelt), { ...shop, controller, options: { failClosed: true } });
    expect(verdict).toMatchObject({ allowed: true, codes: ["warning PW820"] });
  });

  test("disabled patch policies are pointed out", async () => {
    expect((await verdictOn(policy(good), { ...shop, controller: controllerOf({}) })).codes).toEqual(["warning PW115"]);
  });
});

describe("nothing is denied on a guess", () => {
  const onBase = (base) =>
    withBases(shop, { current: async () => ({ kind: "found", base: { ...shopBase, ...base } }) });

  test("without config a policy is unverified, and denied only when failing closed", async () => {
    const world = withBases(shop, { current: async () => ({ kind: "unknown", reason: "the twin is away" }) });
    expect((await verdictOn(policy(missing), world)).codes).toEqual(["warning PW801"]);
    expect((await verdictOn(policy(missing), { ...world, options: { failClosed: true } })).codes).toEqual([
      "error PW801",
    ]);
  });

  test("old config turns what depends on it into a warning", async () => {
    const verdict = await verdictOn(policy(missing), onBase({ caveat: "a record, 5 minutes old" }));
    expect(verdict.codes).toEqual(["warning PW802", "warning PW102"]);
  });

  test("a stored policy past the limits is left out, and said to be", async () => {
    const huge = stored(Array.from({ length: 1001 }, () => good));
    expect((await verdictOn(policy(good), storing(shop, huge))).codes).toEqual(["warning PW803"]);
  });

  test("a test of a Secret is decided on its name, and left open on its key", async () => {
    const codes = async (path) =>
      (await verdictOn(policy(patch("Secret", "shop/edge-tls", { op: "test", path, value: "other" })))).codes;
    expect(await codes("/name")).toEqual([expect.stringMatching(/^error PW1/)]);
    expect(await codes("/tls_certificate/private_key")).toEqual(["warning PW806"]);
  });

  test("a dump without endpoints proves nothing about them", async () => {
    const endpoints = policy(patch("ClusterLoadAssignment", "other", add("/policy/overprovisioning_factor", 100)));
    expect((await verdictOn(endpoints, onBase({ unlisted: ["ClusterLoadAssignment"] }))).codes).toEqual([
      "warning PW806",
    ]);
  });
});

test("a bound that asks for a value outside a range is read that way", async () => {
  const interval = (value: string) =>
    policy(
      onCluster(
        add("/typed_extension_protocol_options/envoy.extensions.upstreams.http.v3.HttpProtocolOptions", {
          "@type": "type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions",
          explicit_http_config: {
            http3_protocol_options: { quic_protocol_options: { connection_keepalive: { initial_interval: value } } },
          },
        }),
      ),
    );
  expect((await verdictOn(interval("0.25s"))).text).not.toContain("initial_interval");
  expect((await verdictOn(interval("0.0001s"))).text).toContain("must be at most 0s, or at least 0.001s");
});

test.each([
  [add("/tcp_fast_open_queue_length", 0), []],
  [add("/tcp_fast_open_queue_length", 1), ["listener"]],
])("a default outside the filter chains is no change to Envoy: %j", async (operation, scopes) => {
  const { drains } = await verdictOn(policy(onListener(operation, "shop/edge/https")));
  expect(drains.map(({ scope }) => scope)).toEqual(scopes);
});

describe("live proxies", async () => {
  const live = await recordedWorld("shop");
  const [proxy] = (await live.proxies.current("shop/edge", signal)).proxies;
  const reading = (edit, more = {}) => ({
    ...live,
    proxies: {
      current: async () => ({ problems: [], proxies: [{ ...proxy, dump: { ...proxy.dump, ...edit } }], ...more }),
    },
  });
  const { config } = proxy.dump;
  const listener = config.get("Listener", "shop/edge/http");
  const drifted = { config: config.replace("Listener", listener.name, { ...listener, stat_prefix: "added" }) };
  const leaning = policy(onListener({ op: "replace", path: "/stat_prefix", value: "x" }));

  test("an operation that fails only in the simulation is unverified", async () => {
    expect((await verdictOn(leaning, live)).codes).toEqual(["error PW103"]);
    expect((await verdictOn(leaning, reading(drifted))).codes).toEqual(["warning PW804"]);
  });

  test("drift elsewhere is advice", async () => {
    expect((await verdictOn(policy(good), reading(drifted))).codes).toEqual(["info PW809"]);
  });

  test("a reading from before the last change is not drift", async () => {
    const world = {
      ...reading(drifted, { readAt: live.now - 20_000 }),
      changedAt: () => new Map([["listeners", live.now - 10_000]]),
    };
    expect((await verdictOn(leaning, world)).codes).toEqual(["error PW103"]);
  });

  test("what only an extension server adds cannot be patched", async () => {
    const world = reading({ config: config.add("Cluster", { name: "hooked" }) });
    const controller = { ...world.controller, extensionServers: [{}] };
    const hooked = policy(onCluster(add("/connect_timeout", "1s"), "hooked"));
    expect((await verdictOn(hooked, { ...world, controller })).codes).toEqual(["error PW116"]);
  });

  test("a rejection is reported without its details", async () => {
    const rejections = [{ type: "Listener", name: listener.name, details: "hunter2" }];
    const { codes, text } = await verdictOn(policy(good), reading({ rejections }));
    expect(codes).toEqual(["warning PW200"]);
    expect(text).not.toContain("hunter2");
  });

  test("proxies that cannot be read do not change the verdict", async () => {
    const world = reading({}, { proxies: [], problems: ["no right to port-forward"] });
    expect((await verdictOn(policy(good), world)).codes).toEqual(["info PW808"]);
  });
});
