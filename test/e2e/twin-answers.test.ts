import { afterEach, expect, test } from "vitest";
import { translatedKinds } from "../../src/kube/kinds.js";
import { inRange } from "../../src/release/version.js";
import { underLoad } from "../twin/busy-loops.js";
import { everyKindWorld, proposals, wrongAnswers } from "../twin/every-kind.js";
import {
  configOf,
  controllerWith,
  gateway,
  gatewayClass,
  never,
  object,
  pathsIn,
  route,
  shop,
} from "../twin/objects.js";
import { randomRouteWorld } from "../twin/random-routes.js";
import { differences, realTwin, release } from "../twin/real-twin.js";
import { stopAll } from "./stack/index.js";

afterEach(stopAll);

test("under CPU load, each of 2,000 proposals of every kind shows in its own answer and in no other", async () => {
  expect(Object.keys(proposals)).toEqual(expect.arrayContaining(translatedKinds.map(({ kind }) => kind)));
  const { whatIf } = await realTwin(everyKindWorld());
  expect(await underLoad(2, () => wrongAnswers(whatIf, 2000))).toEqual([]);
}, 900_000);

const redis = { backend: { type: "Redis", redis: { url: "redis.invalid:6379" } } };

// The last column has the kinds whose tag these settings keep out of the config.
test.each([
  ["XDSNameSchemeV2", { runtimeFlags: { enabled: ["XDSNameSchemeV2"] } }, []],
  ["Backends disabled", { extensionApis: {} }, ["Backend"]],
  ["global rate limits", { rateLimit: redis, runtimeFlags: { enabled: ["PerResourceSystemCASecret"] } }, []],
  [
    "unusual defaults",
    {
      envoyProxy: {
        routingType: "Service",
        ipFamily: "IPv6",
        mergeBackends: {},
        telemetry: { accessLog: { disable: true } },
      },
    },
    // v1.8 has no mergeBackends.
    inRange(release.version, { since: "v1.9" }) ? ["TLSRoute", "TCPRoute", "UDPRoute"] : [],
  ],
])("every kind gets an answer with %s", async (_, settings, hidden) => {
  const controller = controllerWith(settings);
  const { whatIf } = await realTwin(everyKindWorld(), { controller: () => controller });
  const wrong = await wrongAnswers(whatIf, Object.keys(proposals).length);
  expect(wrong).toEqual(hidden.map((kind) => expect.stringMatching(`^${kind} \\d+: before "", after ""$`)));
});

test("a base follows the stored objects, and is the same object while they change nothing", async () => {
  const { twin, store, current } = await realTwin([...shop(), route("shop/a", "/a")]);
  const first = await current();
  store.put(route("shop/b", "/bb"));
  const second = await current();
  expect(pathsIn(second)).toEqual(["/bb", "/a"]);
  expect(second.get("Listener", "shop/edge/http")).toBe(first.get("Listener", "shop/edge/http"));

  store.put(route("shop/b", "/bb", {}, { labels: { team: "blue" } }));
  expect(await current()).toBe(second);
  store.delete(gateway());
  expect(await twin.current("shop/edge", never)).toEqual({ kind: "absent" });
});

test("a Gateway can be proposed, deleted, handed to another controller, or merged into its class", async () => {
  const merging = { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", namespace: "shop", name: "merging" };
  const { twin, whatIf } = await realTwin([...shop(), object("EnvoyProxy", "shop/merging", { mergeGateways: true })]);
  const kinds = ({ before, after }) => [before.kind, after.kind];
  expect(kinds(await whatIf({ after: gateway("shop/new") }, "shop/new"))).toEqual(["absent", "found"]);
  expect(kinds(await whatIf({ before: gateway() }))).toEqual(["found", "absent"]);
  expect(kinds(await whatIf({ after: gatewayClass("eg", { controllerName: "a.io/b" }) }))).toEqual(["found", "absent"]);
  const merged = await twin.whatIf(
    [{ after: gatewayClass("eg", { parametersRef: merging }) }],
    ["shop/edge", "eg"],
    never,
  );
  expect(kinds(merged.get("shop/edge"))).toEqual(["found", "absent"]);
  expect(kinds(merged.get("eg"))).toEqual(["absent", "found"]);
});

test.each([
  [1, {}],
  [2, {}],
  [3, { runtimeFlags: { enabled: ["XDSNameSchemeV2"] } }],
  [4, { envoyProxy: { preserveRouteOrder: true } }],
  [5, { envoyProxy: { mergeBackends: {} } }],
])("proposals that share rounds get what each gets alone (seed %i, %j)", async (seed, settings) => {
  const { objects, changes } = randomRouteWorld(seed);
  const controller = controllerWith(settings);
  const { twin, whatIf } = await realTwin(objects, { controller: () => controller });
  const together = await Promise.all(changes.map((change) => whatIf(change)));
  expect(twin.health().rounds).toBeLessThan(changes.length / 2);
  for (const [index, change] of changes.entries()) {
    const alone = await whatIf(change);
    expect(differences(configOf(together[index].after), configOf(alone.after)), `proposal ${index}`).toEqual([]);
    expect(together[index].conditions, `proposal ${index}`).toEqual(alone.conditions);
  }
});

test("a proposal that fails translation does not spoil the round that it shares", async () => {
  const { whatIf } = await realTwin([...shop(), route("shop/a", "/")]);
  const paths = ["/p0", "/p1", "/p2", "/p3?", "/p4", "/p5", "/p6", "/p7"];
  const answers = await Promise.all(paths.map((path, index) => whatIf({ after: route(`shop/p${index}`, path) })));
  expect(answers.map(({ after }) => (after.kind === "found" ? pathsIn(after.base.config) : after.kind))).toEqual(
    paths.map((path) => (path.endsWith("?") ? "stopped" : [path, "/"])),
  );
});
