import { expect, test } from "vitest";
import { add, onRoutes, policy, storeCluster } from "../support/policies.js";
import { shop, verdictOn } from "./harness.js";

test("a review of thousands of new routes pauses among them, and finds the same", async () => {
  const manyRoutes = () => {
    const routes = Array.from({ length: 3000 }, (_, index) => ({
      match: index === 2500 ? { safe_regex: { regex: "(" } } : { path: `/${index}` },
      route: { cluster: storeCluster },
    }));
    return policy(onRoutes(add("/virtual_hosts/-", { name: "many", domains: ["many.example.com"], routes })));
  };
  let pauses = 0;
  const paused = await verdictOn(manyRoutes(), { ...shop, pause: async () => void pauses++ });
  expect(paused.findings).toMatchObject([{ code: "PW206", cause: expect.stringContaining("2500") }]);
  expect(paused.findings).toEqual((await verdictOn(manyRoutes(), shop)).findings);
  expect(pauses).toBeGreaterThanOrEqual(4);
});
