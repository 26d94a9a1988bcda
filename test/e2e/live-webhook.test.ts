import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bufferLimit, codesIn, expectAdmitted, expectDenied, served, startGuardedStack } from "./live.js";
import {
  corpusPath,
  eventually,
  gatewayClass,
  httpGateway,
  httpRoute,
  namespace,
  patchPolicy,
  request,
  startEnvoy,
  stopAll,
} from "./stack/index.js";

let api, backend, account, untilReview;

beforeAll(async () => {
  ({ api, backend, account, untilReview } = await startGuardedStack());
  await api.mustApply(gatewayClass("eg"));
});
afterAll(stopAll);

const site = (name, options) => [
  namespace(name),
  backend.service(name, "web"),
  httpGateway(name, "edge", options),
  httpRoute(name, "web", { gateway: "edge", service: "web" }),
];

test.each([
  ["list", "secrets"],
  ["get", "secrets"],
  ["update", "gateways"],
  ["create", "pods"],
])("the webhook's account may not %s the controller's %s", async (verb, resource) => {
  const { stdout } = await account.kubectl(["auth", "can-i", verb, resource, "-n", "envoy-gateway-system"]);
  expect(stdout.trim()).toBe("no");
});

describe("the escaped slashes", () => {
  const policy = readFileSync(corpusPath("worlds/couchdb/keep-escaped-slashes.yaml"), "utf8");
  const drainSeconds = 50;
  const kept = new Agent({ keepAlive: true });
  let envoy, streamCut, appliedAt;
  const fetchDocument = (options) => request(envoy.url(80, "/db/a%2Fb"), options);

  beforeAll(async () => {
    const gateway = httpGateway("esrp", "couchdb", { className: "couchdb" });
    const route = httpRoute("esrp", "couchdb", { gateway: "couchdb", service: "couchdb" });
    gateway.spec.listeners[0].name = "http-couchdb";
    Object.assign(route.spec.rules[0], { timeouts: { request: "0s" } });
    const couchdb = gatewayClass("couchdb", { shutdown: { drainTimeout: `${drainSeconds}s` } });
    await api.mustApply([couchdb, namespace("esrp"), backend.service("esrp", "couchdb"), gateway, route]);
    envoy = await startEnvoy(api, "esrp/couchdb");
    await eventually(async () => expect((await request(envoy.url())).status).toBe(200));

    expect((await fetchDocument({ agent: kept })).status).toBe(307);
    const [stream] = await once(get(envoy.url(80, "/stream"), { agent: false }), "response");
    streamCut = once(stream.resume(), "error").then(() => Date.now());
  });

  test("the warning names the listener, both values, the open connections and the drain time", async () => {
    const warning = expect.stringMatching(
      `PW501.*"esrp/couchdb/http-couchdb" will drain: 2 open connections .* ${drainSeconds} s.*UNESCAPE_AND_REDIRECT.*KEEP_UNCHANGED`,
    );
    await untilReview(policy, ({ warnings }) => expect(warnings).toContainEqual(warning));
    appliedAt = Date.now();
    const outcome = await api.apply(policy);
    expectAdmitted(outcome);
    expect(outcome.warnings).toContainEqual(warning);
  });

  test("that listener drains: a new connection gets the new value, and an open one the old", async () => {
    await eventually(async () => expect((await fetchDocument()).body).toContain('"path":"/db/a%2Fb"'));
    const { configs } = await envoy.configDump();
    const draining = configs
      .flatMap((section) => section.dynamic_listeners ?? [])
      .filter((each) => each.draining_state);
    expect(draining.map(({ name }) => name)).toEqual(["esrp/couchdb/http-couchdb"]);
    await eventually(async () => (await envoy.stat("listener.0.0.0.0_10080.downstream_cx_active")) === 2);
    expect(await fetchDocument({ agent: kept })).toMatchObject({ status: 307, headers: { connection: "close" } });
  });

  test("meanwhile, a review of the policy reports the draining copy", async () => {
    const warning = expect.stringMatching(
      /PW502.*active copy.*KEEP_UNCHANGED.*draining copy has .*UNESCAPE_AND_REDIRECT/,
    );
    const edited = policy.replace("type: JSONPatch", "type: JSONPatch\n  priority: 1");
    await untilReview(edited, ({ warnings }) => expect(warnings).toContainEqual(warning));
  });

  test("the open stream is cut when the drain time is up, and not before", async () => {
    expect((await streamCut) - appliedAt).toBeGreaterThan((drainSeconds - 1) * 1000);
  });
});

describe("one kubectl apply", () => {
  test("of two policies that pass alone stores the first, and denies the second that it breaks", async () => {
    const first = patchPolicy("burst", "first", "edge", [bufferLimit("burst/edge/http", undefined, "remove")]);
    const second = patchPolicy("burst", "second", "edge", [bufferLimit("burst/edge/http", 4096, "replace")]);
    await api.mustApply(site("burst"));
    await untilReview([first, second], expectAdmitted);

    expectDenied(
      await api.apply([first, second]),
      /\[PW103\] spec\.jsonPatches\[0\].*per_connection_buffer_limit_bytes/,
    );
    const { items } = await api.get("envoypatchpolicies", "-n", "burst");
    expect(items.map(({ metadata }) => metadata.name)).toEqual(["first"]);
  });

  test("of a Gateway, a route and a patch judges the patch against them", async () => {
    const patch = (name) => [{ type: "Cluster", name, op: "add", path: "/alt_stat_name", value: "web" }];
    const sound = patchPolicy("fresh", "sound", "edge", patch("httproute/fresh/web/rule/0"));
    const mistyped = patchPolicy("fresh", "mistyped", "edge", patch("httproute/fresh/wbe/rule/0"));
    const outcome = await api.apply([site("fresh"), sound, mistyped]);
    expect(outcome.stdout).toContain("/sound created");
    expectDenied(outcome, /\[PW102\].*"httproute\/fresh\/web\/rule\/0"/);
  });
});

test("a new route that takes a patch's index is warned of, and the patch does move to it", async () => {
  const timeout = {
    type: "RouteConfiguration",
    name: "moves/edge/http",
    op: "add",
    path: "/virtual_hosts/0/routes/0/route/timeout",
    value: "7s",
  };
  const route = httpRoute("moves", "api", { gateway: "edge", service: "web", prefix: "/api" });
  await api.mustApply([site("moves"), patchPolicy("moves", "slow", "edge", [timeout])]);
  await untilReview(route, ({ warnings }) => expect(warnings).toEqual([expect.stringMatching(/PW402.*moves\/slow/)]));

  await api.mustApply(route);
  const envoy = await startEnvoy(api, "moves/edge");
  await eventually(async () => {
    const { routes } = (await served(envoy)).RouteConfiguration["moves/edge/http"].virtual_hosts[0];
    expect(routes.filter(({ route }) => route.timeout === "7s").map(({ name }) => name.split("/")[2])).toEqual(["api"]);
  });
});

test("under mergeGateways a policy targets the class, and the class's proxies are read", async () => {
  const merged = (name) => site(name, { className: "merged", hostname: `${name}.example.com` });
  await api.mustApply([gatewayClass("merged", { mergeGateways: true }), merged("blue"), merged("red")]);
  const envoy = await startEnvoy(api, "merged");
  const policy = (listener, target = "merged", kind = "GatewayClass") =>
    patchPolicy("red", "buffer", target, [bufferLimit(listener, 4096)], { kind });

  await untilReview(policy("blue/edge/http", "edge", "Gateway"), (outcome) => expectDenied(outcome, /\[PW114\]/));
  await untilReview(policy("red/edge/http"), (outcome) => expectDenied(outcome, /\[PW102\]/));
  await untilReview(policy("blue/edge/http"), (outcome) => {
    expectAdmitted(outcome);
    expect(outcome.warnings).toContainEqual(expect.stringMatching(/PW501.*0 open connections/));
  });
  await api.mustApply(policy("blue/edge/http"));
  await eventually(
    async () => (await served(envoy)).Listener["blue/edge/http"].per_connection_buffer_limit_bytes === 4096,
  );
});

test("after the API server restarts, a new Gateway is known and nothing is stale", async () => {
  await api.restart();
  await eventually(() => api.mustApply(site("later")));
  await startEnvoy(api, "later/edge");
  const policy = (listener) => patchPolicy("later", "buffer", "edge", [bufferLimit(listener, 4096)]);
  await untilReview(policy("later/edge/htp"), (outcome) => expectDenied(outcome, /\[PW102\].*"later\/edge\/http"/));
  await untilReview(policy("later/edge/http"), (outcome) => {
    expectAdmitted(outcome);
    expect(codesIn(outcome.warnings)).toContain("PW501");
  });
});
