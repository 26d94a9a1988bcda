import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { day } from "../../src/server/certificates/issue.js";
import { authorityLifetimeMs, bundleOf } from "../../src/server/certificates/keyring.js";
import { reconcile } from "../../src/server/certificates/shared.js";

const start = Date.UTC(2030, 0, 1);
const overlapMs = 60_000;
const names = ["patchwarden.system.svc"];

/** A value with the API server's optimistic locking. */
function versioned(value) {
  const cell = { value, writes: 0 };
  const writer = () => {
    const seen = cell.writes;
    return async (next) => seen === cell.writes && Boolean(Object.assign(cell, { value: next, writes: seen + 1 }));
  };
  return { cell, writer };
}

function cluster() {
  const [secret, webhook] = [versioned(undefined), versioned("")];
  const state = { secret: secret.cell, webhook: webhook.cell, rotation: undefined };
  const store = {
    keyring: async () => ({ keyring: state.secret.value, rotation: state.rotation, replace: secret.writer() }),
    registrations: async () => [{ bundles: [state.webhook.value], inject: webhook.writer() }],
  };
  const pass = (now, overrides = {}) => reconcile({ store, names, overlapMs, ...overrides }, now);
  return { state, store, pass };
}

const authoritiesIn = (bundle) => bundle.split(/(?=-----BEGIN)/).map((pem) => new X509Certificate(pem));
const trusts = (bundle, { cert }) => authoritiesIn(bundle).some((ca) => new X509Certificate(cert).verify(ca.publicKey));

test("replicas that start together agree on one certificate, and later passes write nothing", async () => {
  const { state, pass } = cluster();
  const [first, second] = await Promise.all([pass(start), pass(start)]);
  expect(second).toEqual(first);
  expect(trusts(state.webhook.value, first)).toBe(true);
  expect(new X509Certificate(first.cert).checkHost(names[0])).toBe(names[0]);
  await pass(start + day);
  expect([state.secret.writes, state.webhook.writes]).toEqual([1, 1]);
});

test("a worn leaf, or one that lacks a name, is replaced under the same CA; a lost bundle is put back", async () => {
  const { state, pass } = cluster();
  const first = await pass(start);
  const bundle = state.webhook.value;
  expect(await pass(start + 59 * day)).toEqual(first);
  const renewed = await pass(start + 61 * day);
  expect(renewed).not.toEqual(first);
  state.webhook.value = "";
  const renamed = await pass(start + 61 * day, { names: ["other.svc"] });
  expect(new X509Certificate(renamed.cert).checkHost("other.svc")).toBe("other.svc");
  expect(state.webhook.value).toBe(bundle);
  expect(trusts(bundle, renewed) && trusts(bundle, renamed)).toBe(true);
});

test.each([
  ["on request", "1", start],
  ["by age", undefined, start + 0.7 * authorityLifetimeMs],
])("in a CA rotation %s, a bundle and a leaf up to the overlap apart always match", async (_name, rotation, from) => {
  const { state, pass } = cluster();
  const first = await pass(start);
  state.rotation = rotation;
  const history = [];
  for (let now = from; now < from + 5 * overlapMs; now += overlapMs / 4)
    history.push({ now, leaf: await pass(now), bundle: state.webhook.value });

  for (const one of history)
    for (const other of history.filter(({ now }) => Math.abs(now - one.now) <= overlapMs))
      expect(trusts(one.bundle, other.leaf)).toBe(true);
  expect(authoritiesIn(state.webhook.value)).toHaveLength(1);
  expect(trusts(state.webhook.value, first)).toBe(false);
});

test("a new CA signs nothing while it cannot be published", async () => {
  const { state, store, pass } = cluster();
  const first = await pass(start);
  state.rotation = "1";
  const registrations = async () => [
    { bundles: [state.webhook.value], inject: () => Promise.reject(new Error("403")) },
  ];
  for (const now of [start, start + overlapMs, start + 9 * overlapMs])
    await expect(pass(now, { store: { ...store, registrations } })).rejects.toThrow("403");
  expect(await pass(start + 10 * overlapMs)).toEqual(first);
});

test("a slow replica does not put back an older bundle", async () => {
  const { state, store, pass } = cluster();
  await pass(start);
  state.webhook.value = "";
  const overtaken = async () => {
    const stale = await store.keyring();
    state.rotation = "1";
    await pass(start);
    return stale;
  };
  await pass(start, { store: { ...store, keyring: overtaken } });
  expect(state.webhook.value).toBe(bundleOf(state.secret.value));
  expect(authoritiesIn(state.webhook.value)).toHaveLength(2);
});

test("an expired CA is replaced at once", async () => {
  const { state, pass } = cluster();
  const first = await pass(start);
  const leaf = await pass(start + authorityLifetimeMs + day);
  expect([trusts(state.webhook.value, leaf), trusts(state.webhook.value, first)]).toEqual([true, false]);
});
