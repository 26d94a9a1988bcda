import { expect, test } from "vitest";
import { disagreements } from "../envoy/disagreements.js";
import { gatewayVersion, versionsOf } from "./stack/tools.js";

test("the real Envoy refuses and takes each rule case as its row says", async () => {
  expect(await disagreements(versionsOf(gatewayVersion).envoy)).toEqual([]);
});
