import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { serveCommand } from "../../src/cli/commands/serve.js";
import { groupOf, knownKinds } from "../../src/kube/kinds.js";
import { isReviewedKind } from "../../src/server/request.js";

const read = (file: string) => readFileSync(new URL(`../../${file}`, import.meta.url), "utf8");
const objects = parseAllDocuments(read("manifests/install.yaml")).map((document) => document.toJS());
const named = (kind: string) =>
  objects.find((object) => object?.kind === kind && object.metadata.name === "patchwarden");

const resourceOf = ({ apiVersion, plural }) => `${groupOf(apiVersion)}/${plural}`;
const resourcesIn = (rules) =>
  new Set(rules.flatMap(({ apiGroups: [group], resources }) => resources.map((plural) => `${group}/${plural}`)));

test("the webhooks match the kinds that are reviewed, and no other", () => {
  const rules = named("ValidatingWebhookConfiguration").webhooks.flatMap((webhook) => webhook.rules);
  expect(resourcesIn(rules)).toEqual(new Set(knownKinds.filter(isReviewedKind).map(resourceOf)));
});

test("the ClusterRole can list and watch the kinds that are read, and do nothing else", () => {
  const { rules } = named("ClusterRole");
  expect(resourcesIn(rules)).toEqual(new Set(knownKinds.map(resourceOf)));
  for (const { verbs } of rules) expect(verbs).toEqual(["list", "watch"]);
});

test("serve knows every flag that the chart can pass", () => {
  const passed = read("manifests/chart/templates/_arguments.tpl").match(/--[a-z][a-z-]*/g);
  expect(serveCommand().options.map(({ long }) => long)).toEqual(expect.arrayContaining(passed));
});

test("the chart has the package's version", () => {
  const { version } = JSON.parse(read("package.json"));
  expect(parse(read("manifests/chart/Chart.yaml"))).toMatchObject({ version, appVersion: version });
});
