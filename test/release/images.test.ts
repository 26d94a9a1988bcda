import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { releaseChooser } from "../../src/app/release.js";
import { buildOf } from "../../src/release/choose-build.js";
import { readDump } from "../../src/xds/dump.js";
import { any } from "../envoy/world.js";
import { shop, shopBase, storing, verdictOn, withBases } from "../review/harness.js";
import { add, hcm, onListener, policy } from "../support/policies.js";
import { dumpFrom, listenerName } from "./inputs.js";

test.each([
  ["envoyproxy/envoy:distroless-v1.38.1", "1.38", "none"],
  ["mirror.example:5000/envoyproxy/envoy", "1.39", "none"],
  ["envoyproxy/envoy:contrib-v1.40.0@sha256:00", "1.40", "contrib"],
  ["envoyproxy/envoy-contrib:v1.39-latest", "1.39", "contrib"],
  ["envoyproxy/envoy@sha256:00", "1.39", "any"],
  ["example.com/own-proxy:2.1", "1.39", "any"],
  ["envoyproxy/envoy:v1.77.0", "1.77", "any"],
])("the image %s is Envoy %s, with %s further extensions", (image, version, unlisted) => {
  expect(buildOf(loadRelease("v1.9"), { image })).toMatchObject({ version, unlisted });
});

const base = { ...shopBase, bootstrap: undefined };
const unseen = withBases(shop, { current: async () => ({ kind: "found", base }) });
const gateway = shop.objects.get("Gateway", "shop", "edge");
const gatewayClass = shop.objects.get("GatewayClass", undefined, gateway.spec.gatewayClassName);
const ref = { group: "gateway.envoyproxy.io", kind: "EnvoyProxy" };

const envoyProxy = (name: string, spec) => ({
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyProxy",
  metadata: { name, namespace: "shop" },
  spec,
});
const running = (image: string, workload = "envoyDeployment") => ({
  provider: { type: "Kubernetes", kubernetes: { [workload]: { container: { image } } } },
});
const ofClass = (spec) => [
  envoyProxy("class", spec),
  { ...gatewayClass, spec: { ...gatewayClass.spec, parametersRef: { ...ref, namespace: "shop", name: "class" } } },
];
const ofGateway = (spec) => [
  envoyProxy("own", spec),
  { ...gateway, spec: { ...gateway.spec, infrastructure: { parametersRef: { ...ref, name: "own" } } } },
];

const contrib = running("envoyproxy/envoy:contrib-v1.39.3");
const checksum = any("envoy.extensions.filters.http.checksum.v3alpha.ChecksumConfig");
const contribFilter = policy(onListener(add(`${hcm}/http_filters/0`, { name: "checksum", typed_config: checksum })));

test.each([
  ["no EnvoyProxy", [], false],
  ["the class's image", ofClass(contrib), true],
  ["a DaemonSet's image", ofGateway(running("envoyproxy/envoy-contrib:v1.39.3", "envoyDaemonSet")), true],
  ["an EnvoyProxy that replaces the class's", [...ofClass(contrib), ...ofGateway({})], false],
  ["an EnvoyProxy that merges with the class's", [...ofClass(contrib), ...ofGateway({ mergeType: "JSONMerge" })], true],
])("without a proxy, %s decides whether a contrib filter may load", async (_what, objects, allowed) => {
  const verdict = await verdictOn(contribFilter, storing(unseen, ...objects));
  expect([verdict.allowed, verdict.codes]).toEqual([
    allowed,
    expect.arrayContaining([allowed ? "warning PW832" : "error PW203"]),
  ]);
});

test("a proxy that stays knows better than the image, and than one that is leaving", async () => {
  const proxy = async (envoy: string, terminating = false) => ({
    name: envoy,
    terminating,
    dump: await readDump(dumpFrom(envoy), shop.schema),
  });
  const allowedOn = async (...proxies) => {
    const world = storing(unseen, ...ofGateway(running("envoyproxy/envoy:v1.40.2")));
    return (await verdictOn(listenerName, { ...world, proxies: { current: async () => ({ proxies, problems: [] }) } }))
      .allowed;
  };
  expect(await allowedOn()).toBe(true);
  expect(await allowedOn(await proxy("1.39"))).toBe(false);
  expect(await allowedOn(await proxy("1.39", true), await proxy("1.40"))).toBe(true);
});

test("the Envoy behind an admin URL shows the release", async () => {
  const server = createServer((_request, response) =>
    response.end('{"version": "0a1b/1.38.3/Clean/RELEASE/BoringSSL"}'),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const choose = await releaseChooser({ adminUrl: [`shop/edge=http://127.0.0.1:${server.address().port}`] }, []);
  expect(choose()).toMatchObject({ version: "v1.8", source: "proxy" });
});
