import { expect, test } from "vitest";
import { answerPatchReview } from "../../src/app/serve/patch-review.js";
import { badListener, good, named, signal, worldWith } from "../audit/gateway.js";

const stored = named("stored", good.spec.jsonPatches);
const requester = { username: "tenant", groups: [] };

async function ask(spec: object, allowed = (_access) => true) {
  const asked = [];
  const mayDo = async (_requester, access) => asked.push(access) > 0 && allowed(access);
  const setting = { world: worldWith([stored], []), release: { version: "v1.9.0" }, mayDo, signal };
  return { ...(await answerPatchReview({ change: { after: { spec } }, requester }, setting)), asked };
}

const applying = (...objects) => ({ changes: objects.map((object) => ({ object })) });

test("each change is authorised as its dry run would be, and gets a verdict", async () => {
  const other = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" } };
  const { changes } = applying(badListener, stored, other);
  const { verdicts, asked } = await ask({ changes: [...changes, { object: good, deleted: true }] });
  expect(verdicts.map(({ allowed }) => allowed)).toEqual([false, true, true, true]);
  const policies = { group: "gateway.envoyproxy.io", resource: "envoypatchpolicies", namespace: "shop" };
  expect(asked.slice(0, 3)).toEqual([
    { ...policies, verb: "create" },
    { ...policies, verb: "patch", name: "stored" },
    { ...policies, verb: "delete", name: "good" },
  ]);
});

test("the config is shown only to someone who may read the proxies", async () => {
  const spec = { ...applying(named("stored", [])), diff: {} };
  expect(await ask(spec)).toMatchObject({ diff: expect.stringContaining("-per_connection_buffer_limit_bytes: 65536") });
  const { diff, problem, verdicts } = await ask(spec, ({ resource }) => resource !== "pods");
  expect([diff, problem, verdicts[0].drains]).toEqual([undefined, expect.stringContaining("port-forward"), []]);
});

test.each([
  ["you may not write EnvoyPatchPolicy shop/stored", applying(good, stored)],
  ["that is no Secret", applying({ apiVersion: "v1", kind: "Secret", metadata: { name: "key" } })],
  ["must have an object", { changes: [{ object: { kind: 1 } }] }],
  ["must have a namespace", applying({ ...good, metadata: { name: "good" } })],
  ["given twice", applying(good, good)],
  ["at most 100 objects", applying(...Array.from({ length: 101 }, (_, index) => named(`p${index}`, [])))],
])("a review is refused with: %s", async (message, spec) => {
  const { problem, verdicts } = await ask(spec, ({ verb }) => verb === "create");
  expect([problem, verdicts]).toEqual([expect.stringContaining(message), undefined]);
});
