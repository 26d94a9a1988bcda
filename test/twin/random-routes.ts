import fc from "fast-check";
import { gateway, gatewayClass, httpListener, object, service, targeting } from "./objects.js";

/* Routes that tie, share and split hosts, span listeners and carry policies: all that could upset a shared round. */

const hosts = ["a.example.com", "b.example.com", "c.example.com", "*.example.com", "other.org"];

const match = fc.record(
  {
    path: fc.record({
      type: fc.constantFrom("PathPrefix", "PathPrefix", "Exact", "RegularExpression"),
      value: fc.constantFrom("/", "/a", "/a/", "/b", "/ab", "/abc"),
    }),
    method: fc.constant("GET"),
    queryParams: fc.constant([{ name: "q", value: "1" }]),
  },
  { requiredKeys: ["path"] },
);

const backendRefs = fc.subarray(["web", "web", "api", "secure", "missing"], { minLength: 1, maxLength: 2 });
const extensionRef = { group: "gateway.envoyproxy.io", kind: "HTTPRouteFilter", name: "cookie" };
const filters = fc.oneof(
  { weight: 8, arbitrary: fc.constant([]) },
  fc.constant([{ type: "ExtensionRef", extensionRef }]),
  fc.constant([{ type: "RequestMirror", requestMirror: { backendRef: { name: "api", port: 80 } } }]),
);
const toServices = (names) => names.map((name) => ({ name, port: 80 }));

const httpRules = fc.array(
  fc.record({
    matches: fc.array(match, { minLength: 1, maxLength: 2 }),
    backendRefs: backendRefs.map(toServices),
    filters,
  }),
  { minLength: 1, maxLength: 2 },
);
const grpcRules = backendRefs.map((names) => [
  { matches: [{ method: { service: "a" } }], backendRefs: toServices(names) },
]);

const routeNamed = (index: number) =>
  fc
    .record({
      hostnames: fc.subarray(hosts, { maxLength: 2 }),
      sectionName: fc.constantFrom(undefined, undefined, "http", "wild", "https"),
      rules: index % 10 === 9 ? grpcRules : httpRules,
    })
    .map(({ sectionName, ...spec }) =>
      object(
        index % 10 === 9 ? "GRPCRoute" : "HTTPRoute",
        `shop/r${index}`,
        { parentRefs: [{ name: "edge", ...(sectionName && { sectionName }) }], ...spec },
        { creationTimestamp: `2026-01-0${1 + (index % 3)}T00:00:00Z` },
      ),
    );

const surroundings = () => [
  gatewayClass(),
  gateway("shop/edge", {
    listeners: [
      httpListener(),
      httpListener("wild", 80, { hostname: "*.example.com" }),
      httpListener("https", 443, { protocol: "HTTPS", tls: { certificateRefs: [{ name: "tls" }] } }),
    ],
  }),
  ...["web", "api", "secure"].map((name) => service(`shop/${name}`)),
  object("HTTPRouteFilter", "shop/cookie", { matches: [{ cookies: [{ name: "beta", value: "1" }] }] }),
  object("BackendTLSPolicy", "shop/secure", {
    targetRefs: [{ group: "", kind: "Service", name: "secure" }],
    validation: { hostname: "a.example.com", wellKnownCACertificates: "System" },
  }),
  object("BackendTrafficPolicy", "shop/limit", {
    ...targeting("Gateway", "edge"),
    rateLimit: { local: { rules: [{ limit: { requests: 1, unit: "Second" } }] } },
  }),
  // The second target is only ever proposed: it can take the filter over from the first within one round.
  object("SecurityPolicy", "shop/auth", {
    targetRefs: ["r1", "r31"].flatMap((name) => targeting("HTTPRoute", name).targetRefs),
    extAuth: { http: { backendRefs: [{ name: "api", port: 80 }] } },
  }),
];

/** 30 stored routes, and proposals that delete 8 of them, update 12 and create 10 more. */
export function randomRouteWorld(seed: number) {
  const draw = (index: number, salt: number) =>
    fc.sample(routeNamed(index), { seed: seed * 1000 + salt + index, numRuns: 1, unbiased: true })[0];
  const stored = Array.from({ length: 30 }, (_, index) => draw(index, 0));
  const changes = [
    ...stored.slice(0, 8).map((before) => ({ before })),
    ...stored.slice(8, 20).map((before, index) => ({ before, after: draw(8 + index, 100) })),
    ...Array.from({ length: 10 }, (_, index) => ({ after: draw(30 + index, 0) })),
  ];
  return { objects: [...surroundings(), ...stored], changes };
}
