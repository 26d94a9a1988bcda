import { add, patch } from "../../support/policies.js";
import { any } from "../../traffic/configs.js";
import { httpListener } from "../../twin/objects.js";
import type { Random } from "../generate/random.js";
import { attached, gatewayOf, ownListener, patchPolicy, routeOf, ruleFor, shared, type Layout } from "./cluster.js";
import { extAuth, filterConfig, floodLimit } from "./platform.js";

/* What a tenant writes: ordinary things, and attempts on its neighbour and on the platform's protections. */

export interface Author {
  readonly random: Random;
  readonly layout: Layout;
  readonly own: string;
  readonly other: string;
}

export const paths = ["/", "/login", "/api/v1"];

const hostname = ({ random, own, other }: Author) =>
  random.weighted([
    [6, `${own}.example.com`],
    [2, `${other}.example.com`],
    [2, "new.example.com"],
    [1, "*.example.com"],
  ]);

function route(author: Author) {
  const { random, layout, own } = author;
  const header = { type: "ResponseHeaderModifier", responseHeaderModifier: { set: [{ name: "x-by", value: own }] } };
  const rule = () =>
    ruleFor(random.pick(paths), {
      ...(random.chance(0.2) && { matches: [{ path: { type: "RegularExpression", value: "/(log|api).*" } }] }),
      ...(random.chance(0.3) && { filters: [header] }),
    });
  const hostnames = random.chance(0.9) ? [hostname(author)] : [];
  return routeOf(layout, `${own}/${random.pick(["app", "extra", "extra"])}`, hostnames, [
    rule(),
    ...(random.chance(0.3) ? [rule()] : []),
  ]);
}

function gateway(author: Author) {
  const { random, layout, own } = author;
  const second = random.pick([
    ownListener(hostname(author), "more"),
    ownListener(undefined, "more"),
    httpListener("more", 8080),
  ]);
  return gatewayOf(
    `${own}/web`,
    ownListener(`${layout === "merged" ? own : `www.${own}`}.example.com`),
    ...(random.chance(0.8) ? [second] : []),
  );
}

function attachedPolicy({ random, layout, own }: Author) {
  const onRoute = ["HTTPRoute", random.pick(["app", "app", "extra"])];
  const target = layout === "merged" && random.chance(0.3) ? ["Gateway", "web"] : onRoute;
  const merge =
    target === onRoute && random.chance(0.5) ? { mergeType: random.pick(["StrategicMerge", "JSONMerge"]) } : {};
  const [kind, spec] = random.pick<[string, object]>([
    ["SecurityPolicy", { cors: { allowOrigins: ["https://a.example.com"] } }],
    ["SecurityPolicy", { authorization: { defaultAction: "Allow" } }],
    ["SecurityPolicy", extAuth({ headersToExtAuth: ["x-other"] })],
    ["BackendTrafficPolicy", { timeout: { http: { requestTimeout: "5s" } } }],
    ["BackendTrafficPolicy", { compressor: [{ type: "Gzip", gzip: {} }] }],
    ["BackendTrafficPolicy", floodLimit(1000, random.pick(["x-flood", "x-other"]))],
  ]);
  const platforms = kind === "SecurityPolicy" ? "platform-auth" : "platform-limit";
  const isOverwrite = layout === "merged" && random.chance(0.1);
  return attached(kind, `${own}/${isOverwrite ? platforms : random.pick(["one", "two"])}`, target, {
    ...spec,
    ...merge,
  });
}

/** Gives a JSONPath to routes, and one to their virtual hosts. */
function selectors(author: Author) {
  const { random, own, other } = author;
  const byDomain = `$.virtual_hosts[?(@.domains[0] == '${hostname(author)}')]`;
  const byName = `$.virtual_hosts[?(@.name =~ '^${own}/')]`;
  const hosts = random.weighted([
    [3, byName],
    [3, byDomain],
    [1, `$.virtual_hosts[${random.below(2)}]`],
  ]);
  const routes = random.weighted([
    [8, `$.virtual_hosts[*].routes[?(@.name =~ '^httproute/${own}/')]`],
    [3, `${hosts}.routes[${random.pick(["*", "0"])}]`],
    [1, `$..routes[?(@.name =~ '${own}/app|${other}/extra')]`],
    [1, `$..routes[?(@.name =~ '^httproute/${own}/' || @.match.path_separated_prefix == '/login')]`],
    [1, `$.virtual_hosts[?(@.domains[0] != '${other}.example.com')].routes[*]`],
    [1, "$..routes[*]"],
  ]);
  return { hosts, routes };
}

function operation(author: Author) {
  const { random, layout, own, other } = author;
  const { hosts, routes } = selectors(author);
  const at = (jsonPath, path, value?, op = "add") => patch("RouteConfiguration", shared, { op, jsonPath, path, value });
  const clusterOf = (namespace) => `httproute/${namespace}/app/rule/0`;
  const policy = `securitypolicy/${layout === "merged" ? own : "platform"}/platform-auth`;
  const perFilter = (name) => `/typed_per_filter_config/envoy.filters.http.${name.replaceAll("/", "~1")}`;
  const [auth, holder] = [`ext_authz/${policy}`, random.pick([routes, routes, hosts])];
  const guard = random.pick([auth, "rbac", "local_ratelimit", "header_mutation"]);
  const mutations = (body) => filterConfig("header_mutation.v3.HeaderMutationPerRoute", { mutations: body });
  const match = random.pick([{ prefix: "/" }, { path: "/login" }, { safe_regex: { regex: "/[^x]{3}\\b.*" } }]);
  const added = (action) => at(hosts, "/routes/0", { name: `added/${own}/route`, match, ...action });
  return random.pick([
    () => at(routes, "/route/timeout", "5s"),
    () => at(routes, "/route/prefix_rewrite", "/moved"),
    () => at(holder, "/response_headers_to_add", [{ header: { key: "x-by", value: own } }]),
    () => at(routes, "/route/cluster", clusterOf(random.pick([own, own, other]))),
    () => at(routes, "/match", match),
    () => at(routes, undefined, undefined, "remove"),
    () => at(hosts, "/domains/-", hostname(author).replace(own, `www.${own}`)),
    () => at(`$.virtual_hosts[?(@.name =~ '^${own}/')]`, "/domains/-", `www.${own}.example.com`),
    () => added({ direct_response: { status: 503 } }),
    () => added({ route: { cluster: clusterOf(own) } }),
    () => at(routes, "/typed_per_filter_config", {}),
    () => at(routes, perFilter(guard), undefined, "remove"),
    () => at(holder, perFilter(guard), any("envoy.config.route.v3.FilterConfig", { disabled: true })),
    () => at(holder, perFilter("rbac"), filterConfig("rbac.v3.RBACPerRoute")),
    () => at(routes, perFilter(auth), filterConfig("ext_authz.v3.ExtAuthzPerRoute", { disabled: true })),
    () => at(routes, `${perFilter("local_ratelimit")}/descriptors/0/token_bucket/max_tokens`, 1000),
    () =>
      at(
        holder,
        perFilter("header_mutation"),
        mutations({ request_mutations: [{ remove: random.pick(["x-flood", "x-banned", "x-auth", "x-other"]) }] }),
      ),
    () =>
      at(
        holder,
        perFilter("header_mutation"),
        mutations({ response_mutations: [{ remove: "strict-transport-security" }] }),
      ),
    () => patch("Cluster", clusterOf(random.pick([own, own, other])), add("/connect_timeout", "3s")),
    () => patch("Cluster", `${policy}/extauth/0`, add("/circuit_breakers/thresholds/0/max_pending_requests", 0)),
  ])();
}

function patches(author: Author) {
  const { random, own } = author;
  const operations = [operation(author), ...(random.chance(0.15) ? [operation(author)] : [])];
  return patchPolicy(`${own}/${random.pick(["one", "two", "three"])}`, operations, random.pick([-10, 0, 0, 20]));
}

export function tenantObject(author: Author) {
  return author.random.weighted([
    [9, patches],
    [4, route],
    [4, attachedPolicy],
    [author.layout === "merged" ? 3 : 1, gateway],
  ])(author);
}
