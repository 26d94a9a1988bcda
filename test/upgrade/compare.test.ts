import { describe, expect, test } from "vitest";
import { compareUpgrade } from "../../src/features/upgrade/index.js";
import { messageOf } from "../../src/findings/finding.js";
import { MemoryStore } from "../../src/kube/store.js";
import { patchwarden } from "../support/cli.js";
import { recordedWorld } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, stored } from "../support/policies.js";
import { gateway, gatewayClass } from "../twin/objects.js";
import { base, filterType, route } from "./configs.js";

// Its proxy holds neither side's config, which would put any verdict that leaned on it in doubt.
const world = await recordedWorld("shop");

const found = (config, conditions = []) => ({ kind: "found", base: { config, origin: "twin", conditions } });

/** Each side is a base, or another answer of the twin's. */
async function upgrade(before, after, ...policies) {
  const objects = new MemoryStore([gatewayClass(), gateway(), ...policies]);
  const side = (given) => ({ ...world, objects, bases: { current: async () => (given.kind ? given : found(given)) } });
  const report = await compareUpgrade(side(before), side(after));
  const linesOf = ({ verdict }) =>
    verdict.findings.map((one) => `${one.severity} ${one.code} ${one.place}: ${messageOf(one)}`);
  return { policy: report.policies.flatMap(linesOf), gateway: report.gateways.flatMap(linesOf), report };
}

const code = (text: string) => ({ inline_string: `function envoy_on_request(handle) handle:logInfo("${text}") end` });
const lua = (name: string, config = {}) => ({
  name,
  disabled: true,
  typed_config: { ...filterType("lua", "Lua"), ...config },
});
const enabled = { "@type": "type.googleapis.com/envoy.config.route.v3.FilterConfig", config: {} };
const scripted = (text: string) => ({ ...filterType("lua", "LuaPerRoute"), source_code: code(text) });
const ownFilter = base({
  filters: [lua("lua/policy", { default_source_code: code("native") })],
  routes: [route("a", { "lua/policy": enabled }), route("b")],
});
const slot = base({ filters: [lua("lua/0")], routes: [route("a", { "lua/0": scripted("native") }), route("b")] });
const sharedSlot = base({
  filters: [lua("lua/0")],
  routes: ["a", "b"].map((name) => route(name, { "lua/0": scripted(name) })),
});

const jwt = (requirement: string) =>
  base({
    filters: [
      {
        name: "envoy.filters.http.jwt_authn",
        typed_config: {
          ...filterType("jwt_authn", "JwtAuthentication"),
          providers: {
            idp: { remote_jwks: { http_uri: { uri: "https://id.example.com", cluster: "b", timeout: "1s" } } },
          },
          requirement_map: { [requirement]: { provider_name: "idp" } },
        },
      },
    ],
    routes: [
      route("a", {
        "envoy.filters.http.jwt_authn": { ...filterType("jwt_authn", "PerRouteConfig"), requirement_name: requirement },
      }),
    ],
  });
const optional = { requires_any: { requirements: [{ provider_name: "idp" }, { allow_missing: {} }] } };

const cors = { name: "envoy.filters.http.cors", typed_config: filterType("cors", "Cors") };
const fault = { name: "envoy.filters.http.fault", typed_config: filterType("fault", "HTTPFault") };
const buffer = { name: "buffer", typed_config: { ...filterType("buffer", "Buffer"), max_request_bytes: 1024 } };
const firstFilter = `${hcm}/http_filters/0/typed_config`;
const log = (path: string) => ({
  typed_config: { "@type": "type.googleapis.com/envoy.extensions.access_loggers.file.v3.FileAccessLog", path },
});

describe("a policy that applies on both sides", () => {
  test.each([
    [
      "a script that the route's own then overrides",
      ownFilter,
      slot,
      onListener(add(`${firstFilter}/default_source_code`, code("patched"))),
      /no longer decides filter Lua\.script\S* of route "a"/,
    ],
    [
      "a filter that other routes then share",
      ownFilter,
      sharedSlot,
      onListener(add(`${firstFilter}/stat_prefix`, "mine")),
      /now also decides filter Lua\.stat_prefix of route "b"/,
    ],
    [
      "a requirement that no route names any more",
      jwt("old"),
      jwt("new"),
      onListener(add(`${firstFilter}/requirement_map/old`, optional)),
      /no longer decides filter JwtAuthentication\.requirement/,
    ],
    [
      "a route's config for a filter that is renamed",
      ownFilter,
      slot,
      onRoutes(add("/virtual_hosts/0/routes/1/typed_per_filter_config/lua~1policy", scripted("b"))),
      /no longer decides filter Lua.* of route "b"/,
    ],
    [
      "a position that is another route's",
      base(),
      base({ routes: [route("b"), route("a")] }),
      onRoutes(add("/virtual_hosts/0/routes/0/route/timeout", "5s")),
      /route\.timeout of route "a", which goes from "5s" to unset/,
    ],
    [
      "a filter that lands before another",
      base({ filters: [cors] }),
      base({ filters: [fault, cors] }),
      onListener(add(`${hcm}/http_filters/1`, buffer)),
      /filter Cors before filter buffer .* goes from true to false/,
    ],
    [
      "a host's retries that a route then overrides",
      base(),
      base({ routes: [route("a", undefined, { retry_policy: { num_retries: 1 } }), route("b")] }),
      onRoutes(add("/virtual_hosts/0/retry_policy", { num_retries: 4 })),
      /num_retries of route "a", which goes from 4 to 1/,
    ],
    [
      "a cluster that nothing uses any more",
      base(),
      base({ routes: [route("a", undefined, { cluster: "b" })] }),
      onCluster(add("/connect_timeout", "1s"), "a"),
      /no request meets Cluster "a"/,
    ],
  ])("has another effect with %s", async (_, before, after, patch, cause) => {
    const { policy, report } = await upgrade(before, after, stored(patch));
    expect(policy).toContainEqual(
      expect.stringMatching(new RegExp(`^error PW951 spec.jsonPatches\\[0\\].*${cause.source}`)),
    );
    expect(report.policies[0].verdict.allowed).toBe(false);
  });

  test.each([
    ["a filter that is only renamed", ownFilter, slot, onListener(add(`${firstFilter}/stat_prefix`, "mine"))],
    [
      "a requirement that it selects by a wildcard",
      jwt("old"),
      jwt("new"),
      onListener({ op: "replace", jsonPath: "$..requirement_map.*", value: optional }),
    ],
    [
      "a default that it overrides",
      base(),
      base({ manager: { request_timeout: "9s" } }),
      onListener(add(`${hcm}/request_timeout`, "5s")),
    ],
    [
      "a new default beside its setting",
      base(),
      base({ manager: { common_http_protocol_options: { max_headers_count: 50 } } }),
      onListener(add(`${hcm}/common_http_protocol_options/idle_timeout`, "5s")),
    ],
    [
      "a list that grows",
      base(),
      base({ manager: { access_log: [log("/dev/stdout")] } }),
      onListener(add(`${hcm}/access_log/-`, log("/dev/stderr"))),
    ],
    ["a new filter after its own", base(), base({ filters: [cors] }), onListener(add(`${hcm}/http_filters/0`, buffer))],
    [
      "a new route that its selector reaches",
      base({ routes: [route("a")] }),
      base(),
      onRoutes({ ...add("/timeout", "5s"), jsonPath: "$..routes[*].route" }),
    ],
    [
      "a route of its own among other filters",
      base(),
      base({ filters: [cors] }),
      onRoutes(add("/virtual_hosts/0/routes/0", route("c", undefined, { cluster: "a" }))),
    ],
  ])("has the same effect with %s", async (_, before, after, patch) => {
    const { policy } = await upgrade(before, after, stored(patch));
    expect(policy.filter((line) => !line.startsWith("info"))).toEqual([]);
  });

  test("is told which operation differs, and is shown no text of the config", async () => {
    const patches = [
      add(`${hcm}/server_name`, "edge"),
      add(`${firstFilter}/default_source_code`, code("hunter2")),
      add(`${hcm}/via`, "edge"),
    ];
    const { policy } = await upgrade(ownFilter, slot, stored(patches.map((one) => onListener(one))));
    expect(policy).toEqual([
      expect.stringMatching(/^error PW951 spec.jsonPatches\[1\]/),
      expect.stringMatching(/^warning PW312/),
    ]);
    expect(policy.join()).not.toContain("hunter2");
  });
});

describe("a listener that is renamed", () => {
  const naming = (name: string, options = {}) => stored(onListener(add(`${hcm}/server_name`, "edge"), name), options);
  const renamed = (policy) => upgrade(base(), base({ name: "tcp-80" }), policy);

  test("breaks a policy on the old name, and drains", async () => {
    const { policy, gateway, report } = await renamed(naming("shop/edge/http"));
    expect(policy).toEqual([expect.stringMatching(/^error PW102.*"tcp-80"/)]);
    expect(gateway).toEqual(['warning PW501 spec: the upgrade drains Listener "shop/edge/http"']);
    expect(report.policies[0].verdict.drains).toMatchObject([{ listener: "shop/edge/http", scope: "listener" }]);
  });

  test("breaks it although it may await its target", async () => {
    const metadata = { annotations: { "patchwarden.dev/await-target": "true" } };
    expect((await renamed(naming("shop/edge/http", { metadata }))).policy[0]).toMatch(/^error PW950/);
  });

  test("wakes a policy on the new name", async () =>
    expect((await renamed(naming("tcp-80"))).policy).toEqual([expect.stringMatching(/^warning PW952/)]));

  test("is not blamed for a policy that fails today", async () =>
    expect((await renamed(naming("nowhere"))).policy).toEqual([expect.stringMatching(/^warning PW102/)]));
});

describe("a gateway", () => {
  const policy = stored(onListener(add(`${hcm}/server_name`, "edge")));

  test("that stays as it is has no finding", async () =>
    expect(await upgrade(base(), base(), policy)).toMatchObject({ policy: [], gateway: [] }));

  test("that Envoy Gateway stops translating breaks, and so do its policies", async () => {
    const { gateway, report } = await upgrade(base(), { kind: "stopped", reason: "it panics" }, policy);
    expect(gateway).toEqual([expect.stringMatching(/^error PW953.*it panics/)]);
    expect(report.policies[0].verdict.allowed).toBe(false);
  });

  test("has the conditions that turn false, however the old ones are worded", async () => {
    const condition = (name: string, message: string) => ({
      kind: "HTTPRoute",
      namespace: "shop",
      name,
      type: "Accepted",
      message,
    });
    const after = found(base(), [condition("a", "reworded"), condition("b", "no longer supported")]);
    const { gateway } = await upgrade(found(base(), [condition("a", "at fault")]), after);
    expect(gateway).toEqual([expect.stringMatching(/^warning PW954.*HTTPRoute shop.b: no longer supported/)]);
  });

  test("whose old config is not known leaves its policies unverified", async () =>
    expect((await upgrade({ kind: "unknown", reason: "it hung" }, base(), policy)).policy).toEqual([
      expect.stringMatching(/^warning PW801.*it hung/),
    ]));
});

test.each([
  [["--to", "./new"], "--envoy-gateway"],
  [["--envoy-gateway", "./old"], "--to-config"],
  [["--envoy-gateway", "/no/such/binary", "--to", "./new"], "/no/such/binary"],
])("upgrade %j cannot run, and names %s", async (args, cause) =>
  expect(await patchwarden("upgrade", ...args)).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) }),
);

test("effective routes are compared on a gateway that has no patch", async () => {
  const auth = { name: "auth", typed_config: filterType("api_key_auth", "ApiKeyAuth") };
  const { gateway } = await upgrade(base({ filters: [auth] }), base({ routes: [route("a")], name: "tcp-80" }));
  expect(gateway.filter((line) => /PW95/.test(line))).toEqual([
    expect.stringMatching(/^error PW955 .*1 route lose API key authentication.*GET http:\/\/any.example\/a/),
    expect.stringMatching(/^warning PW956 .*can no longer reach cluster b/),
  ]);
});
