import { errs, type Context } from "./context.js";
import { files } from "./material.js";

type Pool = string[] | ((context: Context) => string[]);

const names =
  (type: string): Pool =>
  ({ base }) =>
    base[type].map(({ name }) => name).concat(base[type].length > 0 ? [] : ["absent"]);

const lua = [
  "function envoy_on_request(handle) handle:headers():add('x-a', '1') end",
  "local n = 1\nfunction envoy_on_response(h) return n end",
];
const formats = [
  "plain",
  "%REQ(x-a)%",
  "%START_TIME(%Y)% %PROTOCOL%",
  "100%%",
  "%DOWNSTREAM_REMOTE_ADDRESS%",
  "%RESP(x-a?x-b):8%",
  "%DYNAMIC_METADATA(a:b)%",
  "%CEL(request.path)%",
];
const badFormats = [
  "100%",
  "%NO_SUCH%",
  "%REQ%",
  "%PROTOCOL(x)%",
  "%REQ(a?b?c)%",
  "%DURATION:3%",
  "%CEL(1 +)%",
  "%FILTER_STATE()%",
  "a\nb",
];
const jwks = '{"keys":[{"kty":"oct","alg":"HS256","k":"c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0LXNlY3JldA"}]}';
const inline = (fields: string) => new RegExp(`\\.(${fields}) DataSource\\.inline`);

/**
 * Likely and doubtful texts, by the last two fields on the way to a string: `Outer.field Inner.field`. The first row that
 * matches decides. Whatever Envoy may connect to is on loopback, and every file is in its scratch folder.
 */
const pools: [trail: RegExp, likely: Pool, doubtful: Pool][] = [
  [
    inline("certificate_chain|trusted_ca|root_certs|cert_chain"),
    ({ material }) => [material.own.cert],
    ({ material }) => ["text", material.own.key, material.own.cert.slice(0, 300)],
  ],
  [
    inline("private_key"),
    ({ material }) => [material.own.key],
    ({ material }) => ["text", material.other.key, material.own.cert],
  ],
  [inline("keys"), ["k".repeat(80)], ["short"]],
  [inline("local_jwks"), [jwks], ["{}", "text", '{"keys":[]}']],
  [inline("users"), [`user:{SHA}${"A".repeat(27)}=`], ["user", "user:plain", "user:{SHA}short"]],
  [/source_codes? DataSource\.inline|inline_code$/, lua, ["function (", "error('x')", "return 1 +", "x = y.z"]],
  [/\.(certificate_chain|trusted_ca) DataSource\.filename/, [files.certificate], [files.missing]],
  [/\.private_key DataSource\.filename/, [files.key], [files.missing]],
  [/Pipe\.path$/, ["/scratch/socket", "@abstract"], [files.missing, `/scratch/${"s".repeat(110)}`]],
  [
    /(FileAccessLog|TlsKeyLog|FileSink)\.\w*path(_prefix)?$|log_path$|access_log$/,
    ["/scratch/out.log"],
    [files.missing],
  ],
  [/WatchedDirectory\.path$|(cache|buffer)_path$/, ["/scratch"], [files.missing]],
  [
    /filename$|filepath$|db_path$|ConfigSource\.path$|proto_descriptor$|file_path$/,
    [files.certificate],
    [files.missing],
  ],
  [/environment_variable$/, ["PATH"], ["NOT_SET"]],
  [/SocketAddress\.address$|address_list$/, ["127.0.0.1", "127.0.0.1", "127.0.0.2", "::1"], ["localhost", ""]],
  [/resolver_name$/, ["", "envoy.ip"], ["absent"]],
  [/target_uri$/, ["127.0.0.1:11009"], [""]],
  [/address_prefix$/, ["127.0.0.0", "127.0.0.1", "::1"], ["127.0.0.0/8", "localhost", "127.1", "127.0.0.256"]],
  [/ur[il]$|_endpoint$/, ["http://localhost/a", "https://127.0.0.1:11009/"], ["localhost", "/a", "http://"]],
  [/cluster(_name|s)?$|ClusterWeight\.name$/, names("Cluster"), ["absent", "xds_cluster", "prometheus_stats", ""]],
  [/SdsSecretConfig\.name$/, names("Secret"), ["absent", ""]],
  [/route_config(uration)?_name$/, names("RouteConfiguration"), ["absent"]],
  [
    /regex$|regex_match$/,
    ["^/a/.*$", "(a|b)+", "[0-9]{1,3}", "/v(\\d+)/(.*)", "(?i)x"],
    ["(", "(?=a)b", "(a)\\1", "a{2000}", "[z-a]", "*a", "\\p{Nope}"],
  ],
  [/substitution$/, ["/\\1", "x"], ["\\9", "\\"]],
  [
    /path_template(_rewrite)?$/,
    ["/a/{id}", "/a/*/b/**", "/{id=*}/x"],
    ["/{id}/{id}", "/**/a/*", "a", "/{", "/{other}", "/a*b"],
  ],
  [/format$|format_source DataSource\.inline|HeaderValue\.value$|Struct\.value$/, formats, badFormats],
  [/expression$|expr_str$|expr_string$|_attributes$/, ["request.path", "response.code >= 400"], ["1 +", "nope(1)"]],
  [
    /domains$/,
    ["a.example.com", "*.example.org", "b.example.com:8080", "api.*"],
    ["*", "shop.example.com", "SHOP.example.com", "red.example.com", "", "a\nb"],
  ],
  [
    /server_names$|\.sni$/,
    ["c.example.com", "*.example.org"],
    ["shop.example.com", "a.example.com", "*a.example.com", "a".repeat(300)],
  ],
  [
    /cipher_suites$/,
    [
      "ECDHE-RSA-AES128-GCM-SHA256",
      "[ECDHE-ECDSA-AES128-GCM-SHA256|ECDHE-ECDSA-CHACHA20-POLY1305]",
      "AES256-SHA",
      "ALL",
      "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    ],
    ["TLS_AES_128_GCM_SHA256", "DHE-RSA-AES128-GCM-SHA256", "!ALL", "[AES128-SHA", "RC4-MD5"],
  ],
  [/ecdh_curves$/, ["X25519", "P-256", "P-384", "X25519MLKEM768"], ["X448", "secp256k1", "p-256", ""]],
  [/signature_algorithms$/, ["rsa_pss_rsae_sha256", "ecdsa_secp256r1_sha256", "RSA+SHA256"], ["ed448", "sha256"]],
  [/alpn_protocols$|application_protocols$/, ["h2", "http/1.1"], ["", "a".repeat(300)]],
  [/certificate_hash$/, ["ab".repeat(32), Array(32).fill("AB").join(":")], ["zz".repeat(32), "ab".repeat(33)]],
  [/certificate_spki$/, [`${"A".repeat(43)}=`], ["!".repeat(44), "A".repeat(44)]],
  [/Payload\.text$/, ["50494e47"], ["PING", "504"]],
  [/transport_protocol$/, ["tls", "raw_buffer"], ["other"]],
  [/upgrade_type$/, ["websocket", "CONNECT", "spdy/3.1"], ["WebSocket", ""]],
  [/retry_on$/, ["5xx", "connect-failure,reset"], ["sometimes"]],
  [
    /header\w*$|Header\w*\.(name|key|remove)$/,
    ["x-a", "x-b", "X-Request-Id", "authorization"],
    [":path", "host", ":authority", "", "a b", "a\nb"],
  ],
  [/(path|prefix)(_rewrite|_redirect)?$/, ["/", "/a", "/api/v1"], ["a", "/a/", "/a?b", ""]],
  [/host\w*$|authority$/, ["localhost"], ["", "a\nb"]],
  [/./, ["alpha", "beta", "gamma"], ["", "two words", "a\nb", "é"]],
];

export function text(trail: string, context: Context): string {
  const [, likely, doubtful] = pools.find(([pattern]) => pattern.test(trail))!;
  const pool = errs(context) ? doubtful : likely;
  return context.random.pick(typeof pool === "function" ? pool(context) : pool);
}
