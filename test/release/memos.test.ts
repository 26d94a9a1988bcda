import { expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { unlimited } from "../../src/lib/budget.js";
import { policyOf } from "../../src/patch/policy.js";
import { replay, stepsOf } from "../../src/patch/replay.js";
import { payloadOf } from "../../src/xds/payload.js";
import { resourceTypeUrl } from "../../src/xds/resource.js";
import { Snapshot } from "../../src/xds/snapshot.js";

const schemas = ["v1.10", "v1.8", "v1.10"].map((version) => loadRelease(version).schema);

test("a replay under one release is not the answer for another", () => {
  const base = Snapshot.of({ Cluster: [{ name: "backend" }] });
  const operation = { op: "add", path: "/queuing_policies", value: {} };
  const policy = policyOf({
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "EnvoyPatchPolicy",
    metadata: { name: "newer", namespace: "shop" },
    spec: { jsonPatches: [{ type: resourceTypeUrl("Cluster"), name: "backend", operation }] },
  });
  const outcomes = schemas.map((schema) => stepsOf(replay(base, [policy], schema))[0].outcome.kind);
  expect(outcomes).toEqual(["applied", "parse", "applied"]);
});

test("a TypedStruct is read again under each release", () => {
  const any = {
    "@type": "type.googleapis.com/xds.type.v3.TypedStruct",
    type_url: resourceTypeUrl("Cluster"),
    value: { queuing_policies: {} },
  };
  expect(schemas.map((schema) => payloadOf(any, schema, unlimited()).dropped.length)).toEqual([0, 1, 0]);
});
