import { afterAll, expect, test } from "vitest";
import { runManifests } from "../differential/manifests/run.js";
import { stopAll } from "./stack/index.js";

afterAll(stopAll);

test("a manifest is refused exactly when the API server refuses it", async () => {
  const { accepted, refused, byRule, unchecked, wrong } = await runManifests({ seed: 1, count: 400, step: 5 });
  expect({ wrong, unchecked }).toEqual({ wrong: [], unchecked: 0 });
  expect(Math.min(accepted, refused)).toBeGreaterThan(150);
  expect(byRule).toBeGreaterThan(20);
});
