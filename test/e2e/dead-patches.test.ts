import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { policyOf } from "../../src/patch/policy.js";
import { replay } from "../../src/patch/replay.js";
import { readDump } from "../../src/xds/dump.js";
import { deadCases } from "../review/dead-cases.js";
import { schema } from "../rewrite/world.js";
import { policy } from "../support/policies.js";
import {
  corpusPath,
  eventually,
  gatewayClass,
  namespace,
  objectsOf,
  request,
  startEnvoy,
  startStack,
  stopAll,
  tlsSecret,
} from "./stack/index.js";

let api, envoy, unpatched;

const held = async () => (await readDump(await envoy.configDump(), schema)).config;

/** Each route twice, so that a bucket of one token runs dry. */
async function statuses(asksUnknownHost = false) {
  const found = [];
  for (const path of ["/api", "/api", "/", "/"]) {
    const headers = { host: asksUnknownHost ? "unknown" : "shop.example.com", connection: "close" };
    found.push((await request(envoy.url(80, path), { headers })).status);
  }
  return [...new Set(found)];
}

beforeAll(async () => {
  const stack = await startStack();
  api = stack.api;
  const shop = objectsOf(readFileSync(corpusPath("worlds/shop/stored.yaml"), "utf8"))
    .filter(({ kind }) => kind === "Gateway" || kind === "HTTPRoute")
    .map(({ metadata: { name, namespace }, apiVersion, kind, spec }) => ({
      apiVersion,
      kind,
      metadata: { name, namespace },
      spec,
    }));
  const secret = tlsSecret("shop", "edge-tls", "shop.example.com");
  await api.mustApply([
    gatewayClass("eg"),
    namespace("shop"),
    stack.backend.service("shop", "store", 8080),
    secret,
    shop,
  ]);
  envoy = await startEnvoy(api, "shop/edge");
  await eventually(async () => expect(await statuses()).toEqual([200]));
  unpatched = await held();
});
afterAll(stopAll);

/** Returns once Envoy holds the patched config. */
async function load(entries) {
  const manifest = JSON.parse(JSON.stringify(policy(entries)));
  await api.mustApply(manifest);
  const { config } = replay(unpatched, [policyOf(manifest)], schema);
  const isCompared = ({ type }) => type !== "ClusterLoadAssignment";
  await eventually(async () => expect((await held()).changesSince(config).filter(isCompared)).toEqual([]));
}

test.each(deadCases)("$name changes no answer, until it is corrected", async ({ dead, live, asksUnknownHost }) => {
  const usual = [asksUnknownHost ? 404 : 200];
  await load(dead);
  await eventually(async () => expect(await statuses(asksUnknownHost)).toEqual(usual));
  expect(await statuses(asksUnknownHost)).toEqual(usual);
  await load(live);
  await eventually(async () => expect(await statuses(asksUnknownHost)).not.toEqual(usual));
});
