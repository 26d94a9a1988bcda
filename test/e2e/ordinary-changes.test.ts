import { afterAll, expect, test } from "vitest";
import { explain } from "../../src/findings/finding.js";
import { keyOf } from "../../src/kube/object.js";
import { objectsAtFault } from "../../src/review/commit/stored-gateway.js";
import { check, file } from "../support/cli.js";
import { gateway, gatewayClass, never, object, route, rule, service, shop, targeting } from "../twin/objects.js";
import { realTwin, release } from "../twin/real-twin.js";
import { shop as recorded } from "../review/harness.js";
import { stopAll, tool } from "./stack/index.js";

afterAll(stopAll);

const list = (...items) => file({ apiVersion: "v1", kind: "List", items });
const on = (kind: string, id: string, target: string, spec) =>
  object(kind, id, { ...targeting("HTTPRoute", target), ...spec });
const setting = (value: string) => ({
  type: "ResponseHeaderModifier",
  responseHeaderModifier: { set: [{ name: "x-a", value }] },
});

const sound = ["a", "b", "c"].map((name) => route(`shop/${name}`, `/${name}`));
const badHeader = route("shop/sale", "/", { rules: [rule("/one"), rule("/sale", { filters: [setting("50% off")] })] });
const zeroInterval = on("BackendTrafficPolicy", "shop/probe", "b", {
  circuitBreaker: { maxConnections: 10 },
  healthCheck: { active: { type: "TCP", tcp: {}, interval: "0s" } },
});
const page = (body: string) => ({
  ...object("ConfigMap", "shop/page"),
  spec: undefined,
  data: { "response.body": body },
});
const usingPage = on("BackendTrafficPolicy", "shop/errors", "a", {
  responseOverride: [
    {
      match: { statusCodes: [{ type: "Value", value: 503 }] },
      response: { body: { type: "ValueRef", valueRef: { group: "", kind: "ConfigMap", name: "page" } } },
    },
  ],
});

async function said(stored, ...args) {
  const results = await check("--envoy-gateway", tool("envoy-gateway"), "--resources", list(...stored), ...args);
  return results.flatMap(({ name, findings }) =>
    findings
      .filter(({ severity }) => severity !== "info")
      .map(({ severity, code, place }) => `${name}: ${severity} ${code} ${place}`),
  );
}

test("in a new repository, each fault goes to the object and field that cause it, and nothing drains", async () => {
  const cors = on("SecurityPolicy", "shop/cors", "c", { cors: { allowOrigins: ["https://example.com"] } });
  expect(await said([gatewayClass()], list(zeroInterval, badHeader, cors, ...sound, gateway(), service()))).toEqual([
    "probe: error PW120 spec.healthCheck.active.interval",
    "sale: error PW207 spec.rules[1].filters[0].responseHeaderModifier.set[0].value",
  ]);
});

test("a ConfigMap is reviewed through the policy that uses it", async () => {
  const stored = [...shop(), ...sound, usingPage, page("Back soon")];
  expect(await said(stored, list(page("Back at 100% soon")))).toEqual(["page: error PW207 data.response.body"]);
});

test("a route may come before its Service, and before its Gateway", async () => {
  expect(await said([gatewayClass(), gateway(), service("shop/other")], list(sound[0]))).toEqual([
    "a: warning PW121 spec",
  ]);
  expect(await said([gatewayClass()], list(sound[0]))).toEqual([]);
});

test("the audit finds the stored objects behind a gateway's faults", async () => {
  const { twin, store } = await realTwin([...shop(), ...sound, badHeader, zeroInterval]);
  const world = { ...recorded, release, schema: release.schema, objects: store, bases: twin };
  const found = [...(await objectsAtFault("shop/edge", world, () => never))];
  expect(found.map(([culprit, findings]) => [keyOf(culprit), findings.map(explain).join()])).toEqual([
    ["HTTPRoute shop/sale", expect.stringMatching(/^\[PW207\] spec.rules\[1\].filters/)],
    ["BackendTrafficPolicy shop/probe", expect.stringMatching(/^\[PW120\] spec.healthCheck.active.interval/)],
  ]);
});
