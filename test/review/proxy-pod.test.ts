import { expect, test } from "vitest";
import { add, patch, policy } from "../support/policies.js";
import { gateway, httpListener, object } from "../twin/objects.js";
import { shop, shopBase, storing, verdictOn } from "./harness.js";
import { toyWorld } from "./toy-twin.js";

const proxy = (spec) => object("EnvoyProxy", "shop/p", spec);
const usingProxy = gateway("shop/edge", { infrastructure: { parametersRef: { kind: "EnvoyProxy", name: "p" } } });
const bootstrap = { type: "Merge", value: "admin: {}" };
const said = async (change, world) =>
  (await verdictOn(change, world)).findings.map(({ code, place }) => `${code} ${place}`);

test("a changed bootstrap is said to be unchecked, and one that stays is not", async () => {
  const [plain, edited] = [proxy({}), proxy({ bootstrap })];
  expect(await said({ before: plain, after: edited }, toyWorld(plain, usingProxy))).toEqual(["PW824 spec.bootstrap"]);
  const later = { before: edited, after: proxy({ bootstrap, concurrency: 2 }) };
  expect(await said(later, toyWorld(edited, usingProxy))).toEqual([]);
});

test("a listener on the port of the readiness probe gets a warning", async () => {
  const listeners = [
    httpListener("http", 80),
    httpListener("udp", 19_002, { protocol: "UDP" }),
    httpListener("a", 19_003),
  ];
  const change = { before: gateway("shop/edge"), after: gateway("shop/edge", { listeners }) };
  expect(await said(change, toyWorld())).toEqual(["PW122 spec.listeners[2].port"]);
});

test.each([
  [19_000, {}, false],
  [19_001, {}, false],
  [19_001, { telemetry: { metrics: { prometheus: { disable: true } } } }, true],
  [19_000, { bootstrap }, true],
  [19_004, {}, true],
])("with no bootstrap at hand, a listener on %i under %j is allowed: %s", async (port_value, spec, allowed) => {
  const listener = {
    name: "a",
    address: { socket_address: { address: "0.0.0.0", port_value } },
    default_filter_chain: {},
  };
  const bases = { current: async () => ({ kind: "found", base: { config: shopBase.config, origin: "twin" } }) };
  const proxies = { current: async () => ({ proxies: [], problems: [] }) };
  const world = { ...storing(shop, proxy(spec), usingProxy), bases, proxies };
  const verdict = await verdictOn(policy(patch("Listener", "a", add("", listener))), world);
  expect([verdict.allowed, verdict.text.includes("PW213")]).toEqual([allowed, !allowed]);
});
