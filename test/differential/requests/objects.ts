import { gatewayClass, object, targeting } from "../../twin/objects.js";
import type { Random } from "../generate/random.js";
import { selfSigned } from "../../e2e/stack/index.js";
import { credentials, issuer, jwks, passwordFile } from "./credentials.js";

const secret = (name: string, stringData, type = "Opaque") => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { namespace: "shop", name },
  type,
  stringData,
});

const certificate = selfSigned("*.example.com");

/** What every config has. */
export const fixedObjects = [
  gatewayClass(),
  ...["red", "green", "blue", "secure", "auth"].map((name) =>
    object("Service", `shop/${name}`, { ports: [{ port: 80 }] }),
  ),
  secret("users", { ".htpasswd": passwordFile }),
  secret("tls", { "tls.crt": certificate.cert, "tls.key": certificate.key }, "kubernetes.io/tls"),
  secret("ca", { "ca.crt": certificate.cert }),
  secret("keys", { client: credentials["x-api-key"] }),
  secret("oidc", { "client-secret": "secret" }),
];

export const paths = ["/", "/api", "/api/v1", "/api/", "/admin", "/admin/users", "/db", "/Shop", "/a.b"];
export const hostnames = ["a.example.com", "b.example.com", "*.example.com", "*.b.example.com", "shop.test"];

/** Each member with this probability. */
export const someOf = (random: Random, probability: number, members) =>
  Object.fromEntries(Object.entries(members).filter(() => random.chance(probability)));

export const several = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));

const backend = (random: Random) => ({ name: random.pick(["red", "green", "blue"]), port: 80 });

function listeners(random: Random) {
  const tls = { certificateRefs: [{ name: "tls" }] };
  const optional = [
    { name: "named", port: 80, protocol: "HTTP", hostname: random.pick(hostnames) },
    { name: "other", port: 8080, protocol: "HTTP" },
    { name: "exact", port: 443, protocol: "HTTPS", hostname: "a.example.com", tls },
    { name: "wild", port: 443, protocol: "HTTPS", hostname: random.pick(["*.example.com", undefined]), tls },
    { name: "pass", port: 443, protocol: "TLS", hostname: "*.b.example.com", tls: { mode: "Passthrough" } },
    { name: "tcp", port: 9000, protocol: "TCP" },
  ];
  return [{ name: "http", port: 80, protocol: "HTTP" }, ...optional.filter(() => random.chance(0.55))];
}

const valueMatch = (random: Random, name: string) =>
  random.pick([
    { name, value: "one" },
    { name, value: "one" },
    { name, type: "RegularExpression", value: "t[a-z]+" },
  ]);

const match = (random: Random) => ({
  path: random.weighted([
    [6, { type: "PathPrefix", value: random.pick(paths) }],
    [2, { type: "Exact", value: random.pick(paths) }],
    [1, { type: "RegularExpression", value: random.pick(["/api/v[0-9]+(/.*)?", "/(db|admin)/[^/]+", ".*\\.json"]) }],
  ]),
  ...someOf(random, 0.12, {
    method: random.pick(["GET", "POST"]),
    headers: [valueMatch(random, "X-Team")],
    queryParams: [valueMatch(random, "q")],
  }),
});

function rule(random: Random, index: number) {
  const matches = several(1 + Number(random.chance(0.25)), () => match(random));
  const byPrefix = matches.length === 1 && matches[0].path.type === "PathPrefix" && random.chance(0.7);
  const path = byPrefix
    ? { type: "ReplacePrefixMatch", replacePrefixMatch: random.pick(["/", "/new", "/new/"]) }
    : { type: "ReplaceFullPath", replaceFullPath: "/full" };
  const backendRefs = several(1 + Number(random.chance(0.25)), () => ({
    ...backend(random),
    weight: 1 + random.below(3),
  }));
  const requestRedirect = someOf(random, 0.5, {
    scheme: "https",
    hostname: "to.test",
    port: 8443,
    statusCode: 301,
    path,
  });
  const extension = (name) => [
    { type: "ExtensionRef", extensionRef: { group: "gateway.envoyproxy.io", kind: "HTTPRouteFilter", name } },
  ];
  const action = random.weighted<object>([
    [10, { backendRefs }],
    [
      5,
      {
        backendRefs,
        filters: [{ type: "URLRewrite", urlRewrite: { path, ...someOf(random, 0.3, { hostname: "in.test" }) } }],
      },
    ],
    [2, { filters: [{ type: "RequestRedirect", requestRedirect }] }],
    [1, { backendRefs, filters: extension("regex") }],
    [1, { filters: extension("teapot") }],
    [
      1,
      {
        backendRefs: backendRefs.map((ref) => ({
          ...ref,
          filters: [{ type: "URLRewrite", urlRewrite: { hostname: `${ref.name}.test` } }],
        })),
      },
    ],
    [0.5, { backendRefs: [{ name: "missing", port: 80 }] }],
  ]);
  return { name: `rule-${index}`, matches, ...action };
}

const routeFilters = [
  object("HTTPRouteFilter", "shop/teapot", { directResponse: { statusCode: 418 } }),
  object("HTTPRouteFilter", "shop/regex", {
    urlRewrite: {
      path: { type: "ReplaceRegexMatch", replaceRegexMatch: { pattern: "/([a-z]+)", substitution: "/\\1-\\1" } },
    },
  }),
];

const onHeader = (name: string) => [{ name, values: ["yes"] }];

function security(random: Random, coversStreams: boolean) {
  const provider = {
    name: "idp",
    issuer,
    localJWKS: { type: "Inline", inline: jwks },
    extractFrom: { headers: [{ name: "x-token" }] },
  };
  const spec = someOf(random, 0.3, {
    jwt: { providers: [provider], optional: random.chance(0.25) },
    basicAuth: { users: { name: "users" } },
    apiKeyAuth: { credentialRefs: [{ name: "keys" }], extractFrom: [{ headers: ["x-api-key"] }] },
    extAuth: {
      http: { backendRefs: [{ name: "auth", port: 80 }] },
      headersToExtAuth: ["x-auth"],
      failOpen: random.chance(0.4),
    },
    // Envoy Gateway fails to translate a rule on headers for a TCP or TLS listener.
    authorization: coversStreams
      ? undefined
      : { defaultAction: "Allow", rules: [{ action: "Deny", principal: { headers: onHeader("x-banned") } }] },
    cors: { allowOrigins: ["https://app.test"], allowMethods: ["GET"] },
  });
  if (!spec.jwt || random.chance(0.6)) return spec;
  // A request gets past OIDC only with a token for the JWT filter.
  const endpoints = { authorizationEndpoint: `${issuer}/login`, tokenEndpoint: `${issuer}/token` };
  const oidc = {
    provider: { issuer, ...endpoints, backendRefs: [{ name: "auth", port: 80 }] },
    clientID: "id",
    clientSecret: { name: "oidc" },
  };
  return { ...spec, oidc: { ...oidc, passThroughAuthHeader: true } };
}

function traffic(random: Random) {
  const rules = [
    { clientSelectors: [{ headers: [{ name: "x-flood", value: "yes" }] }], limit: { requests: 1, unit: "Hour" } },
  ];
  return random.weighted<object>([
    [6, { rateLimit: { local: { rules } } }],
    [3, { timeout: { http: { requestTimeout: "20s" } } }],
    [0.5, { faultInjection: { abort: { httpStatus: 501, percentage: 100 } } }],
  ]);
}

function client(random: Random, isTls: boolean) {
  const escapedSlashesAction = random.pick([
    "KeepUnchanged",
    "RejectRequest",
    "UnescapeAndForward",
    "UnescapeAndRedirect",
  ]);
  const early = random.pick([
    { set: [{ name: "x-team", value: "one" }] },
    { add: [{ name: "x-team", value: "two" }] },
    { remove: ["x-team"] },
  ]);
  const clientValidation = { caCertificateRefs: [{ kind: "Secret", name: "ca" }], optional: random.chance(0.3) };
  return someOf(random, 0.5, {
    path: { escapedSlashesAction, disableMergeSlashes: random.chance(0.4) },
    headers: someOf(random, 0.5, {
      withUnderscoresAction: random.pick(["Allow", "DropHeader"]),
      earlyRequestHeaders: early,
    }),
    healthCheck: { path: "/db" },
    ...(isTls && { tls: { clientValidation } }),
  });
}

/** Gateway `shop/edge`, with routes and policies of every level. */
export function generateObjects(random: Random) {
  const sections = listeners(random);
  const web = sections.filter(({ protocol }) => protocol.startsWith("HTTP"));
  const parent = (sectionName?: string) => [{ name: "edge", sectionName }];
  const routes = several(2 + random.below(4), (index) =>
    object("HTTPRoute", `shop/route-${index}`, {
      parentRefs: parent(index > 0 && random.chance(0.3) ? random.pick(web).name : undefined),
      ...(index > 0 && random.chance(0.4) && { hostnames: [random.pick(hostnames)] }),
      rules: [
        ...several(1 + random.below(4), (at) => rule(random, at)),
        ...(random.chance(0.5) ? [{ backendRefs: [backend(random)] }] : []),
      ],
    }),
  );
  const section = (kind: string, name: string, sectionName: string) => ({
    targetRefs: [{ ...targeting(kind, name).targetRefs[0], sectionName }],
  });
  const targets = [
    targeting("Gateway", "edge"),
    section("Gateway", "edge", random.pick(web).name),
    section("HTTPRoute", "route-0", "rule-0"),
    ...routes.map(({ metadata }) => targeting("HTTPRoute", metadata.name)),
  ];
  const attach = (kind: string, probability: number, make: (random: Random, coversStreams: boolean) => object) =>
    targets.flatMap((target, index) =>
      random.chance(probability)
        ? object(kind, `shop/policy-${index}`, {
            ...target,
            ...make(random, index === 0 && web.length < sections.length),
          })
        : [],
    );
  const stream = (kind: string, name: string, service: string, more = {}) =>
    object(kind, `shop/${name}`, {
      parentRefs: parent(name),
      rules: [{ backendRefs: [{ name: service, port: 80 }] }],
      ...more,
    });
  const lua = [{ type: "Inline", inline: "function envoy_on_response(handle) end" }];
  const objects = [
    object("Gateway", "shop/edge", { gatewayClassName: "eg", listeners: sections }),
    ...routeFilters,
    ...routes,
    stream("TCPRoute", "tcp", backend(random).name),
    stream("TLSRoute", "pass", "secure", { hostnames: ["*.b.example.com"] }),
    ...attach("SecurityPolicy", 0.45, security),
    ...attach("BackendTrafficPolicy", 0.25, traffic),
    ...attach("EnvoyExtensionPolicy", 0.05, () => ({ lua })),
    ...web.flatMap(({ name, protocol }) =>
      name !== "named" && random.chance(0.6)
        ? object("ClientTrafficPolicy", `shop/${name}`, {
            ...section("Gateway", "edge", name),
            ...client(random, protocol === "HTTPS"),
          })
        : [],
    ),
  ];
  return JSON.parse(JSON.stringify(objects));
}
