import { expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { confirmed } from "../differential/objects/confirm.js";
import { judge } from "../differential/objects/judge.js";
import { recordGenerated } from "../differential/objects/record.js";
import { describe, isFalseDenial, isMiss } from "../differential/objects/report.js";
import { gatewayVersion } from "./stack/tools.js";

test("generated changes to ordinary objects are denied if, and only if, the real programs fail on them", async () => {
  const run = { release: loadRelease(gatewayVersion), progress: () => {} };
  const { scenarios } = await recordGenerated(run, 1, [...Array(40).keys()]);
  const { results } = await confirmed(await judge(scenarios, run), run, 1);
  expect(results.filter((result) => isFalseDenial(result) || isMiss(result)).map(describe)).toEqual([]);
  expect(results.map(({ real }) => real.kind)).toEqual(expect.arrayContaining(["loads", "envoy-rejects"]));
});
