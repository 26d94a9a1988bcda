import { expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { judge, type Result } from "../differential/judge.js";
import { record } from "../differential/record.js";
import { details } from "../differential/report.js";
import { gatewayVersion } from "./stack/tools.js";

test("generated patches get the verdict, config and drain that the real programs give", async () => {
  const release = loadRelease(gatewayVersion);
  const recording = await record({ release, seed: 1, progress: () => {} }, ["shop", "merged", "rich"], 150);
  const results: Result[] = [];
  for (const world of recording.worlds) results.push(...(await judge(world, release)));
  expect(results.filter(({ disagreements }) => disagreements.length > 0).map(details)).toEqual([]);
  const kinds = results.map(({ outcome }) => outcome.kind);
  expect(kinds).toEqual(expect.arrayContaining(["applied", "gateway-rejects", "envoy-rejects"]));
});
