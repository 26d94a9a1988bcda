import { describe, expect, test } from "vitest";
import { realChanges } from "../../src/features/migrate/difference.js";
import { clusterSettings, extAuthSettings, extProcSettings, routeSettings } from "../../src/rewrite/native/backend.js";
import { chainSettings, listenerSettings, managerSettings } from "../../src/rewrite/native/client.js";
import { duration } from "../../src/rewrite/native/setting.js";
import { nativeCases } from "./native-cases.js";
import { admit, hcm, httpFilter, merged, onMergedClass, patched, policy, shop, worldOf } from "./world.js";

const add = (path, value, more = {}) => ({ op: "add", path, value, ...more });
const cluster = { type: "Cluster", name: "httproute/shop/store/rule/0" };
const advice = ({ findings }) => findings.filter(({ code }) => code === "PW740");

describe("advice", () => {
  test.each([
    [
      add(`${hcm}/path_with_escaped_slashes_action`, "KEEP_UNCHANGED"),
      "a field for this: ClientTrafficPolicy spec.path.escapedSlashesAction",
    ],
    [add("/connect_timeout", "1s", cluster), "a field for this: BackendTrafficPolicy spec.timeout.tcp.connectTimeout"],
    [add(`${hcm}/http_filters/0`, httpFilter("cors")), "a similar feature for this: SecurityPolicy spec.cors"],
  ])("%j", async (operation, cause) => {
    const result = await admit(policy({}, [operation]));
    expect([result.allowed, advice(result)]).toMatchObject([true, [{ cause: expect.stringContaining(cause) }]]);
  });

  test("names backendSettings for a backend outside routes", async () => {
    const operation = add(
      "/upstream_connection_options/tcp_keepalive",
      {},
      { type: "Cluster", name: "securitypolicy/red/auth/extauth/0" },
    );
    const { text } = await admit(policy({}, [operation], onMergedClass), worldOf(merged));
    expect(text).toContain("SecurityPolicy spec.extAuth.grpc.backendSettings.tcpKeepalive");
  });

  test("is not given for a setting with no native field, nor on a denied policy", async () => {
    expect(advice(await admit(policy({}, [add(`${hcm}/max_request_headers_kb`, 96)])))).toEqual([]);
    expect(advice(await admit(policy({}, [add("/connect_timeout", "1s", cluster), add("/nothing", 1)])))).toEqual([]);
  });
});

test("backendSettings on a metrics sink get the bootstrap change that works", async () => {
  const backendSettings = { tcpKeepalive: { probes: 3, idleTime: "1m" }, timeout: { tcp: { connectTimeout: "2s" } } };
  const sink = (more) => ({ type: "OpenTelemetry", openTelemetry: { host: "otel.example.com", ...more } });
  const { findings } = await admit({
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "EnvoyProxy",
    metadata: { name: "proxy", namespace: "shop" },
    spec: { telemetry: { metrics: { sinks: [sink(), sink(), sink({ port: 1, backendSettings })] } } },
  });
  expect(findings.filter(({ category }) => category === "advice")).toMatchObject([
    { code: "PW741", place: expect.stringContaining("sinks[2]") },
  ]);
  const jsonPath = "$.static_resources.clusters[?(@.name == 'otel_metric_sink_1')]";
  expect(JSON.parse(/\{.*/.exec(findings[0].fix)[0]).jsonPatches).toEqual([
    add("/static_resources/clusters/-", { name: "otel_metric_sink_1" }),
    add("/upstream_connection_options", { tcp_keepalive: { keepalive_probes: 3, keepalive_time: 60 } }, { jsonPath }),
    add("/connect_timeout", "2s", { jsonPath }),
    { op: "remove", path: "/static_resources/clusters/-1" },
  ]);
});

test("every setting that migrate writes has a case for the twin", () => {
  const all = [
    listenerSettings,
    chainSettings,
    managerSettings,
    routeSettings,
    clusterSettings,
    extAuthSettings,
    extProcSettings,
  ];
  const unproved = all
    .flat()
    .filter(({ convert, native }) => convert && !nativeCases.some(({ field }) => field.endsWith(`.${native}`)));
  expect(unproved).toEqual([]);
});

test.each([
  ["0s", "0s"],
  ["2.500s", "2s500ms"],
  ["172800s", "48h"],
  ["0.000001s", undefined],
])("the duration %s is natively %s", (value, expected) => {
  expect(duration(value, {})).toBe(expected);
});

test("a default that is written out is no difference, but outlier detection with only defaults is", () => {
  const differs = (path, value) =>
    realChanges(shop.config, patched(policy({}, [add(path, value, cluster)]))).length > 0;
  expect(differs("/circuit_breakers/thresholds/0/max_requests", 1024)).toBe(false);
  expect(differs("/circuit_breakers/thresholds/0/max_requests", 1025)).toBe(true);
  expect(differs("/outlier_detection", { consecutive_5xx: 5 })).toBe(true);
});
