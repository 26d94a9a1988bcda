import { cluster, extension, filter, header, host, listener, manager, route, socket } from "../world.js";
import { each, inEnvoy, loading, over, pairs, taken } from "./case.js";
import { check } from "./clusters.js";
import { bucket, oauth, signOut } from "./http-filters.js";
import { client, pair, parameter, server } from "./tls.js";
import { matched, regex } from "./values.js";

const format = (value) => host({ request_headers_to_add: [header("a", value)] });
const oauth2 = over((config) => filter("oauth2.v3.OAuth2")({ config }), oauth);
const encodedRedirect = { redirect_uri: "https://a/%2F" };
const checks = (names) => cluster({ health_checks: names.map((name) => check({ tcp_health_check: {}, name })) });
const discovered = { fcds_config: { config_source: { self: {} } } };
const transform = (request_transformation) => filter("transform.v3.TransformConfig")({ request_transformation });
const appended = (value) => ({ headers_mutations: [{ append: header("a", value) }] });
const body = (json_format) => ({ body_transformation: { body_format: { json_format } } });
const traced = (fields) =>
  manager({
    tracing: {
      provider: {
        name: "a",
        typed_config: { "@type": "type.googleapis.com/envoy.config.trace.v3.OpenTelemetryConfig", ...fields },
      },
    },
  });
const udpProxy = extension("filters.udp.udp_proxy.v3.UdpProxyConfig", { stat_prefix: "a", cluster: "backend" });
const udp = (bind_to_port) => ({
  name: "web",
  address: socket("0.0.0.0", 10080, { protocol: "UDP" }),
  listener_filters: [udpProxy],
  bind_to_port,
});
const statsMatching = (regex) => ({ stats_matcher: { exclusion_list: { patterns: [{ safe_regex: { regex } }] } } });
const injected = (client_credentials) =>
  filter("credential_injector.v3.CredentialInjector")({
    credential: extension("http.injected_credentials.oauth2.v3.OAuth2", {
      token_endpoint: oauth.token_endpoint,
      client_credentials,
    }),
  });
const balancedBy = (type, fields = {}) => ({
  policies: [{ typed_extension_config: extension(`load_balancing_policies.${type}`, fields) }],
});
const roundRobin = balancedBy("round_robin.v3.RoundRobin");
const loadAware = balancedBy("load_aware_locality.v3.LoadAwareLocality", { endpoint_picking_policy: roundRobin });
const balanced = (load_balancing_policy) => cluster({ load_balancing_policy });
const ownParameters =
  (side) =>
  ([tls_params, inherited]) =>
    side({ tls_params: inherited, tls_certificates: [{ ...pair(), tls_params }] });
const [from, upTo] = ["minimum", "maximum"].map((end) => (minor) => ({
  [`tls_${end}_protocol_version`]: `TLSv1_${minor}`,
}));
const unknownCipher = { cipher_suites: ["a"] };
const [kyber, mldsa] = [["X25519Kyber768Draft00"], ["mldsa44", "mldsa65", "mldsa87"]];
const sendingTlv = (tlv) =>
  cluster({
    transport_socket: extension("transport_sockets.proxy_protocol.v3.ProxyProtocolUpstreamTransport", {
      config: { added_tlvs: [{ type: 240, ...tlv }] },
      transport_socket: extension("transport_sockets.raw_buffer.v3.RawBuffer"),
    }),
  });
const formatted = (inline_string) => ({ format_string: { text_format_source: { inline_string } } });
const since139 = ["%UPSTREAM_TLS_GROUP%", "%DOWNSTREAM_TLS_GROUP%", "%UPSTREAM_SERVER_NAME%"];
const since140 = ["%LISTENER_NAME%", "%DOWNSTREAM_CX_RTT%", "%ROUTE_RESOLUTION_COUNT%", "%ROUTE_RESOLUTION_TIME_US%"];

/** What the bundled versions of Envoy answer differently, and the commands that one filter alone has. */
export const versionCases = [
  ...inEnvoy({ before: "1.40" }, each("upstream TLV", sendingTlv, undefined, [{}, formatted("%NOPE%")])),
  ...inEnvoy(
    { since: "1.40" },
    pairs(
      sendingTlv,
      ["upstream TLV without a value", "PW216", {}, { value: "YQ==" }],
      ["upstream TLV with two values", "PW215", { value: "YQ==", ...formatted("a") }, formatted("a")],
      ["upstream TLV with an unknown command", "PW207", formatted("%NOPE%"), formatted("%UPSTREAM_HOST%")],
    ),
  ),
  ...loading(
    "first health check that is put off",
    "PW831",
    cluster({ load_assignment: undefined, health_checks: [check({ tcp_health_check: {}, initial_jitter: "3600s" })] }),
  ),
  ...inEnvoy(
    { since: "1.39", before: "1.40" },
    pairs(balanced, ["load-aware balancer", "PW217", loadAware, roundRobin]),
  ),
  ...inEnvoy({ since: "1.40" }, loading("load-aware balancer", "PW832", balanced(loadAware))),
  ...pairs(
    transform,
    ["unknown command in a transformed header", "PW207", appended("%BODY(a)%"), appended("%REQUEST_BODY(a:b)%")],
    [
      "unknown command in a transformed body",
      "PW207",
      body({ a: "%BODY%" }),
      body({ a: "%REQUEST_BODY()%", b: "%RESPONSE_BODY(b)%" }),
    ],
  ),
  ...each("command outside its filter", format, "PW207", ["%REQUEST_BODY(a)%"]),
  ...inEnvoy(
    { before: "1.39" },
    each("later command", format, "PW207", since139),
    each("curve list", parameter("ecdh_curves"), undefined, kyber),
    each("signature list", parameter("signature_algorithms"), "PW250", mldsa),
    each("regex", regex, undefined, ["\\x{100}"]),
    each("path template", matched, "PW219", ["/v{a}/b", "/{a}x/b"]),
  ),
  ...inEnvoy(
    { since: "1.39" },
    each("command", format, undefined, since139),
    each("curve list", parameter("ecdh_curves"), "PW250", kyber),
    each("signature list", parameter("signature_algorithms"), undefined, mldsa),
    each("regex", regex, "PW206", ["\\x{100}"]),
    each("path template", matched, undefined, ["/v{a}/b", "/{a}x/b"]),
    taken(
      "a fast bucket of no tokens",
      filter("local_ratelimit.v3.LocalRateLimit")({ stat_prefix: "a", ...bucket("0.049s", 0) }),
    ),
    pairs(route, [
      "format in a redirect",
      "PW207",
      { redirect: { path_rewrite: "/%A%" } },
      { redirect: { path_redirect: "/a%20b" } },
    ]),
    pairs(oauth2, [
      "encoded sign-out URI",
      "PW207",
      { ...signOut, end_session_endpoint: "https://a", auth_scopes: ["openid"] },
      signOut,
    ]),
  ),
  ...inEnvoy(
    { before: "1.40" },
    each("later command", format, "PW207", since140),
    pairs(checks, ["second health check", "PW217", [undefined, undefined], [undefined]]),
    loading("percent sign in a redirect URI", "PW862", oauth2(encodedRedirect)),
    taken("a source of filter chains", listener(discovered)),
    loading("regex in a stats matcher", "PW229", cluster(statsMatching("("))),
    taken("a tracer with no exporter", traced({})),
    loading("parameters of a client's certificate", "PW229", ownParameters(client)([from(3)])),
    loading("parameters of a server's certificate", "PW229", ownParameters(server)([upTo(1)])),
  ),
  ...inEnvoy(
    { since: "1.40" },
    each("command", format, undefined, since140),
    taken("an unknown cipher on a client's certificate", ownParameters(client)([unknownCipher])),
    pairs(ownParameters(client), ["client's certificate for no version", "PW217", [from(3)], [from(3), upTo(3)]]),
    pairs(
      ownParameters(server),
      ["server's certificate for no version", "PW217", [upTo(1)], [upTo(1), from(0)]],
      ["certificate above its context's versions", "PW217", [from(3), upTo(2)], [from(3)]],
      ["unknown cipher on a server's certificate", "PW250", [unknownCipher], [{}]],
    ),
    pairs(
      checks,
      ["second health check without a name", "PW216", ["a", undefined], ["a", "b"]],
      ["health check's name twice", "PW218", ["a", "a"], ["a"]],
    ),
    pairs(oauth2, ["percent sign in a redirect URI", "PW207", encodedRedirect, {}]),
    pairs(listener, ["source of filter chains without a matcher", "PW216", discovered, {}]),
    pairs(traced, [
      "tracer with no exporter",
      "PW216",
      {},
      { grpc_service: { envoy_grpc: { cluster_name: "backend" } } },
    ]),
    pairs(cluster, ["regex in a cluster's stats matcher", "PW206", statsMatching("("), statsMatching("a")]),
    pairs(listener, ["regex in a listener's stats matcher", "PW206", statsMatching("("), statsMatching("a")]),
    pairs(injected, [
      "injected credential without a secret",
      "PW216",
      { client_id: "a" },
      { client_id: "a", auth_type: "TLS_CLIENT_AUTH" },
    ]),
    pairs(udp, ["UDP listener that does not bind", "PW215", false, true]),
  ),
];
