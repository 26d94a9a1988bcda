import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { Auditor } from "../../src/features/audit/auditor.js";
import { historyInCluster } from "../../src/features/history/index.js";
import { onEdge, toyWorld, withHeader } from "../review/toy-twin.js";
import { onListener } from "../support/policies.js";
import {
  badListener,
  gateway,
  good,
  listenerWith,
  named,
  proxyWith,
  refusingListener,
  signal,
  worldWith,
} from "./gateway.js";
import { memoryApi, refuse } from "./memory-api.js";

function audit(api = memoryApi()) {
  const [history, warnings] = [historyInCluster(api, "own"), [] as string[]];
  let world;
  let served = [gateway];
  const auditor = new Auditor(
    {
      world: () => world,
      gateways: () => served,
      freshProxies: (name) => world.proxies.current(name),
      api,
      history,
      historyKeep: 5,
      log: { info() {}, warn: (_detail, message) => warnings.push(message) },
    },
    signal,
  );
  async function pass(policies, proxies = [proxyWith(policies)], { gateways = [gateway], ...rest } = {}) {
    [world, served] = [worldWith(policies, proxies, rest), gateways];
    api.writes.length = 0;
    const { tallies, errors } = await auditor.pass();
    return { ...tallies.get(gateway), errors };
  }
  const results = () =>
    api.all("reports").flatMap(({ results }) => results.map(({ result, policy }) => `${result} ${policy}`));
  return { api, history, warnings, pass, results, reasons: () => api.all("events").map(({ reason }) => reason) };
}

const rejecting = [proxyWith([], refusingListener)];
const minutes = (count: number) => ({ now: Date.now() + count * 60_000 });

describe("reports and Events", () => {
  test("a sound policy gets a report that it owns, and no Event for mere advice", async () => {
    const { api, pass, reasons } = audit();
    expect(await pass([good])).toMatchObject({ failing: 0, rejections: 0, errors: 0 });
    expect(api.all("reports")).toMatchObject([
      { metadata: { namespace: "shop", ownerReferences: [{ uid: "uid-good" }] }, summary: { fail: 0, error: 0 } },
    ]);
    expect(reasons()).toEqual([]);
  });

  test("findings last on a cluster without OpenReports", async () => {
    const { api, pass } = audit(Object.assign(memoryApi(), { unserved: ["reports"] }));
    await pass([badListener], rejecting);
    expect(api.all("patchreports")).toMatchObject([
      { kind: "PatchReport", scope: { name: "bad" }, status: { state: "rejected" } },
    ]);
    expect(api.all("patchreports")[0].results).toContainEqual(expect.objectContaining({ policy: "PW900" }));
  });

  test("a rejected one fails, in words that hold none of the config", async () => {
    const { api, pass, results, reasons } = audit();
    expect(await pass([badListener], rejecting)).toMatchObject({ failing: 1, rejections: 1 });
    expect(results()).toContain("fail PW900");
    expect(reasons()).toEqual(["AuditFailed"]);
    expect(JSON.stringify([api.all("reports"), api.all("events")])).not.toContain("hunter2");
  });

  test.each([[[]], [["reports"]], [["reports", "patchreports"]]])(
    "nothing is written twice, even by a new leader (not served: %j)",
    async (unserved) => {
      const { api, pass, reasons } = audit(Object.assign(memoryApi(), { unserved }));
      await pass([badListener], rejecting);
      for (const again of [pass, audit(api).pass]) {
        await again([badListener], rejecting, minutes(2));
        expect(api.writes).toEqual([]);
      }
      expect(reasons()).toEqual(["AuditFailed"]);
    },
  );

  test("a cure and a relapse are each announced, and a deleted policy loses its report", async () => {
    const { pass, reasons, results } = audit();
    await pass([badListener], rejecting);
    await pass([named("bad", good.spec.jsonPatches)]);
    await pass([badListener], rejecting);
    expect(reasons()).toEqual(["AuditFailed", "AuditPassed", "AuditFailed"]);
    await pass([]);
    expect(results()).toEqual([]);
  });

  test("break-glass is reported", async () => {
    const { pass, results } = audit();
    const annotations = { "patchwarden.dev/break-glass": "outage" };
    expect(await pass([named("urgent", good.spec.jsonPatches, { annotations })])).toMatchObject({ breakGlass: 1 });
    expect(results()).toContain("warn PW902");
  });

  test("a policy that awaits its target is reported after five minutes", async () => {
    const { pass, results } = audit();
    const waiting = named("waiting", onListener(good.spec.jsonPatches[0].operation, "shop/edge/later"), {
      annotations: { "patchwarden.dev/await-target": "true" },
      creationTimestamp: new Date().toISOString(),
    });
    expect(await pass([waiting], undefined, minutes(1))).toMatchObject({ unresolved: 1, failing: 0 });
    expect(results()).not.toContain("warn PW901");
    await pass([waiting], undefined, minutes(6));
    expect(results()).toContain("warn PW901");
  });

  test("one whose target exists, and which changes nothing, is not waiting", async () => {
    const { pass, results } = audit();
    const same = onListener({ op: "replace", path: "/name", value: "shop/edge/http" });
    const idle = named("idle", same, { annotations: { "patchwarden.dev/await-target": "true" } });
    expect(await pass([idle])).toMatchObject({ unresolved: 0 });
    expect(results()).toContain("warn PW112");
    expect(results()).not.toContain("warn PW901");
  });

  test("a verdict stands through a short absence of the config, but not a long one", async () => {
    const { api, pass, results } = audit();
    const bases = { current: async () => ({ kind: "unknown", reason: "the twin is away" }), whatIf() {} };
    await pass([good], [], minutes(0));
    await pass([good], [], { bases, ...minutes(1) });
    expect(api.writes).toEqual([]);
    await pass([good], [], { bases, ...minutes(3) });
    expect(results()).toContain("error PW801");
  });

  test("a write that is refused is counted, logged once and tried again, and stops no other", async () => {
    const { api, pass, reasons, results, warnings } = audit();
    api.before = (_verb, plural) => plural === "reports" && refuse(403, "exceeded quota");
    for (let round = 0; round < 2; round++) expect(await pass([badListener], rejecting)).toMatchObject({ errors: 1 });
    expect([warnings, reasons()]).toEqual([["the audit cannot report on shop/bad"], ["AuditFailed"]]);
    api.before = () => {};
    await pass([badListener], rejecting);
    expect(results()).toContain("fail PW900");
  });
});

test("a draining listener that lacks a patch is counted for each pod", async () => {
  const proxies = ["a", "b"].map((name) => proxyWith([good], { name, http: { draining: listenerWith() } }));
  expect(await audit().pass([good], proxies)).toMatchObject({ staleDrains: 2 });
});

test("a required setting that a gateway with no policy lacks is counted, logged once, listed, and not recorded as good", async () => {
  const settings = [{ name: "buffer", scope: "listener", value: { per_connection_buffer_limit_bytes: 4096 } }];
  const guardrail = {
    apiVersion: "patchwarden.dev/v1alpha1",
    kind: "PatchGuardrail",
    metadata: { name: "platform" },
    spec: { require: { settings } },
  };
  const { api, history, pass, warnings } = audit();
  await pass([guardrail], [proxyWith([])]);
  expect(api.all("statuses")[0].status.violations[0]).toMatchObject({ gateway, code: "PW632" });
  const { unmet } = await pass([guardrail], [proxyWith([])]);
  expect([api.all("statuses")[0].status.totalViolations, api.writes, await history.list()]).toEqual([unmet, [], []]);
  expect(unmet).toBeGreaterThan(0);
  expect(warnings).toEqual(Array(unmet).fill(expect.stringMatching(/^\[PW632\].*per_connection_buffer_limit_bytes/)));
  expect(await pass([])).toMatchObject({ unmet: 0 });
});

test("a guardrail's status names the stored policies that violate it, until they are gone", async () => {
  const metadata = { name: "tenants" };
  const guardrail = {
    apiVersion: "patchwarden.dev/v1alpha1",
    kind: "PatchGuardrail",
    metadata,
    spec: { profile: "restricted" },
  };
  const { api, pass } = audit();
  await pass([guardrail, badListener], rejecting);
  expect(api.all("statuses")[0].status.violations).toContainEqual(expect.objectContaining({ policy: "shop/bad" }));
  await pass([guardrail], [proxyWith([])]);
  expect(api.all("statuses")[0].status).toMatchObject({ totalViolations: 0, violations: [] });
});

describe("over several passes on one cluster", () => {
  function auditorOf(world, freshProxies, gateways = [gateway]) {
    const log = { info() {}, warn() {} };
    return new Auditor({ world: () => world, gateways: () => gateways, freshProxies, historyKeep: 0, log }, signal);
  }

  test("a gateway is judged again only when something that it rests on has changed", async () => {
    const live = { proxies: [proxyWith([good])], problems: [] };
    const world = worldWith([good], []);
    const auditor = auditorOf(world, async () => live);
    const tally = async () => (await auditor.pass()).tallies.get(gateway);
    const first = await tally();
    expect(await tally()).toBe(first);
    world.objects.put(badListener);
    expect(await tally()).toMatchObject({ failing: 1, rejections: 0 });
    live.proxies = [proxyWith([good], refusingListener)];
    expect(await tally()).toMatchObject({ rejections: 1, unreadable: 0 });
    live.problems = ["patchwarden may not list pods"];
    expect(await tally()).toMatchObject({ unreadable: 1 });
  });

  test("proxies that hang hold up no other gateway, and are audited once they answer", async () => {
    const live = { proxies: [proxyWith([good])], problems: [] };
    const hung = ["a", "b", "c", "d"].map((name) => `shop/${name}`);
    let answer;
    const late = new Promise((resolve) => (answer = resolve));
    const auditor = auditorOf(worldWith([good], []), async (name) => (name === gateway ? live : late), [
      ...hung,
      gateway,
    ]);
    expect([...(await auditor.pass()).tallies.keys()]).toEqual([gateway]);
    answer({ proxies: [], problems: ["it did not answer in 20 s"] });
    await setImmediate();
    expect((await auditor.pass()).tallies.get(hung[0])).toMatchObject({ unreadable: 1 });
  });
});

describe("the history", () => {
  test("gets only what every proxy has accepted", async () => {
    const { pass, history } = audit();
    await pass([good], []);
    await pass([good], [proxyWith([good]), proxyWith([], { name: "lagging" })]);
    await pass([badListener], rejecting);
    await pass([badListener], [proxyWith([])]);
    await pass([good], undefined, { staleness: { kinds: ["Gateway"], reason: "the API server is away" } });
    expect(await history.list()).toEqual([]);
    expect(await pass([good], undefined, { now: 5000 })).toMatchObject({ lastGood: 5 });
    expect((await history.read(await history.find(gateway))).policies).toMatchObject([
      { manifest: { spec: good.spec } },
    ]);
  });

  test("of a deleted gateway is kept for a day", async () => {
    const { pass, history } = audit();
    await pass([good]);
    await pass([], [], { gateways: [], ...minutes(120) });
    expect(await history.list()).toHaveLength(1);
    await pass([], [], { gateways: [], ...minutes(27 * 60) });
    expect(await history.list()).toEqual([]);
  });
});

describe("a merge that is out of date", () => {
  const merge = "{version: 1, merges: [{scope: listener, merge: {per_connection_buffer_limit_bytes: 4096}}]}";
  const outdated = (follows: string) =>
    named("merge", [], {
      annotations: { "patchwarden.dev/merge": merge, "patchwarden.dev/follow-listeners": follows },
    });

  test.each([
    ["true", ["patch envoypatchpolicies shop/merge"]],
    ["false", []],
  ])("is expanded again only if it opts in: %s", async (follows, writes) => {
    const { api, pass } = audit();
    await pass([outdated(follows)]);
    expect(api.writes.filter((write) => write.includes("envoypatchpolicies"))).toEqual(writes);
  });

  test("is reported when the update is refused", async () => {
    const { api, pass, results } = audit();
    api.before = (verb) => verb === "patch" && refuse(403, "denied the request");
    await pass([outdated("true")]);
    expect(results()).toContain("warn PW903");
  });
});

describe("other objects", () => {
  const withUid = (each) => ({ ...each, metadata: { ...each.metadata, uid: each.metadata.name } });
  const sound = ["a", "b", "c"].map((name) => withHeader(`shop/${name}`, "fine"));
  const bad = withUid(withHeader("shop/bad", "100% sure"));
  const stopper = withUid(onEdge("BackendTrafficPolicy", "shop/bad", { healthCheck: { active: { interval: "0s" } } }));
  const storing = (...objects) => (({ objects, bases }) => ({ objects, bases }))(toyWorld(...sound, ...objects));
  const reported = (api) =>
    api.all("reports").map(({ scope, results }) => `${scope.kind} ${scope.name} ${results[0].policy}`);

  test("a fault on a gateway without patches goes to its cause, until it is cured", async () => {
    const { api, pass, reasons } = audit();
    expect(await pass([], [], storing(bad, stopper))).toMatchObject({ failingObjects: 2, errors: 0 });
    expect(reported(api)).toEqual(["HTTPRoute bad PW207", "BackendTrafficPolicy bad PW120"]);
    expect(await pass([], [], storing(withUid(withHeader("shop/bad", "fixed"))))).toMatchObject({ failingObjects: 0 });
    expect(reported(api)).toEqual([]);
    expect(reasons()).toEqual(["AuditFailed", "AuditFailed", "AuditPassed"]);
  });

  test("a sound gateway, and a fault that is known, cost no translation", async () => {
    const { pass } = audit();
    const [clean, faulty] = [storing(), storing(bad)];
    await pass([], [], clean);
    await pass([], [], faulty);
    faulty.bases.translations = 0;
    expect(await pass([], [], faulty)).toMatchObject({ failingObjects: 1 });
    expect([clean.bases.translations, faulty.bases.translations]).toEqual([0, 0]);
  });

  test("a rejected Secret is named on its user, until an update is accepted", async () => {
    const { api, pass } = audit();
    const counting = (success: number, rejected: number) => [
      proxyWith([], {
        stats: { "sds.shop/edge-tls.update_success": success, "sds.shop/edge-tls.update_rejected": rejected },
      }),
    ];
    await pass([], counting(1, 0));
    await pass([], counting(1, 1));
    await pass([], counting(1, 1));
    expect(reported(api)).toEqual(["Gateway edge PW904"]);
    expect(api.all("reports")[0].results[0].message).toContain("Secret shop/edge-tls");
    await pass([], counting(2, 1));
    expect(reported(api)).toEqual([]);
  });
});
