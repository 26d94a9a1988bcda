import { expect, test } from "vitest";
import { object, targeting } from "../twin/objects.js";
import { verdictOn } from "./harness.js";
import { onEdge, toyWorld } from "./toy-twin.js";

const kind = "BackendTrafficPolicy";
const rateLimit = { local: { rules: [{ limit: { requests: 3, unit: "Hour" } }] } };
const timeout = { http: { streamIdleTimeout: "20s" } };
const limit = onEdge(kind, "shop/limit", { rateLimit });
const onStore = (spec, name = "store") => object(kind, "shop/narrow", { ...targeting("HTTPRoute", name), ...spec });
const onListener = (id, sectionName, spec) =>
  object(kind, id, { targetRefs: [{ ...targeting("Gateway", "edge").targetRefs[0], sectionName }], ...spec });

test.each([
  [onStore({ timeout }), "mergeType: StrategicMerge"],
  [onListener("shop/narrow", "http", { timeout }), "Fix: repeat rateLimit"],
])("a Gateway's new setting that a narrower policy hides is warned of: %#", async (narrow, fix) => {
  const { codes, text } = await verdictOn(limit, toyWorld(narrow));
  expect(codes).toEqual(["warning PW420"]);
  expect(text).toMatch(new RegExp(`spec.rateLimit.*BackendTrafficPolicy shop/narrow.*${fix}`));
});

test.each([
  ["merges", limit, onStore({ timeout, mergeType: "StrategicMerge" })],
  ["sets the same field", limit, onStore({ rateLimit })],
  ["has no route", limit, onStore({ timeout }, "gone")],
  [
    "is on another listener",
    onListener("shop/limit", "https", { rateLimit }),
    onListener("shop/narrow", "http", { timeout }),
  ],
])("nothing is said when the narrower policy %s", async (_what, wide, narrow) => {
  expect((await verdictOn(wide, toyWorld(narrow))).codes).toEqual([]);
});

test("an update is warned only of the fields that it adds", async () => {
  const after = onEdge(kind, "shop/limit", { rateLimit: { local: {} }, tcpKeepalive: {} });
  const { findings } = await verdictOn({ before: limit, after }, toyWorld(limit, onStore({ timeout })));
  expect(findings.map(({ place }) => place)).toEqual(["spec.tcpKeepalive"]);
});
