import { afterAll, expect, test } from "vitest";
import { runRequests } from "../differential/requests/run.js";
import { stopAll } from "./stack/index.js";

afterAll(stopAll);

test("generated requests take the route, backend, path and protections that the model says", async () => {
  const { wrong, answered, seen } = await runRequests({ seed: 1, configs: 12, requests: 40 });
  expect(wrong).toEqual([]);
  expect(answered).toBeGreaterThan(0.9 * 12 * 40);
  expect(Object.keys(seen)).toEqual(expect.arrayContaining(["forward", "answer 404", "tls", "jwt", "ext-auth"]));
});
