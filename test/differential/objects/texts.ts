/* Text for the string fields of the CRDs. Every address is the machine's own, and no name resolves. */

/** What people usually write, and what they write by mistake or at the edge of what is allowed. */
export interface Pool {
  readonly usual: readonly string[];
  readonly odd: readonly string[];
}

const pool = (usual: string | string[], odd: string | string[] = []): Pool => {
  const items = (given: string | string[]) => (typeof given === "string" ? given.split(" ") : given);
  return { usual: items(usual), odd: items(odd) };
};

const secretKey = (more: object) => JSON.stringify({ keys: [{ kty: "oct", alg: "HS256", k: "c2VjcmV0", ...more }] });
const onRequest = (body: string) => `function envoy_on_request(handle) ${body} end`;

/** By the name of the ConfigMap that holds such a text. */
export const contents = {
  page: pool(
    ["Try again later", '{"status": %RESPONSE_CODE%}', "<p>100%% sorry</p>"],
    ['<div style="width: 100%">', "%NO_SUCH%", "50% off, 20% more", "x".repeat(5000), "é\n", ""],
  ),
  jwks: pool(
    [secretKey({}), secretKey({ kid: "two" })],
    ["{}", '{"keys": []}', "keys", secretKey({ kty: "RSA" }), secretKey({ alg: "none" }), secretKey({ k: "" })],
  ),
  lua: pool(
    [onRequest('handle:headers():add("x-a", "b")'), "function envoy_on_response(handle) end"],
    [
      onRequest("if"),
      "local a = 1",
      onRequest("goto done ::done::"),
      `${onRequest("")} error("no")`,
      onRequest("local a = 7 // 2"),
    ],
  ),
  ca: pool(["no certificate"], ["-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n", ""]),
};

const headerNames = pool("x-user x-tenant X-Trace authorization cookie", [
  "host",
  "Host",
  ":path",
  ":authority",
  "x y",
  "x-a\n",
  "",
  "é",
]);
const regexes = pool(
  ["^/v[0-9]+/(.*)$", "a|b", ".*"],
  ["(", "(?=a)b", "(a)\\1", "*", "[a-z]{1,900}", "\\pL+", "", "a{2,1}"],
);
const formats = pool(
  ["plain", "%REQ(x-user)%", "%START_TIME% %RESPONSE_CODE%\n", "%DOWNSTREAM_REMOTE_ADDRESS%", "100%%"],
  [
    "100%",
    "%NO_SUCH%",
    "%REQ(a?b?c)%",
    "%REQ%",
    "a%20b%20c",
    "%CEL(request.)%",
    "%DYNAMIC_METADATA%",
    "%RESPONSE_CODE(a)%",
    "%CEL(request.host)%",
    "",
  ],
);
const hosts = pool(
  "api.example.com shop.example.com *.example.com",
  "example localhost pass.example.com A.example.com *.a.example.com a:80",
);
const paths = pool("/ /v1 /healthz /a/b/", ["v1", "", "/a b", "/a?b=c", "/a#b", "//", "/%zz", "/a\n", "/é"]);
const words = pool("one two shop east", ["", "a b", "a/b", "a.b", "A", "é", "a\nb", "%", "x".repeat(300)]);
const urls = pool("https://id.example.com/a http://id.example.com:8080/keys", [
  "https://10.99.0.1/a",
  "id.example.com",
  "https://",
  "https://id.example.com:99999",
  "https://id.example.com/a?b=c#d",
  "https://id.example.com/%",
  "",
]);
const mixed = (...pools: Pool[]) =>
  pool(
    pools.flatMap(({ usual }) => usual),
    pools.flatMap(({ odd }) => odd),
  );

export const durations = pool("1s 5s 100ms 1m30s 1h", "0s 0ms 1ms 99999h 10ms");
export const quantities = pool("32Ki 1Mi 65536 100M", "0 1 5Gi 100m 1e3 2Gi");

/** The first pattern that matches the end of a field's path decides. */
const byField: readonly (readonly [RegExp, Pool])[] = [
  [/body\.inline$/, contents.page],
  [/localJWKS\.inline$/, contents.jwks],
  [/lua\.inline$/, contents.lua],
  [
    /\.(cel|settings\.matches)$/,
    pool(
      ["response.code >= 400", "request.method == 'GET'"],
      ["request.", "has(a)", "nosuch(1)", "[1].exists(a, a > 0)", "request.path.matches('(')", "string(1) == '1'", "1"],
    ),
  ],
  [
    /clusterStatName$/,
    pool("%ROUTE_NAME% %ROUTE_KIND%/%ROUTE_NAMESPACE% fixed", ["%ROUTE_NAM%", "%BACKEND_REFS%", "a:b", ""]),
  ],
  [/routeStatName$/, pool("%ROUTE_NAME% %ROUTE_RULE_NAME% fixed", ["%ROUTE_NAM%", "a b", ""])],
  [/file\.path$/, pool("/dev/stdout /dev/null /tmp/access.log", "/missing/access.log /tmp")],
  [/(local|unix)\.path$/, pool("/missing/file.mmdb /missing/a.sock", ["a", `/${"x".repeat(120)}`])],
  [/\.pattern$/, regexes],
  [/\.substitution$/, pool(["/\\1", "/new"], ["\\9", "\\", "a\nb", "", "%"])],
  [/path\.value$/, mixed(paths, regexes)],
  [/(path|Path|pathOverride|replacePrefixMatch)$/, paths],
  [/(format\.text|json\.\*|attributes\.\*|tags\.\*|spanName\.\w+|(add|set|addIfAbsent)\.value)$/, formats],
  [
    /(sourceCIDR\.value|CIDRs)$/,
    pool("10.0.0.0/8 10.99.0.1/32 fd00::/8", "0.0.0.0/0 10.0.0.1/8 10.0.0.0/33 ::/0 10.0.0.1 ::ffff:10.0.0.0/104"),
  ],
  [/(\.address|(ipA|a)ddresses\.value)$/, pool("10.99.0.1", "::1 127.0.0.1 010.99.0.1 ::ffff:10.99.0.1")],
  [/(hostnames?|\.host|\.sni|authority|cookieDomain|dnsNames\.value)$/, hosts],
  [/Origins$/, pool("https://shop.example.com https://*.example.com *", "http://* https://a.example.com:8443")],
  [
    /redirectURL$/,
    pool("https://api.example.com/v1/callback %REQ(x-forwarded-proto)%://%REQ(:authority)%/callback", [
      "https://api.example.com",
      "%NO_SUCH%://a/b",
      "https://a.example.com/a%20b",
      "/callback",
    ]),
  ],
  [/(Endpoint|issuer|\.uri|\.url|uris\.value)$/, urls],
  [
    /ciphers$/,
    pool(
      "ECDHE-RSA-AES128-GCM-SHA256 [ECDHE-ECDSA-AES128-GCM-SHA256|ECDHE-ECDSA-CHACHA20-POLY1305]",
      "TLS_AES_128_GCM_SHA256 DHE-RSA-AES256-SHA ALL TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 AES128-SHA",
    ),
  ],
  [/ecdhCurves$/, pool("X25519 P-256 X25519MLKEM768", "secp256r1 prime256v1 P-999 x25519")],
  [/signatureAlgorithms$/, pool("rsa_pss_rsae_sha256 ecdsa_secp256r1_sha256", "RSA+SHA256 ed448 rsa_pkcs1_sha1")],
  [/alpnProtocols$/, pool("h2 http/1.1", ["h3", "", "a,b", "x".repeat(300)])],
  [/certificateHashes$/, pool(["ab".repeat(32)], ["ab", "zz".repeat(32), Array(32).fill("AB").join(":")])],
  [/spkiHashes$/, pool([`${"A".repeat(43)}=`], ["AAAA", "ab".repeat(32)])],
  [/\.binary$/, pool("cGluZw==", [""])],
  [/\.oid$/, pool("1.3.6.1.4.1.311.20.2.3", "upn 1")],
  [/(\.method|allowMethods)$/, pool("GET POST Add", ["get", "*", "CONNECT", "("])],
  [/mergeType$/, pool("StrategicMerge JSONMerge", "Replace")],
  [/routingType$/, pool("Service Endpoint", "service")],
  [/httpUpgrade\.type$/, pool("websocket CONNECT spdy/3.1", ["WebSocket", "connect", "", "a\n"])],
  [/onInvalidMessage$/, pool("TerminateStream TerminateConnection", "Ignore")],
  [/wellKnownCACertificates$/, pool("System")],
  [/addresses\.type$/, pool("IPAddress", "Hostname")],
  [/\.protocol$/, pool("HTTP HTTPS TCP UDP TLS", "QUIC")],
  [/\.kind$/, pool("HTTPRoute Gateway GRPCRoute TCPRoute", "Service")],
  [/\.group$/, pool("gateway.networking.k8s.io", [""])],
  [/\.operator$/, pool("Exists In NotIn DoesNotExist", "Is")],
  [/contentType$/, pool("text/html application/json", ["", "a\nb", "100%"])],
  [/\.country$/, pool("DE US")],
  [/\.attributes$/, pool("request.path source.address", "request.nosuch xds.a.b")],
  [/(jwt\.provider|providers\.name)$/, pool("local local second", ["a b", ""])],
  [/([hH]eaders?\w*|Trailers|\.remove|([hH]eaders?|add|set|addIfAbsent)\.name)$/, headerNames],
  [/\.values?$/, mixed(words, regexes)],
];

export const poolFor = (field: string): Pool => byField.find(([pattern]) => pattern.test(field))?.[1] ?? words;

/** For a field whose pattern takes nothing from its own pool. */
export const fallbackPools = [durations, quantities, words, headerNames, hosts, paths, urls];
