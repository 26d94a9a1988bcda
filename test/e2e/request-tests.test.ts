import { createHash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { add, hcm, onCluster, onListener, onRoutes, policy } from "../support/policies.js";
import { filter, http } from "../traffic/configs.js";
import {
  controllerWith,
  gateway,
  gatewayClass,
  httpListener,
  object,
  route,
  rule,
  service,
  targeting,
} from "../twin/objects.js";
import { patchwarden, scratchDirectory, selfSigned, stopAll, tool } from "./stack/index.js";

afterAll(stopAll);

function saved(name: string, ...items) {
  const path = join(scratchDirectory("requests"), name);
  writeFileSync(path, items.map((item) => JSON.stringify(item)).join("\n---\n"));
  return path;
}

const extensionApis = { enableEnvoyPatchPolicy: true, enableLua: true };
const settings = saved("settings.yaml", {
  ...controllerWith({ extensionApis }).config,
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyGateway",
  rateLimit: { backend: { type: "Redis", redis: { url: "redis.test:6379" } } },
});

/** The lines that each failed case prints, by its name. */
async function failures(objects, cases, flags = ["--envoy", tool("envoy")]) {
  const suite = saved("a.test.yaml", { version: 1, resources: [saved("objects.yaml", ...objects)], cases });
  const sources = ["--envoy-gateway", tool("envoy-gateway"), "--envoy-gateway-config", settings];
  const { stdout, stderr } = await patchwarden(["test", suite, ...sources, ...flags]);
  expect(stdout, stderr).toContain(`${cases.length} case`);
  return Object.fromEntries(
    [...stdout.matchAll(/FAIL\S* (.*) \(.*\n((?: {2}.*\n)*)/g)].map(([, name, lines]) => [name, lines]),
  );
}

const get = (path: string, expected, more = {}) => ({ url: `http://shop.test${path}`, expect: expected, ...more });
const on = (kind: string, name: string, spec) =>
  object(kind, `shop/${name}`, { ...targeting("HTTPRoute", name), ...spec });
const secret = (name: string, stringData) => ({ ...object("Secret", `shop/${name}`), spec: undefined, stringData });
const backendRefs = (name: string) => [{ name, port: 80 }];
const routes = (...names: string[]) => names.map((name) => route(`shop/${name}`, `/${name}`));
const shop = [gatewayClass(), gateway(), service(), service("shop/authz")];
const httpAuth = on("SecurityPolicy", "admin", { extAuth: { http: { backendRefs: backendRefs("authz") } } });

test("a patch that does nothing fails its case, and the one that works passes it", async () => {
  const always = { default_value: { numerator: 100 } };
  const limit = (more) => {
    const bucket = { token_bucket: { max_tokens: 2, fill_interval: "3600s" } };
    const limiter = filter("local_ratelimit", "local_ratelimit.v3.LocalRateLimit", {
      stat_prefix: "a",
      ...bucket,
      ...more,
    });
    return policy(onListener(add(`${hcm}/http_filters/0`, limiter)));
  };
  const limited = [get("/web", { status: 200 }, { repeat: 2 }), get("/web", { status: 429, backend: "none" })];
  const breaker = (at: string) =>
    policy(
      onCluster(add(`/circuit_breakers/thresholds/${at}`, { max_requests: 1 }), "securitypolicy/shop/admin/extauth/0"),
    );
  const crowd = [
    get("/admin", { status: 403, atLeast: 1 }, { repeat: 5, parallel: true, stubs: { authz: { delayMs: 1500 } } }),
  ];
  const cases = [
    { name: "a limit that is never enabled", object: limit({}), requests: limited },
    { name: "a limit", object: limit({ filter_enabled: always, filter_enforced: always }), requests: limited },
    { name: "a second threshold", object: breaker("-"), requests: crowd },
    { name: "a first threshold", object: breaker("0"), requests: crowd },
  ];
  expect(await failures([...shop, ...routes("web", "admin"), httpAuth], cases)).toEqual({
    "a limit that is never enabled": expect.stringMatching(/requests\[1\] .* expected status 429, but got 200/),
    "a second threshold": expect.stringMatching(/expected status 403, but got 200 .*0 of 5 were as expected/),
  });
});

test("scripts run confined, and a patched script that the route's own hides is caught", async () => {
  const canary = saved("canary", "canary");
  const stamp = (value: string) => `function envoy_on_response(h) h:headers():add("x-stamp", ${value}) end`;
  const lua = (value: string) => filter("lua", "lua.v3.Lua", { default_source_code: { inline_string: stamp(value) } });
  const adding = (value: string) => onListener(add(`${hcm}/http_filters/0`, lua(value)));
  const own = { [lua("").name]: http("lua.v3.LuaPerRoute", { source_code: { inline_string: stamp('"own"') } }) };
  const hiding = onRoutes(add("/virtual_hosts/0/routes/0/typed_per_filter_config", own));
  const stamped = (value: string) => [get("/web", { status: 200, headers: { "X-Stamp": value } })];
  const discovered = (config_source) => {
    const { name, typed_config } = lua('"default"');
    const config_discovery = {
      config_source,
      default_config: typed_config,
      apply_default_config_without_warming: true,
      type_urls: [typed_config["@type"]],
    };
    return policy(onListener(add(`${hcm}/http_filters/0`, { name, config_discovery })));
  };
  const server = { api_type: "GRPC", grpc_services: [{ envoy_grpc: { cluster_name: "xds_cluster" } }] };
  const filed = filter("lua", "lua.v3.Lua", { default_source_code: { filename: canary } });
  const prying = `tostring(io.open("${canary}") or io.open("${canary}.new", "w"))`;
  const cases = [
    { name: "runs", object: policy(adding('"patched"')), requests: stamped("patched") },
    { name: "hidden", object: policy([adding('"patched"'), hiding]), requests: stamped("patched") },
    { name: "confined", object: policy(adding(prying)), requests: stamped("nil") },
    { name: "broken", object: policy(adding("nothing.here")), requests: stamped("a") },
    { name: "by default", object: discovered({ ads: {} }), requests: stamped("default") },
    { name: "from a server", object: discovered({ api_config_source: server }), requests: stamped("default") },
    { name: "from a file", object: policy(onListener(add(`${hcm}/http_filters/0`, filed))), requests: stamped("a") },
    { name: "exits", object: policy(adding("os.exit(3)")), requests: [get("/web", { closed: true })] },
  ];
  expect(await failures([...shop, ...routes("web")], cases)).toEqual({
    hidden: expect.stringContaining('expected header x-stamp: "patched", but it is "own"'),
    broken: expect.stringMatching(/Envoy logged: .*\[script\]:1: .*nothing/),
    "from a server": expect.stringContaining("it meets the discovered filter"),
    "from a file": expect.stringContaining("a test's Envoy sees none of yours"),
    exits: expect.stringContaining("cannot be answered"),
  });
  expect(existsSync(`${canary}.new`)).toBe(false);
});

const issuer = "https://idp.test";
const rewrite = { type: "URLRewrite", urlRewrite: { path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/v2" } } };
const tls = { certificateRefs: [{ name: "tls" }] };
const fromOffice = { defaultAction: "Deny", rules: [{ action: "Allow", principal: { clientCIDRs: ["10.1.0.0/16"] } }] };
const everything = [
  gatewayClass(),
  gateway("shop/edge", {
    listeners: [
      httpListener(),
      httpListener("https", 443, { protocol: "HTTPS", tls }),
      httpListener("mutual", 8443, { protocol: "HTTPS", tls }),
    ],
  }),
  ...["web", "authz", "checker", "secure"].map((name) => service(`shop/${name}`)),
  secret("ca", { "ca.crt": selfSigned("ca").cert }),
  secret("users", { ".htpasswd": `ann:{SHA}${createHash("sha1").update("open").digest("base64")}\n` }),
  secret("keys", { app: "the-key" }),
  object("ClientTrafficPolicy", "shop/mutual", {
    targetRefs: [{ ...targeting("Gateway", "edge").targetRefs[0], sectionName: "mutual" }],
    proxyProtocol: {},
    tls: {
      clientValidation: {
        caCertificateRefs: [{ kind: "Secret", name: "ca" }],
        subjectAltNames: { dnsNames: [{ value: "app.test" }] },
      },
    },
  }),
  ...routes("web", "admin", "grpc", "jwt", "basic", "unknown", "key", "office", "global", "processed"),
  route("shop/api", "/api", { rules: [rule("/api", { filters: [rewrite], backendRefs: backendRefs("secure") })] }),
  object("BackendTLSPolicy", "shop/secure", {
    targetRefs: [{ group: "", kind: "Service", name: "secure" }],
    validation: { hostname: "secure.test", wellKnownCACertificates: "System" },
  }),
  httpAuth,
  on("SecurityPolicy", "grpc", { extAuth: { grpc: { backendRefs: backendRefs("checker") } } }),
  on("SecurityPolicy", "jwt", { jwt: { providers: [{ name: "idp", issuer, remoteJWKS: { uri: `${issuer}/keys` } }] } }),
  on("SecurityPolicy", "basic", { basicAuth: { users: { name: "users" } } }),
  on("SecurityPolicy", "unknown", { basicAuth: { users: { name: "not-given" } } }),
  on("SecurityPolicy", "key", {
    apiKeyAuth: { credentialRefs: [{ name: "keys" }], extractFrom: [{ headers: ["x-key"] }] },
  }),
  on("SecurityPolicy", "office", { authorization: fromOffice }),
  on("BackendTrafficPolicy", "global", {
    rateLimit: { global: { rules: [{ limit: { requests: 1, unit: "Hour" } }] } },
  }),
  on("EnvoyExtensionPolicy", "processed", { extProc: [{ backendRefs: backendRefs("checker") }] }),
];
const ann = (password: string) => ({ headers: { Authorization: `Basic ${btoa(`ann:${password}`)}` } });
const mutual = { url: "https://shop.test:8443/web" };

/** Envoy and the model must both give these answers. */
const plain = [
  get("/api/cart?a=1", {
    status: 200,
    backend: "shop/secure",
    path: "/v2/cart?a=1",
    backendHeaders: { host: "shop.test" },
  }),
  get(
    "/web",
    { status: 418, backend: "web:80" },
    { url: "https://shop.test/web", stubs: { "shop/web": { status: 418 } } },
  ),
  get("/none", { status: 404, backend: "none" }),
  get("/admin", { status: 200, backend: "web" }),
  get("/admin", { status: 401, backend: "none" }, { stubs: { authz: { status: 401 } } }),
  get("/grpc", { status: 403, backend: "none" }, { stubs: { checker: { status: 403 } } }),
  ...["/jwt", "/basic", "/key"].map((path) => get(path, { status: 401, backend: "none" })),
  get("/global", { status: 200 }),
];

/** Only Envoy can give these. */
const subtle = [
  get(
    "/web",
    { body: "hello", headers: { a: "1" }, withoutHeaders: ["b"] },
    { method: "POST", body: "x", stubs: { web: { body: "hello", headers: { a: "1" } } } },
  ),
  get("", { closed: true }, mutual),
  get(
    "",
    { backendHeaders: { "x-forwarded-for": "10.1.2.3" } },
    { ...mutual, clientCertificate: "app.test", from: "10.1.2.3" },
  ),
  get("", { closed: true }, { ...mutual, clientCertificate: "other.test" }),
  get("/grpc", { backendHeaders: { "x-user": "ann" } }, { stubs: { checker: { headers: { "x-user": "ann" } } } }),
  get(
    "/grpc",
    { status: 302, headers: { location: "/in" }, body: "go" },
    { stubs: { checker: { status: 302, headers: { location: "/in" }, body: "go" } } },
  ),
  get("/grpc", { status: 403 }, { stubs: { checker: { status: 503 } } }),
  get("/jwt", { status: 200 }, { claims: { iss: issuer } }),
  get("/jwt", { status: 401 }, { claims: { iss: "https://other.test" } }),
  get("/basic", { status: 200 }, ann("open")),
  get("/basic", { status: 401 }, ann("wrong")),
  get("/key", { status: 200 }, { headers: { "x-key": "the-key" } }),
  get("/office", { status: 200 }, { from: "10.1.2.3" }),
  get("/office", { status: 403 }, { from: "10.2.2.3" }),
  get("/global", { status: 429 }, { stubs: { ratelimit_cluster: { status: 429 } } }),
];

test("Envoy answers through stubs and stand-ins, and says where those would mislead", async () => {
  const late = { ratelimit_cluster: { status: 429, delayMs: 30_000 } };
  const unanswerable = [
    get("/unknown", { status: 401 }, ann("open")),
    get("/jwt", { status: 401 }, { headers: { authorization: "Bearer eyJhbGciOiJFUzI1NiJ9.e30.c2ln" } }),
    get("/global", { status: 200 }, { repeat: 2 }),
    get("/processed", { status: 501 }),
  ];
  const cases = [
    { name: "answered", requests: [...plain, ...subtle] },
    { name: "a late limit fails open", requests: [get("/global", { status: 200 }, { stubs: late })] },
    { name: "unanswered", requests: unanswerable },
  ];
  expect(await failures(everything, cases)).toEqual({
    unanswered: expect.stringMatching(
      /passwords are not known.*\n.*keys are not known.*\n.*global rate limit.*\n.*ext_proc/,
    ),
  });
});

test("Envoy's refusal is reported without the key that it quotes", async () => {
  const keys = "/virtual_hosts/0/routes/0/typed_per_filter_config/envoy.filters.http.api_key_auth/credentials";
  const twice = { op: "copy", from: `${keys}/0`, path: `${keys}/-` };
  const objects = everything.filter(({ metadata }) => ["key", "keys"].includes(metadata.name));
  const stored = policy(onRoutes(twice));
  const { refused } = await failures(
    [...shop, ...objects, stored],
    [{ name: "refused", requests: [get("/key", { status: 401 })] }],
  );
  expect(refused).toContain("Envoy refuses the config");
  expect(refused).toContain("Duplicated credential key: [redacted]");
});

test("the model agrees with Envoy where it answers, and fails the rest", async () => {
  const found = await failures(
    everything,
    [
      { name: "plain", requests: plain },
      { name: "subtle", requests: subtle },
    ],
    [],
  );
  expect(Object.keys(found)).toEqual(["subtle"]);
  expect(found.subtle.match(/cannot be answered: .*--envoy/g)).toHaveLength(subtle.length);
});

test("the model does not answer past a limit that Envoy enforces", async () => {
  const cases = [
    {
      name: "headers",
      object: policy(onListener(add(`${hcm}/max_request_headers_kb`, 1))),
      requests: [get("/web", { status: 431 }, { headers: { "x-long": "x".repeat(3000) } })],
    },
    {
      name: "breaker",
      object: policy(onCluster(add("/circuit_breakers/thresholds/0/max_requests", 0), "httproute/shop/web/rule/0")),
      requests: [get("/web", { status: 503 })],
    },
  ];
  const [objects, declined] = [[...shop, ...routes("web")], expect.stringContaining("cannot be answered")];
  expect(await failures(objects, cases)).toEqual({});
  expect(await failures(objects, cases, [])).toEqual({ headers: declined, breaker: declined });
});

test("a limit that the proxies share holds, as they have a local cluster by default", async () => {
  const always = { default_value: { numerator: 100 } };
  const limiter = filter("local_ratelimit", "local_ratelimit.v3.LocalRateLimit", {
    stat_prefix: "a",
    token_bucket: { max_tokens: 2, fill_interval: "3600s" },
    filter_enabled: always,
    filter_enforced: always,
    local_cluster_rate_limit: {},
  });
  const requests = [get("/web", { status: 200 }, { repeat: 2 }), get("/web", { status: 429 })];
  const shared = { name: "shared", object: policy(onListener(add(`${hcm}/http_filters/0`, limiter))), requests };
  expect(await failures([...shop, ...routes("web")], [shared])).toEqual({});
});
