import { expect, test } from "vitest";
import { stringify } from "yaml";
import { shippedTemplates } from "../../src/adapters/files/templates.js";
import { templates } from "../rewrite/world.js";
import { check, file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { policy } from "../support/policies.js";

const shop = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];

const using = (name, parameters = {}) => {
  const annotations = { "patchwarden.dev/template": name, "patchwarden.dev/parameters": stringify(parameters) };
  return file(policy([], { metadata: { annotations } }));
};
const ours = (kind, name, spec) => file({ apiVersion: "patchwarden.dev/v1alpha1", kind, metadata: { name }, spec });

test("the built-in templates are what `npm run templates` makes of manifests/templates", () => {
  expect(shippedTemplates()).toEqual(templates);
});

test("a shipped template is found without being given, by a guardrail too", async () => {
  const guardrail = ours("PatchGuardrail", "only", { templates: { allow: ["escaped-slashes"] } });
  const [{ allowed, findings }] = await check(...shop, "--resources", guardrail, using("escaped-slashes"));
  expect([allowed, findings.map(({ code }) => code)]).toEqual([true, expect.arrayContaining(["PW721"])]);
  const [misspelt] = await check(...shop, using("escaped-slash"));
  expect(misspelt.findings[0]).toMatchObject({ code: "PW732", message: expect.stringContaining("escaped-slashes") });
});

test("a stored template takes the place of a shipped one", async () => {
  const merges = [{ scope: "connectionManager", merge: { server_name: "our-own" } }];
  const own = ours("PatchTemplate", "escaped-slashes", { merges });
  const { stdout } = await patchwarden("render", ...shop, "--resources", own, using("escaped-slashes"));
  expect(stdout).toContain("our-own");
});
