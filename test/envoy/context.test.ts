import { expect, test } from "vitest";
import { bundledVersions, loadRelease } from "../../src/adapters/files/releases.js";
import { standInSecret } from "../../src/adapters/twin/view/secrets.js";
import { envoyCodes } from "../../src/envoy/codes.js";
import { drainsOf } from "../../src/envoy/drains.js";
import { buildOf } from "../../src/release/choose-build.js";
import { rules } from "../../src/envoy/rules.js";
import { slots } from "../../src/envoy/slots.js";
import { upstreamCodes } from "../../src/envoy/upstream/codes.js";
import { selfSigned } from "../e2e/stack/certificate.js";
import { verdictOn } from "../review/harness.js";
import { add, hcm, onCluster, onListener, onRoutes, patch, policy, storeCluster } from "../support/policies.js";
import { casesFor } from "./cases/index.js";
import { codesOf, faultsOf } from "./judge.js";
import { any, bootstrap, cluster, extension, filter, manager, route, router, socket } from "./world.js";

// What the tables cannot show, as it depends on the proxy's bootstrap or on the config that it already runs.

const codesFor = async (...patches) => (await verdictOn(policy(patches))).codes;
const withRuntime = (static_layer) => ({
  bootstrap: { ...bootstrap, layered_runtime: { layers: [{ static_layer }] } },
});

test("a type without a host breaks the config dump", () => {
  const typed_filter_metadata = { a: { "@type": "google.protobuf.Empty" } };
  expect(codesOf([route({ metadata: { typed_filter_metadata } })])).toEqual(["PW223"]);
});

test("a type that is not printed breaks nothing", async () => {
  const metadata = {
    typed_filter_metadata: { a: any("envoy.extensions.filters.network.sip_proxy.v3alpha.RouteMatch") },
  };
  const at = (path: string) =>
    codesFor(patch("ClusterLoadAssignment", storeCluster, add(`${path}/metadata`, metadata)));
  expect([await at("/endpoints/0"), await at("/endpoints/0/lb_endpoints/0")]).toEqual([[], ["error PW223"]]);
});

test("a secret that is named in a payload which Envoy never unpacks is not waited for", async () => {
  const secret = { name: "absent", sds_config: { ads: {}, initial_fetch_timeout: "0s" } };
  const monitors = [extension("transport_sockets.tls.v3.SdsSecretConfig", secret)];
  expect(await codesFor(onCluster(add("/outlier_detection", { monitors })))).toEqual([]);
});

const [own, other] = [selfSigned("a.example.com"), selfSigned("b.example.com")];
const madeUp = standInSecret({ namespace: "shop", name: "tls" }).data;
const certificateSecret = (cert: string, key: string) =>
  patch(
    "Secret",
    "shop/edge-tls",
    add("/tls_certificate", { certificate_chain: { inline_string: cert }, private_key: { inline_string: key } }),
  );

test.each([
  ["its own key", own.cert, own.key, []],
  ["another's key", own.cert, other.key, ["error PW251"]],
  ["a key that is a stand-in", own.cert, atob(madeUp["tls.key"]), ["warning PW860"]],
  ["a chain that is a stand-in", atob(madeUp["tls.crt"]), own.key, ["warning PW860"]],
])("a secret with %s", async (_, cert, key, codes) => {
  expect(await codesFor(certificateSecret(cert, key))).toEqual(codes);
});

test("MUST_STAPLE is denied only with a real certificate that has no OCSP response", async () => {
  const path = "/filter_chains/0/transport_socket/typed_config/ocsp_staple_policy";
  const mustStaple = onListener(add(path, "MUST_STAPLE"), "shop/edge/https");
  expect(await codesFor(certificateSecret(own.cert, own.key), mustStaple)).toContain("error PW216");
  const standIn = certificateSecret(atob(madeUp["tls.crt"]), atob(madeUp["tls.key"]));
  expect(await codesFor(standIn, mustStaple)).toEqual(["warning PW860"]);
});

test("a combined context's defaults are judged with its secret, whose CA replaces theirs", async () => {
  const validation_context = { trusted_ca: { filename: "/etc/ssl/certs/ca-certificates.crt" } };
  const validation_context_sds_secret_config = { name: "ca", sds_config: { ads: {} } };
  const withDefaults = (default_validation_context) => {
    const common_tls_context = {
      combined_validation_context: { default_validation_context, validation_context_sds_secret_config },
    };
    return codesFor(
      patch("Secret", "ca", add("", { name: "ca", validation_context })),
      onCluster(
        add("/transport_socket", extension("transport_sockets.tls.v3.UpstreamTlsContext", { common_tls_context })),
      ),
    );
  };
  expect(await withDefaults({ trusted_ca: { inline_string: "not PEM" } })).toEqual([]);
  expect(await withDefaults({ verify_certificate_hash: ["z".repeat(64)] })).toEqual(["error PW217"]);
});

test("health checks that Envoy fails on later are doubted", () => {
  const thrift = extension("health_checkers.thrift.v3.Thrift", {
    method_name: "a",
    transport: "HEADER",
    protocol: "LAX_BINARY",
  });
  const check = {
    timeout: "1s",
    interval: "1s",
    healthy_threshold: 1,
    unhealthy_threshold: 1,
    custom_health_check: thrift,
  };
  const endpoint = {
    address: socket("::1"),
    health_check_config: { address: { envoy_internal_address: { server_listener_name: "a" } } },
  };
  const load_assignment = { cluster_name: "a", endpoints: [{ lb_endpoints: [{ endpoint }] }] };
  const redis = { ...check, custom_health_check: extension("health_checkers.redis.v3.Redis", { key: "a" }) };
  for (const fields of [{ health_checks: [check] }, { health_checks: [redis] }, { load_assignment }])
    expect(codesOf([cluster(fields)])).toEqual(["PW862"]);
});

// Envoy fails on these only after it has accepted them, or may do so for want of the module.
test.each([
  ["127.0.0.1", "AUTO", "PW210"],
  ["::1", "V4_ONLY", "PW862"],
  ["example.com", "AUTO", "PW862"],
])("a health check's named port on the DNS endpoint %s under %s is %s", (address, dns_lookup_family, code) => {
  const health_check_config = { address: { socket_address: { address: "::1", named_port: "a" } } };
  const endpoints = [{ lb_endpoints: [{ endpoint: { address: socket(address), health_check_config } }] }];
  const load_assignment = { cluster_name: "a", endpoints };
  expect(codesOf([cluster({ type: "STRICT_DNS", dns_lookup_family, load_assignment })])).toEqual([code]);
});

test.each([
  ["v1.9.0", 0],
  ["v1.10.0", 1],
])("a listener's stats matcher drains it only on an Envoy that has the field: %s", (version, count) => {
  const release = loadRelease(version);
  const before = manager({});
  const changes = [
    { type: "Listener", name: "web", before, after: { ...before, stats_matcher: { reject_all: true } } },
  ];
  expect(drainsOf({ gateway: "a/b", changes, schema: release.schema, build: buildOf(release) }, [])).toHaveLength(
    count,
  );
});

test.each([
  ["text", false],
  ["0", true],
])("a server's secret with the OCSP response %j", async (text, allowed) => {
  const staple = add("/tls_certificate/ocsp_staple", { inline_bytes: btoa(text) });
  expect((await verdictOn(policy(patch("Secret", "shop/edge-tls", staple)))).allowed).toBe(allowed);
});

test("a listener without a name can never be updated", () => {
  expect(codesOf([{ ...manager({}), name: undefined }])).toEqual(["PW213"]);
});

test("a log's token bucket never comes over ADS", () => {
  const dynamic_config = { resource_name: "a", config_source: { ads: {} } };
  const type = "access_loggers.filters.process_ratelimit.v3.ProcessRateLimitFilter";
  const log = extension("access_loggers.stream.v3.StdoutAccessLog");
  const access_log = [{ ...log, filter: { extension_filter: extension(type, { dynamic_config }) } }];
  expect(codesOf([manager({ access_log })])).toContain("PW255");
});

test("a module is refused inline, and as a cluster with a balancer, whatever the image has", () => {
  const inline = { dynamic_module_config: { name: "a", module: { local: { inline_string: "a" } } } };
  expect(codesOf([filter("dynamic_modules.v3.DynamicModuleFilter")(inline)])).toContain("PW217");
  const config = { cluster_name: "a", dynamic_module_config: { name: "a" } };
  const cluster_type = extension("clusters.dynamic_modules.v3.ClusterConfig", config);
  expect(codesOf([cluster({ cluster_type })])).toContain("PW253");
  expect(codesOf([cluster({ cluster_type, lb_policy: "CLUSTER_PROVIDED" })])).not.toContain("PW253");
});

test("a route's second subscription to a secret is doubted", async () => {
  const secret = { name: "shop/edge-tls", sds_config: { ads: {}, initial_fetch_timeout: "1s" } };
  const formatters = [extension("formatter.generic_secret.v3.GenericSecret", { secret_configs: { a: secret } })];
  const direct_response = { status: 200, body_format: { text_format_source: { inline_string: "a" }, formatters } };
  const added = onRoutes(add("/virtual_hosts/0/routes/0", { match: { path: "/a" }, direct_response }));
  expect(await codesFor(added)).toEqual(["warning PW862"]);
});

// Envoy refuses it over xDS, and not from the JSON files that the tables use.
test("a tracer's field that is newer than Envoy is denied, where a proxy tells its build", () => {
  const typed_config = any("envoy.config.trace.v3.OpenTelemetryConfig", { set_instrumentation_scope: true });
  const config = [manager({ tracing: { provider: { name: "a", typed_config } } })];
  expect([codesOf(config), codesOf(config, { bootstrap: undefined })]).toEqual([["PW217"], ["PW832"]]);
});

test("a field that Envoy lacks draws a warning, unless the proxy is newer", () => {
  const config = [manager({ set_current_client_cert_details: { issuer: true } })];
  const node = { ...bootstrap.node, user_agent_build_version: { version: { major_number: 1, minor_number: 99 } } };
  expect([codesOf(config), codesOf(config, { bootstrap: { ...bootstrap, node } })]).toEqual([["PW229"], []]);
});

test("an enum value that Envoy lacks is doubted", () => {
  const codes = (traffic_mode) => codesOf([filter("mcp.v3.Mcp")({ traffic_mode })]);
  expect([codes("NOOP"), codes("REJECT_NO_MCP")]).toEqual([["PW832"], []]);
});

test("a log's second subscription to a secret is not denied", async () => {
  const secret = { name: "shop/edge-tls", sds_config: { ads: {}, initial_fetch_timeout: "0s" } };
  const formatters = [extension("formatter.generic_secret.v3.GenericSecret", { secret_configs: { a: secret } })];
  const added = onListener(add(`${hcm}/access_log/0/typed_config/log_format/formatters`, formatters));
  expect(await codesFor(added)).toEqual(["warning PW862"]);
});

test("a misspelt field in a TypedStruct is a warning", () => {
  const type_url = router.typed_config["@type"];
  const typed_config = any("xds.type.v3.TypedStruct", { type_url, value: { supress_envoy_headers: true } });
  expect(codesOf([manager({ http_filters: [{ name: "router", typed_config }] })])).toEqual(["PW226"]);
});

test("a deprecated field is advice", () => {
  expect(faultsOf([cluster({ max_requests_per_connection: 1 })])).toMatchObject([{ code: "PW700" }]);
});

test("a static secret is unverified until a bootstrap is at hand", () => {
  const common_tls_context = { tls_certificate_sds_secret_configs: [{ name: "a" }] };
  const client = cluster({
    transport_socket: extension("transport_sockets.tls.v3.UpstreamTlsContext", { common_tls_context }),
  });
  expect([codesOf([client], { bootstrap: undefined }), codesOf([client])]).toEqual([["PW861"], ["PW255"]]);
});

test("a runtime flag makes descriptors format strings", () => {
  const rate_limits = [{ actions: [{ generic_key: { descriptor_value: "100%" } }] }];
  const limited = filter("local_ratelimit.v3.LocalRateLimit")({ stat_prefix: "a", rate_limits });
  const flag = "envoy.reloadable_features.enable_formatter_for_ratelimit_action_descriptor_value";
  expect([codesOf([limited]), codesOf([limited], withRuntime({ [flag]: true }))]).toEqual([[], ["PW207"]]);
});

test.each([
  ["0s", "error PW256"],
  ["5s", "warning PW257"],
])("a second subscription to a route table with the timeout %s gives %s", async (initial_fetch_timeout, code) => {
  const source = { ads: {}, authorities: [{ name: "a" }], initial_fetch_timeout };
  expect(await codesFor(onListener(add(`${hcm}/rds/config_source`, source)))).toEqual([code]);
});

test("a listener that names no route table would warm for ever", async () => {
  const removal = onListener({ op: "remove", path: `${hcm}/rds/route_config_name` });
  expect(await codesFor(removal)).toEqual(["error PW302"]);
});

test("a listener that stops binding is out of the Service's reach", async () => {
  expect(await codesFor(onListener(add("/bind_to_port", false)))).toEqual([expect.stringContaining("PW306")]);
});

test("a filter after the router is reported once, with the index to use", async () => {
  const { codes, text } = await verdictOn(
    policy(onListener(add(`${hcm}/http_filters/-`, extension("filters.http.cors.v3.Cors", {}, "cors")))),
  );
  expect(codes).toEqual(["error PW205"]);
  expect(text).toMatch(/http_filters\/1: "cors" comes after "envoy.filters.http.router".* at index 0/);
});

test("a fault in a new route is blamed on its operation", async () => {
  const { text } = await verdictOn(
    policy([
      onRoutes(add("/virtual_hosts/0/routes/0/route/timeout", "5s")),
      onRoutes(add("/virtual_hosts/0/routes/0/route/regex_rewrite", { pattern: { regex: "(?!a)" } })),
    ]),
  );
  expect(text).toMatch(/^\[PW206\] spec.jsonPatches\[1\]/);
});

test("every code is in a table, in this file or among the stalls", () => {
  const here = ["PW223", "PW226", "PW229", "PW256", "PW257", "PW258", "PW700", "PW861"];
  const covered = new Set([...here, ...casesFor(loadRelease().envoy).flatMap(({ code }) => code ?? [])]);
  expect(covered).toEqual(new Set(Object.keys({ ...envoyCodes, ...upstreamCodes })));
});

const schemas = bundledVersions.map((version) => loadRelease(version).schema);

test("every slot names a field of some release", () => {
  const fields = schemas.flatMap((schema) =>
    schema.messageNames().flatMap((name) => schema.message(name).fields.map((field) => `${name}.${field.name}`)),
  );
  expect(Object.keys(slots).filter((key) => !fields.some((field) => field.endsWith(`.${key}`)))).toEqual([]);
});

test("every rule names a message of some release", () => {
  expect(Object.keys(rules).filter((type) => !schemas.some((schema) => schema.find(type)))).toEqual([]);
});
