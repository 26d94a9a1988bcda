import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { bundledVersions, loadRelease } from "../../src/adapters/files/releases.js";
import { judge, type Result } from "../differential/judge.js";
import { readRecording } from "../differential/recording.js";
import { details } from "../differential/report.js";

test.each(bundledVersions)("patches get the verdict, config and drain that were recorded on %s", async (version) => {
  const recording = readRecording(fileURLToPath(new URL(`../fixtures/recordings/${version}.json.br`, import.meta.url)));
  const results: Result[] = [];
  for (const world of recording.worlds) results.push(...(await judge(world, loadRelease(version))));
  expect(recording.release).toBe(version);
  expect(results.length).toBeGreaterThanOrEqual(100);
  expect(results.filter(({ disagreements }) => disagreements.length > 0).map(details)).toEqual([]);
});
