import { expect, test } from "vitest";
import { planRollback, policyNameOf } from "../../src/features/history/plan.js";
import { carryOut, patchPolicies } from "../../src/features/history/rollback.js";
import { manifestOf } from "../../src/features/history/state.js";
import { memoryApi, refuse } from "../audit/memory-api.js";
import { add, onListener, stored } from "../support/policies.js";

const limit = (name: string, value = 1, metadata = {}) =>
  stored(onListener(add("/per_connection_buffer_limit_bytes", value)), {
    name,
    metadata: { uid: name, generation: 1, ...metadata },
  });
const stateOf = (...policies) => ({
  gateway: "shop/edge",
  policies: policies.map((policy) => ({ manifest: manifestOf(policy) })),
});
const steps = ({ actions }) => actions.map((action) => `${action.verb} ${policyNameOf(action)}`);

async function cluster(...policies) {
  const api = memoryApi();
  for (const policy of policies) await api.create(patchPolicies, policy);
  const plan = (state) => planRollback(state, api.all(patchPolicies.plural));
  const run = ({ actions }, options = {}) =>
    carryOut(actions, { api, timeoutMilliseconds: 0, onDone() {}, ...options });
  return { api, plan, run };
}

test("deletes come first, other gateways are left alone, and a second rollback has nothing to do", async () => {
  const state = stateOf(limit("a"), limit("b"), limit("c"));
  const { plan, run } = await cluster(limit("a"), limit("b", 2), limit("new"), limit("far", 1, { namespace: "other" }));
  expect(steps(plan(state))).toEqual(["delete shop/new", "update shop/b", "create shop/c"]);
  expect(await run(plan(state))).toEqual([]);
  expect(steps(plan(state))).toEqual([]);
});

test("one policy can be restored, or deleted, while a later fix to another stays", () => {
  const [state, now] = [stateOf(limit("a"), limit("b"), limit("c")), [limit("a", 2), limit("c", 2), limit("new")]];
  expect(planRollback(state, now, ["shop/a"])).toMatchObject({ actions: [{ verb: "update" }], reordered: undefined });
  expect(steps(planRollback(state, now, ["shop/new", "shop/b"]))).toEqual(["delete shop/new", "create shop/b"]);
});

test("our annotations go back with the spec, and other tools' metadata stays", async () => {
  const metadata = { labels: { app: "a" }, annotations: { "patchwarden.dev/rewrite": "pin", "flux/sum": "2" } };
  const { api, plan, run } = await cluster(limit("a", 2, metadata));
  await run(plan(stateOf(limit("a", 1, { annotations: { "flux/sum": "1" } }))), { breakGlass: "outage" });
  const [{ metadata: after }] = api.all(patchPolicies.plural);
  expect(after.labels).toEqual({ app: "a" });
  expect(after.annotations).toEqual({ "flux/sum": "2", "patchwarden.dev/break-glass": "outage" });
});

test("a policy whose secret values were withheld is never written", () => {
  const policies = [{ manifest: manifestOf(limit("a", 0)), withheld: { uid: "a", generation: 1 } }];
  const plan = (...stored) => planRollback({ gateway: "shop/edge", policies }, stored);
  expect(plan(limit("a"))).toMatchObject({ actions: [], unrestorable: [] });
  expect(plan(limit("a", 2, { generation: 2 }))).toMatchObject({ actions: [], unrestorable: ["shop/a"] });
  expect(plan()).toMatchObject({ actions: [], unrestorable: ["shop/a"] });
});

test("the plan says when a policy that is created again will apply later than it did", () => {
  const state = stateOf(limit("a"), limit("b"));
  expect(planRollback(state, [limit("b")]).reordered).toEqual(["shop/b", "shop/a"]);
  expect(planRollback(state, [limit("a")]).reordered).toBeUndefined();
});

test("a policy that someone changes meanwhile is not overwritten", async () => {
  const { api, plan, run } = await cluster(limit("a", 2));
  const planned = plan(stateOf(limit("a")));
  await api.patch(patchPolicies, "shop", "a", limit("a", 3, { generation: 2 }));
  expect(await run(planned)).toMatchObject([{ reason: "someone else changed it after the plan was made" }]);
});

test("a write that passes only after another is tried again", async () => {
  const { api, plan, run } = await cluster(limit("a", 2), limit("b", 2));
  api.before = (_verb, _plural, { metadata }) =>
    metadata.name === "a" && !api.writes.includes("update envoypatchpolicies shop/b") && refuse(403, "denied");
  expect(await run(plan(stateOf(limit("a"), limit("b"))), { timeoutMilliseconds: 60_000 })).toEqual([]);
});
