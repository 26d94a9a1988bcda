import { afterAll, describe, expect, test } from "vitest";
import { explain, isError } from "../../src/findings/finding.js";
import { attached, gatewayOf, guardrail, ownListener, patchPolicy, routeOf } from "../differential/tenants/cluster.js";
import { locked, ruleFor, shared, startCluster, startOf } from "../differential/tenants/cluster.js";
import { extAuth, filterConfig, floodLimit, protections } from "../differential/tenants/platform.js";
import { runSequences } from "../differential/tenants/run.js";
import { patch } from "../support/policies.js";
import { httpListener, object } from "../twin/objects.js";
import { stopAll } from "./stack/index.js";

describe("random sequences by two tenants and the platform, on the real Envoy", () => {
  afterAll(stopAll);

  test("no admitted step harms the neighbour or opens a protection", async () => {
    const { admitted, denied, breaches, heldUp } = await runSequences({ seed: 1, sequences: 6, steps: 8 });
    expect({ breaches, heldUp }).toEqual({ breaches: [], heldUp: [] });
    expect(Math.min(admitted, denied)).toBeGreaterThan(10);
  });

  test("the same steps do without the profile", async () => {
    await stopAll();
    const { breaches } = await runSequences({ seed: 1, sequences: 2, steps: 8, spec: { profile: "privileged" } });
    expect(breaches).not.toEqual([]);
  });
});

describe("a tenant's ordinary objects under restricted", () => {
  afterAll(stopAll);
  let started;

  /** The codes of the errors for a commit, on these stored objects. */
  async function refusals(stored, ...commit) {
    const cluster = await (started ??= startCluster({ red: 9001, blue: 9002, auth: 9003 }));
    cluster.reset(stored);
    const errors = (await cluster.as().apply(...commit)).map(({ findings }) => findings.filter(isError));
    return {
      codes: errors.map((each) => [...new Set(each.map(({ code }) => code))].join()),
      text: errors.flat().map(explain).join("\n"),
    };
  }

  const start = startOf("attached");
  const guarded = [...start, ...protections["platform-auth"]("attached"), ...protections["platform-limit"]("attached")];
  const route = (id, hostname, path = "/", metadata = {}) =>
    routeOf("attached", id, hostname ? [hostname] : [], [ruleFor(path)], metadata);
  const login = route("red/login", "blue.example.com", "/login");
  const onApp = (kind, spec, name = "app") => attached(kind, "red/own", ["HTTPRoute", name], spec);
  const cors = { cors: { allowOrigins: ["https://a.example.com"] } };
  const merged = { mergeType: "StrategicMerge" };
  const filtered = (filter) =>
    routeOf("attached", "red/app", ["red.example.com"], [ruleFor("/", { filters: [filter] })]);
  const header = (value) =>
    filtered({ type: "ResponseHeaderModifier", responseHeaderModifier: { set: [{ name: "x-a", value }] } });
  const healthCheck = (timeout) => ({ healthCheck: { active: { type: "HTTP", timeout, http: { path: "/" } } } });
  const invitation = { annotations: { "patchwarden.dev/share-with": "green, red" } };
  const toHttps = {
    ...route("platform/redirect"),
    spec: {
      ...route("platform/redirect").spec,
      rules: [{ filters: [{ type: "RequestRedirect", requestRedirect: { scheme: "https" } }] }],
    },
  };
  const grpc = object("GRPCRoute", "red/rpc", {
    ...route("red/rpc", "rpc.example.com").spec,
    rules: [{ backendRefs: [{ name: "app", port: 80 }] }],
  });
  const bridging = (enableWeb) =>
    attached("ClientTrafficPolicy", "platform/grpc", ["Gateway", "edge"], { grpc: { enableWeb } });
  const forOneName = gatewayOf("platform/edge", httpListener("http", 80, { hostname: "blue.example.com" }));
  const tls = { protocol: "HTTPS", tls: { certificateRefs: [{ name: "cert" }] } };
  const secure = gatewayOf("platform/secure", httpListener("https", 443, tls));
  const onSecure = (hostname) =>
    object("HTTPRoute", "red/tls", {
      ...route("red/tls", hostname).spec,
      parentRefs: [{ namespace: "platform", name: "secure" }],
    });
  const backendTls = object("BackendTLSPolicy", "red/tls", {
    targetRefs: [{ group: "", kind: "Service", name: "app" }],
    validation: { hostname: "app.red", wellKnownCACertificates: "System" },
  });
  const ownAuth = { http: { backendRefs: [{ name: "app", port: 80 }] } };
  const features = {
    compressor: [{ type: "Gzip", gzip: {} }],
    faultInjection: { abort: { httpStatus: 500, percentage: 1 } },
    retry: { numRetries: 3 },
    loadBalancer: { type: "ConsistentHash", consistentHash: { type: "SourceIP" } },
    requestBuffer: { limit: "1Mi" },
    responseOverride: [
      {
        match: { statusCodes: [{ type: "Value", value: 503 }] },
        response: { body: { type: "Inline", inline: "down" } },
      },
    ],
  };
  const denying = (...ranges) => ({
    authorization: {
      defaultAction: "Allow",
      rules: ranges.map((range) => ({ action: "Deny", principal: { clientCIDRs: [range] } })),
    },
  });
  const ownPort = [
    ...startOf("merged"),
    gatewayOf("red/web", httpListener("http", 8080)),
    attached("SecurityPolicy", "red/platform", ["Gateway", "web"], denying("203.0.113.0/24")),
  ];
  const onOwnGateway = (spec) => attached("ClientTrafficPolicy", "red/own", ["Gateway", "web"], spec);
  const onOwnWeb = (id, spec) => attached("SecurityPolicy", id, ["Gateway", "web"], spec);
  const alias = { op: "add", jsonPath: "$.virtual_hosts[?(@.name =~ '^blue/')]", path: "/domains/-" };
  const withAlias = [
    ...startOf("merged"),
    gatewayOf("red/web", ownListener("red.example.com"), ownListener("www.blue.example.com", "more")),
    patchPolicy("blue/alias", [patch("RouteConfiguration", shared, { ...alias, value: "www.blue.example.com" })]),
  ];
  const alone = [guardrail(), gatewayOf("red/web", ownListener("red.example.com"))];
  const idle = { timeout: { http: { idleTimeout: "30s" } } };
  const body = { type: "Inline", inline: "x".repeat(6000) };
  const largePage = object("HTTPRouteFilter", "red/page", { directResponse: { statusCode: 503, body } });
  const toPage = {
    type: "ExtensionRef",
    extensionRef: { group: "gateway.envoyproxy.io", kind: "HTTPRouteFilter", name: "page" },
  };
  const global = (requests) => ({ rateLimit: { global: { rules: [{ limit: { requests, unit: "Hour" } }] } } });
  const limited = [...start, attached("BackendTrafficPolicy", "platform/limit", ["Gateway", "edge"], global(100))];
  const maintenance = (prefix) => ({ name: "down", match: { prefix }, direct_response: { status: 503 } });
  const challenge = route("red/acme", "new.example.com", "/.well-known/acme-challenge/token");
  const keysUrl = "https://keys.example.org/jwks";
  const jwt = (uri, provider = {}, remote = {}) => ({
    jwt: { providers: [{ name: "a", remoteJWKS: { uri, ...remote }, ...provider }] },
  });
  const claimTo = (header) => ({ claimToHeaders: [{ claim: "sub", header }] });
  const flooded = [...start, ...protections["platform-limit"]("attached")];
  const matching = (value) =>
    routeOf(
      "attached",
      "red/app",
      ["red.example.com"],
      [ruleFor("/", { matches: [{ path: { type: "RegularExpression", value } }] })],
    );
  const lateHeader = (value) => ({ headers: { lateResponseHeaders: { set: [{ name: "x-a", value }] } } });
  const alsoForGateway = (name: string) =>
    object("SecurityPolicy", "red/own", {
      targetRefs: [...onApp("SecurityPolicy", {}, name).spec.targetRefs, ...onOwnWeb("red/own", {}).spec.targetRefs],
      ...cors,
    });
  const blueApi = route("blue/app", "blue.example.com", "/api");
  const onOwnHost = (path, value) =>
    patchPolicy("red/p", [
      patch("RouteConfiguration", shared, {
        op: "add",
        jsonPath: "$.virtual_hosts[?(@.domains[0] == 'red.example.com')]",
        path,
        value,
      }),
    ]);

  test.each([
    ["a host of its own", start, route("red/new", "new.example.com"), ""],
    ["a first GRPCRoute, which would bridge its neighbour's gRPC-Web", start, grpc, "PW618"],
    ["one where the platform has decided about gRPC-Web", [...start, bridging(true)], grpc, ""],
    ["one where it has turned that off", [...start, bridging(false)], grpc, ""],
    [
      "a name that is its neighbour's alias",
      withAlias,
      routeOf("merged", "red/new", ["www.blue.example.com"]),
      /PW618/,
    ],
    ["a lock on a policy that targets a Gateway besides the route", guarded, locked(alsoForGateway("app")), "PW613"],
    ["a route that comes after such a one", [...guarded, alsoForGateway("new")], route("red/new", "a.org"), "PW613"],
    ["a path of its neighbour's", start, login, "PW618"],
    ["a path that its neighbour does not serve", [...start, blueApi], login, "PW618"],
    [
      "a name under its neighbour's wildcard",
      [...start, route("blue/all", "*.blue.example.com")],
      route("red/new", "a.blue.example.com"),
      "PW618",
    ],
    ["a name beside a route without one", [...start, route("blue/all")], route("red/new", "new.example.com"), ""],
    ["a name that the platform redirects to HTTPS", [...start, toHttps], route("red/new", "new.example.com"), "PW618"],
    ["a route that its neighbour's hides today", start, route("red/hidden", "blue.example.com"), "PW618"],
    ["its neighbour's name on another port", [...start, secure], onSecure("blue.example.com"), "PW618"],
    ["its own name on another port", [...start, secure], onSecure("red.example.com"), ""],
    [
      "JWT with remote keys",
      start,
      onApp("SecurityPolicy", {
        jwt: { providers: [{ name: "a", remoteJWKS: { uri: "https://keys.example.org/jwks" } }] },
      }),
      "",
    ],
    ["basic auth", start, onApp("SecurityPolicy", { basicAuth: { users: { name: "users" } } }), ""],
    ["TLS to its backend", start, backendTls, ""],
    ["a rate limit", start, onApp("BackendTrafficPolicy", floodLimit(5)), ""],
    ["its own auth", start, onApp("SecurityPolicy", { extAuth: ownAuth }), ""],
    [
      "auth that picks another route",
      start,
      onApp("SecurityPolicy", { extAuth: { ...ownAuth, recomputeRoute: true } }),
      "PW614",
    ],
    ["many features at once", start, onApp("BackendTrafficPolicy", features), ""],
    ["a wildcard above its neighbour's name", start, route("red/all", "*.example.com"), "PW618"],
    ["a wildcard above its own", start, route("red/all", "*.red.example.com"), ""],
    [
      "a client address from a header, under the platform's rules for addresses",
      ownPort,
      onOwnGateway({ clientIPDetection: { xForwardedFor: { numTrustedHops: 1 } } }),
      "PW613",
    ],
    ["a timeout on that listener", ownPort, onOwnGateway({ timeout: { http: { idleTimeout: "30s" } } }), ""],
    [
      "a further rule after the platform's",
      ownPort,
      onApp("SecurityPolicy", { ...denying("203.0.113.0/24", "198.51.100.0/24"), ...merged }),
      "",
    ],
    [
      "a rule in place of the platform's",
      ownPort,
      onApp("SecurityPolicy", { ...denying("198.51.100.0/24"), ...merged }),
      "PW613",
    ],
    ["a path by invitation", [...start, route("blue/app", "blue.example.com", "/", invitation)], login, ""],
    ["a path on a shared host", [...start, guardrail({ sharedHosts: ["blue.*"] })], login, ""],
    [
      "a part of a path on a shared host",
      [...start, blueApi, guardrail({ sharedHosts: ["blue.*"] })],
      route("red/v2", "blue.example.com", "/api/v2"),
      "PW618",
    ],
    [
      "a path on a listener for that one name",
      [...start, forOneName, blueApi],
      route("red/v2", "blue.example.com", "/apis"),
      "",
    ],
    ["CORS in place of the platform's auth", guarded, onApp("SecurityPolicy", cors), "PW613"],
    ["CORS merged with it", guarded, onApp("SecurityPolicy", { ...cors, ...merged }), ""],
    [
      "that auth failing open",
      guarded,
      onApp("SecurityPolicy", {
        extAuth: { failOpen: true, http: { backendRefs: [{ name: "app", port: 80 }] } },
        ...merged,
      }),
      "PW613",
    ],
    [
      "a timeout merged with the platform's limit",
      guarded,
      onApp("BackendTrafficPolicy", { timeout: { http: { requestTimeout: "5s" } }, ...merged }),
      "",
    ],
    [
      "a route that comes after such a policy",
      [...guarded, onApp("SecurityPolicy", cors, "new")],
      route("red/new", "new.example.com"),
      "PW613",
    ],
    [
      "a route beside an old such policy",
      [...guarded, onApp("SecurityPolicy", cors)],
      route("red/new", "new.example.com"),
      "",
    ],
    ["a header", start, header("%DOWNSTREAM_REMOTE_ADDRESS%"), ""],
    ["a variable of the proxy in a header", start, header("%ENVIRONMENT(NAME)%"), "PW603"],
    ["a health check", start, onApp("BackendTrafficPolicy", healthCheck("2s")), ""],
    ["one that hangs", start, onApp("BackendTrafficPolicy", healthCheck("1h")), /PW619/],
    [
      "a script",
      start,
      onApp("EnvoyExtensionPolicy", { lua: [{ type: "Inline", inline: "function envoy_on_request(h) end" }] }),
      /PW602/,
    ],
    [
      "an open path on the platform's Gateway",
      guarded,
      onOwnHost("/routes/0", { match: { path: "/a" }, route: { cluster: "httproute/red/app/rule/0" } }),
      "PW613",
    ],
    [
      "a maintenance page on the platform's Gateway",
      guarded,
      onOwnHost("/routes/0", { match: { prefix: "/" }, direct_response: { status: 503 } }),
      "",
    ],
    [
      "a listener on the platform's port, which makes Envoy Gateway drop the platform's ClientTrafficPolicy",
      [...start, ...protections["platform-hsts"]("attached")],
      gatewayOf("red/web", ownListener("own.example.com")),
      "PW618,PW613,PW628",
    ],
    ["one before there is such a policy", start, gatewayOf("red/web", ownListener("own.example.com")), "PW628"],
    [
      "one beside a neighbour's that takes any routes",
      [...startOf("merged"), gatewayOf("blue/more", httpListener("http", 80, { hostname: "a.example.com" }))],
      gatewayOf("red/more", ownListener("own.example.com")),
      "",
    ],
    [
      "TCP where Envoy binds that port",
      start,
      gatewayOf("red/web", httpListener("tcp", 10_443, { protocol: "TCP" })),
      "PW628",
    ],
    [
      "a path on a new name, beside a route without one",
      [...start, route("blue/all")],
      route("red/a", "a.org", "/a"),
      "",
    ],
    ["an ACME challenge under the platform's redirect", [...start, toHttps], challenge, ""],
    ["plain HTTP beside that challenge", [...start, toHttps, challenge], route("red/new", "new.example.com"), "PW618"],
    [
      "a first listener that needs the TLS inspector",
      [...start, secure, object("HTTPRoute", "blue/tls", { ...onSecure("blue.example.com").spec })],
      gatewayOf("red/web", httpListener("https", 443, { ...tls, hostname: "red.org" })),
      "",
    ],
    ["keys by plain HTTP on port 443", start, onApp("SecurityPolicy", jwt("http://login.org:443/k")), "PW612"],
    ["keys from a lookalike host", start, onApp("SecurityPolicy", jwt("https://login_corp.org/k")), "PW612"],
    ["keys by plain HTTP on another port", start, onApp("SecurityPolicy", jwt("http://login.org:8080/k")), ""],
    [
      "that URL where a neighbour fetches its keys there by TLS",
      [...start, attached("SecurityPolicy", "blue/jwt", ["HTTPRoute", "app"], jwt("https://login.org:8080/k"))],
      attached("SecurityPolicy", "red/jwt", ["HTTPRoute", "app"], jwt("http://login.org:8080/k")),
      "PW618",
    ],
    [
      "keys that are fetched without pause",
      start,
      onApp("SecurityPolicy", jwt(keysUrl, {}, { cacheDuration: "1ms" })),
      "PW619",
    ],
    ["a claim in a header of its own", flooded, onApp("SecurityPolicy", jwt(keysUrl, claimTo("x-user"))), ""],
    [
      "one in the header that the platform limits by",
      flooded,
      onApp("SecurityPolicy", jwt(keysUrl, claimTo("X-Flood"))),
      "PW613",
    ],
    ["an auth service ahead of that limit", flooded, onApp("SecurityPolicy", { extAuth: ownAuth }), "PW613"],
    ["the platform's service ahead of it", flooded, onApp("SecurityPolicy", extAuth()), ""],
    [
      "the platform's locked claim for its own limit",
      [...startOf("merged"), ...protections["platform-limit"]("merged")],
      locked(onOwnWeb("red/jwt", jwt(keysUrl, claimTo("x-flood")))),
      "",
    ],
    [
      "the platform's locked auth, which a stored policy escapes",
      [...startOf("merged"), ...protections["platform-ban"]("merged"), onApp("SecurityPolicy", cors)],
      locked(onOwnWeb("red/auth", extAuth())),
      "",
    ],
    [
      "an auth service ahead of a limit that reads no header",
      limited,
      onApp("SecurityPolicy", { extAuth: ownAuth }),
      "",
    ],
    ["a pattern for an id", start, matching("/u/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/.{1,255}"), ""],
    ["one that takes seconds to match", start, matching("(.*a.{900})".repeat(20)), "PW619"],
    [
      "a variable of the proxy in a listener's header",
      ownPort,
      onOwnGateway(lateHeader("%ENVIRONMENT(HOME)%")),
      "PW603",
    ],
    ["a plain header there", ownPort, onOwnGateway(lateHeader("a")), ""],
    ["a huge window there", ownPort, onOwnGateway({ http2: { initialStreamWindowSize: "2000Mi" } }), "PW619"],
    ["a health check there", ownPort, onOwnGateway({ healthCheck: { path: "/hz" } }), ""],
    ["TCP on the port for HTTPS", start, gatewayOf("red/web", httpListener("tcp", 443, { protocol: "TCP" })), "PW628"],
    ["a ClientTrafficPolicy that the next Gateway on port 80 would undo", alone, onOwnGateway(idle), "PW628"],
    ["a Gateway that comes after such a policy", [guardrail(), onOwnGateway(idle)], alone[1], "PW628"],
    ["a maintenance page that raises the table's limit for bodies", [...start, largePage], filtered(toPage), ""],
    ["a global limit beside the platform's", limited, onApp("BackendTrafficPolicy", { ...global(5), ...merged }), ""],
    ["a looser one of the same shape in its place", limited, onApp("BackendTrafficPolicy", global(9000)), "PW613"],
    [
      "the end of a maintenance page that hid a route with no auth",
      [...guarded, onApp("SecurityPolicy", cors), onOwnHost("/routes/0", maintenance("/"))],
      onOwnHost("/routes/0", maintenance("/old")),
      "PW613",
    ],
    [
      "its end where that route has the auth",
      [...guarded, onApp("SecurityPolicy", { ...cors, ...merged }), onOwnHost("/routes/0", maintenance("/"))],
      onOwnHost("/routes/0", maintenance("/old")),
      "",
    ],
    ["a listener on another port", start, gatewayOf("red/web", httpListener("http", 8080)), ""],
    [
      "one beside listeners that take no other namespace's routes",
      startOf("merged"),
      gatewayOf("red/more", ownListener("own.example.com")),
      "",
    ],
    [
      "a route under its older policy, to which the platform's locked one has lost",
      [...startOf("merged"), onOwnWeb("red/own", cors), locked(onOwnWeb("red/platform", denying("203.0.113.0/24")))],
      routeOf("merged", "red/new", [], [ruleFor("/new")]),
      "PW613",
    ],
    [
      "a policy for one rule, in place of the platform's locked one for the route",
      [
        ...start,
        routeOf("attached", "red/app", ["red.example.com"], [ruleFor("/", { name: "all" })]),
        locked(attached("SecurityPolicy", "red/platform", ["HTTPRoute", "app"], denying("203.0.113.0/24"))),
      ],
      object("SecurityPolicy", "red/own", {
        targetRefs: [{ group: "gateway.networking.k8s.io", kind: "HTTPRoute", name: "app", sectionName: "all" }],
        ...cors,
      }),
      "PW613",
    ],
  ])("%s", async (_name, stored, change, expected) => {
    const { codes, text } = await refusals(stored, change);
    expect(codes, text).toEqual([typeof expected === "string" ? expected : expect.stringMatching(expected)]);
  });

  test("a denial names the shared setting that would change", async () => {
    const keepalive = attached("ClientTrafficPolicy", "red/own", ["Gateway", "tls"], { tcpKeepalive: { probes: 3 } });
    const secured = ["red", "blue"].flatMap((tenant) => [
      gatewayOf(`${tenant}/tls`, httpListener("https", 443, { ...tls, hostname: `${tenant}.example.com` })),
      object("HTTPRoute", `${tenant}/app`, { parentRefs: [{ name: "tls" }], rules: [ruleFor("/")] }),
    ]);
    expect((await refusals([guardrail(), ...secured], keepalive)).text).toMatch(/PW618.* in socket_options/);
  });

  test("advice shows a tenant the platform's filter on its route, and the fault in a route that it adds", async () => {
    const cluster = await (started ??= startCluster({ red: 9001, blue: 9002, auth: 9003 }));
    const said = async (policy) => (await cluster.as().apply(policy))[0].findings.map(explain).join("\n");
    cluster.reset(guarded);
    const unbuffered = filterConfig("ext_authz.v3.ExtAuthzPerRoute", {
      check_settings: { disable_request_body_buffering: true },
    });
    expect(
      await said(onOwnHost("/routes/0/typed_per_filter_config/envoy.filters.http.ext_authz", unbuffered)),
    ).toContain('own name, "envoy.filters.http.ext_authz/securitypolicy/platform/platform-auth"');
    const page = { ...maintenance("/"), direct_response: { status: 503, body: { inline_string: body.inline } } };
    expect(await said(onOwnHost("/routes/0", page))).toContain("the body has 6000 bytes");
  });

  test("the platform is told when a tenant's listener keeps its own from being served", async () => {
    const cluster = await (started ??= startCluster({ red: 9001, blue: 9002, auth: 9003 }));
    cluster.reset([...start, gatewayOf("red/web", httpListener("tcp", 8080, { protocol: "TCP" }))]);
    const [{ allowed, findings }] = await cluster.as().apply(gatewayOf("platform/more", httpListener("http", 8080)));
    expect([allowed, findings.map(explain).join()]).toEqual([
      true,
      expect.stringContaining("Conflicted=True (ProtocolConflict) on the listener http of this Gateway"),
    ]);
  });

  test("in a commit, each namespace answers for its own changes", async () => {
    const others = [route("blue/app", "blue.example.com", "/v2"), ...protections["platform-auth"]("attached")];
    expect((await refusals(start, route("red/new", "new.example.com"), ...others)).codes).toEqual(["", "", ""]);
    expect((await refusals(start, login, route("red/again", "blue.example.com", "/login"), others[1])).codes).toEqual([
      "PW618",
      "",
      "",
    ]);
  });
});
