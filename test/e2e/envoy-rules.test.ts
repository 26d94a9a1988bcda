import { afterAll, expect, test } from "vitest";
import { cases } from "../envoy/cases/index.js";
import { Oracle } from "../envoy/oracle.js";

const envoy = new Oracle();
afterAll(() => envoy.close());

test.for(cases)("Envoy $title", async ({ versions, code, loads }) => {
  const refusal = await envoy.refusal(...versions);
  expect(refusal !== undefined, refusal).toBe(code !== undefined && !loads);
});
