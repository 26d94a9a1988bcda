import { expect, test } from "vitest";
import { add, patch, policy } from "../support/policies.js";
import { shop, shopBase, verdictOn, withBases } from "./harness.js";

const [name] = shopBase.config.names("Secret");
const removal = policy(patch("Secret", name, { op: "remove", path: "/tls_certificate/certificate_chain" }));

/** The shop with one more user of a Secret. */
function shopWith(type, resource) {
  const base = { ...shopBase, config: shopBase.config.add(type, resource) };
  return withBases(shop, { current: async () => ({ kind: "found", base }) });
}

const https = shopBase.config.get("Listener", "shop/edge/https");

test("a patch of a certificate that one listener serves reaches Envoy", async () => {
  expect((await verdictOn(removal)).codes).toEqual(["error PW251"]);
});

test("a patch of a certificate that two listeners serve edits a copy that Envoy never gets", async () => {
  const { codes, text } = await verdictOn(removal, shopWith("Listener", { ...https, name: "shop/edge/other" }));
  expect([codes, text]).toEqual([["warning PW304"], expect.stringContaining("edits the first copy")]);
});

test("a Secret that the policy adds is its only copy", async () => {
  const secret = { name: "shop/own", generic_secret: { secret: { inline_string: "x" } } };
  expect((await verdictOn(policy(patch("Secret", "shop/own", add("", secret))))).codes).toEqual(["warning PW305"]);
});
