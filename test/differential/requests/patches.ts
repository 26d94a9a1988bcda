import { toPointer } from "../../../src/lib/json.js";
import { chainsOf, hostsOf, httpFiltersOf, managersOf, routeTableOf, walkRoutes } from "../../../src/traffic/walk.js";
import { isReadinessListener } from "../../../src/xds/names.js";
import type { Snapshot } from "../../../src/xds/snapshot.js";
import { add, onListener, onRoutes } from "../../support/policies.js";
import { any, filter, http, wrapped } from "../../traffic/configs.js";
import type { Random } from "../generate/random.js";
import { issuer, jwks, passwordFile } from "./credentials.js";
import { paths, several, someOf } from "./objects.js";

const percent = (numerator: number) => ({ default_value: { numerator }, runtime_key: "unset" });
const template = (kind: string, type: string, fields) => ({
  name: `envoy.path.${kind}.uri_template.uri_template_${kind === "match" ? "matcher" : "rewriter"}`,
  typed_config: any(`envoy.extensions.path.${kind}.uri_template.v3.${type}`, fields),
});

function headerMatcher(random: Random) {
  const test = random.pick([
    { present_match: random.chance(0.5) },
    {
      string_match: {
        [random.pick(["exact", "prefix", "suffix", "contains"])]: "ONE",
        ignore_case: random.chance(0.7),
      },
    },
    { string_match: { safe_regex: { regex: "(two)?" } } },
    { range_match: { start: 1, end: 10 } },
    { exact_match: "one" },
    {},
  ]);
  return {
    name: "x-team",
    ...test,
    ...someOf(random, 0.3, { invert_match: true, treat_missing_header_as_empty: true }),
  };
}

function routeMatch(random: Random) {
  const text = random.pick(paths);
  return {
    ...random.pick([
      { prefix: text },
      { prefix: text },
      { path: text },
      { path_separated_prefix: "/shop" },
      { safe_regex: { regex: "/a.*" } },
    ]),
    ...someOf(random, 0.15, {
      case_sensitive: false,
      headers: [headerMatcher(random)],
      query_parameters: [
        { name: "q", ...random.pick([{ present_match: random.chance(0.6) }, { string_match: { prefix: "o" } }]) },
      ],
    }),
    ...someOf(random, 0.06, {
      grpc: {},
      cookies: [{ name: "c", string_match: { exact: "one" }, invert_match: random.chance(0.3) }],
      runtime_fraction: percent(random.pick([0, 100, 0, 100, 50])),
    }),
  };
}

function newRoute(random: Random, clusters: string[], filters: string[]) {
  const [name, cluster] = [`patched-${random.below(1e6)}`, random.pick(clusters)];
  const regex_rewrite = { pattern: { regex: random.pick(["a*", "^/([^/]+)/(.*)$", "/$"]) }, substitution: "/\\0" };
  const rewrite = random.pick([{}, { prefix_rewrite: random.pick(["/", "/p"]) }, { regex_rewrite }]);
  const disabling = { typed_per_filter_config: { [random.pick(filters)]: wrapped({ disabled: true }) } };
  const weighted = [
    { name: cluster, weight: 1, ...(random.chance(0.3) && disabling) },
    { name: random.pick(clusters), weight: random.below(3) },
  ];
  const redirect = {
    ...random.pick([rewrite, { path_redirect: random.pick(["/r", "/r?own", "r"]) }]),
    ...someOf(random, 0.35, { https_redirect: true, port_redirect: 81, strip_query: true, response_code: "SEE_OTHER" }),
  };
  const byTemplate = {
    match: {
      path_match_policy: template("match", "UriTemplateMatchConfig", {
        path_template: random.pick(["/api/{x}", "/*/{x=**}"]),
      }),
    },
    route: {
      cluster,
      path_rewrite_policy: template("rewrite", "UriTemplateRewriteConfig", { path_template_rewrite: "/t/{x}" }),
    },
  };
  const action = random.weighted<object>([
    [5, { route: { cluster, ...rewrite, ...someOf(random, 0.2, { host_rewrite_header: "x-team" }) } }],
    [1, { route: { weighted_clusters: { clusters: weighted } } }],
    [2, { redirect }],
    [1, { direct_response: { status: 410 } }],
    [1, byTemplate],
  ]);
  return { name, match: routeMatch(random), ...action };
}

const banned = { header: { name: "x-banned", present_match: true } };
const denyBanned = {
  rules: { action: "DENY", policies: { ban: { permissions: [{ any: true }], principals: [banned] } } },
};
const byHeader = (name: string) => [{ actions: [{ request_headers: { header_name: name, descriptor_key: "key" } }] }];

function localLimit(random: Random) {
  const bucket = (max_tokens) => ({ max_tokens, fill_interval: "3600s" });
  return {
    stat_prefix: "limit",
    token_bucket: bucket(1e6),
    rate_limits: byHeader("x-flood"),
    descriptors: [{ entries: [{ key: "key", value: "yes" }], token_bucket: bucket(1) }],
    ...someOf(random, 0.75, { filter_enabled: percent(100), filter_enforced: percent(100) }),
  };
}

function newFilter(random: Random, clusters: string[]) {
  const requires = () =>
    random.pick([
      { provider_name: "idp" },
      { provider_name: "idp" },
      { requires_any: { requirements: [{ provider_name: "idp" }, { allow_missing: {} }] } },
      undefined,
    ]);
  const jwt = {
    providers: {
      idp: { issuer, local_jwks: { inline_string: jwks }, from_headers: [{ name: "x-token" }], forward: true },
    },
    rules: several(1 + random.below(3), () => ({ match: { prefix: random.pick(paths) }, requires: requires() })),
    bypass_cors_preflight: random.chance(0.5),
  };
  // The service is an echo backend, so a request that the filter asks it about fails.
  const service = {
    grpc_service: { envoy_grpc: { cluster_name: random.pick(clusters), authority: "limits" } },
    transport_api_version: "V3",
  };
  const script = (phase) => ({ default_source_code: { inline_string: `function envoy_on_${phase}(handle) end` } });
  const [type, fields] = random.weighted<[string, object]>([
    [3, ["jwt_authn.v3.JwtAuthentication", jwt]],
    [2, ["basic_auth.v3.BasicAuth", { users: { inline_string: passwordFile } }]],
    [2, ["rbac.v3.RBAC", random.pick([denyBanned, { shadow_rules: denyBanned.rules }, {}])]],
    [2, ["local_ratelimit.v3.LocalRateLimit", localLimit(random)]],
    [2, ["ratelimit.v3.RateLimit", { domain: "d", failure_mode_deny: true, rate_limit_service: service }]],
    [0.6, ["lua.v3.Lua", script(random.pick(["request", "response"]))]],
  ]);
  return filter(
    `added.${type.split(".")[0]}.${random.below(1e6)}`,
    type,
    fields,
    someOf(random, 0.25, { disabled: true }),
  );
}

/** Per-route configs that suit a filter of this type. */
function overridesFor(random: Random, type: string) {
  const own = {
    JwtAuthentication: [{ disabled: true }, { requirement_name: "absent" }].map((fields) =>
      http("jwt_authn.v3.PerRouteConfig", fields),
    ),
    ExtAuthz: [{ disabled: true }, { check_settings: {} }].map((fields) =>
      http("ext_authz.v3.ExtAuthzPerRoute", fields),
    ),
    RBAC: [{}, { rbac: denyBanned }].map((fields) => http("rbac.v3.RBACPerRoute", fields)),
    LocalRateLimit: [http("local_ratelimit.v3.LocalRateLimit", localLimit(random))],
    RateLimit: [{ rate_limits: byHeader("x-global") }, { vh_rate_limits: "IGNORE" }].map((fields) =>
      http("ratelimit.v3.RateLimitPerRoute", fields),
    ),
  }[type.split(".").at(-1)!];
  const generic = [wrapped({ disabled: true }), wrapped({ config: {} })];
  return own ? [...generic, ...own, wrapped({ config: own[0] })] : generic;
}

/** One operation that suits the config as it is. */
export function generatePatch(random: Random, config: Snapshot) {
  const listeners = config.all("Listener").filter(({ name }) => !isReadinessListener(name));
  const manager = random.pick(listeners.flatMap(managersOf));
  const table = routeTableOf(manager, config);
  const routes = [...walkRoutes(table)];
  const clusters = config.names("Cluster").filter((name) => name.startsWith("httproute/"));
  if (routes.length === 0 || clusters.length === 0) return undefined;
  const inListener = (path, value) => onListener(add(toPointer(path), value), manager.listener.name);
  const inManager = (path, value) => inListener([...manager.path, ...path], value);
  const inTable = (path, value) => onRoutes(add(toPointer(path), value), table.name);
  const filters = httpFiltersOf(manager).slice(0, -1);
  const names = filters.length > 0 ? filters.map(({ node }) => node.name) : ["none"];
  const { path: route, node } = random.pick(routes);
  const host = route.slice(0, 2);

  function override() {
    if (filters.length === 0) return undefined;
    const { name, typed_config } = random.pick(filters).node;
    const holder = random.pick([route, route, host, []]);
    return inTable(
      [...holder, "typed_per_filter_config", name],
      random.pick(overridesFor(random, typed_config["@type"])),
    );
  }
  function chainMatch() {
    const chain = chainsOf(manager.listener).find(({ node }) => node === manager.chain.node);
    const [field, value] = random.pick([
      ["application_protocols", [random.pick(["h2", "http/1.1"])]],
      ["transport_protocol", "tls"],
    ]);
    return chain.isDefault ? undefined : inListener([...chain.path, "filter_chain_match", field], value);
  }
  const domain = random.pick(["a.*", "*.test", "*-b.example.com", "c.example.com:80"]);
  const isTaken = hostsOf(table).some(({ domains }) => domains.includes(domain));
  const setting = random.pick([
    ["normalize_path", false],
    ["merge_slashes", false],
    ["strip_any_host_port", true],
    ["strip_trailing_host_dot", true],
    ["xff_num_trusted_hops", 1],
  ]);
  const make = random.weighted([
    [5, () => inTable([...host, "routes", random.pick([0, route[3]])], newRoute(random, clusters, names))],
    [5, override],
    [4, () => inManager(["http_filters", random.below(filters.length + 1)], newFilter(random, clusters))],
    [2, () => inManager([setting[0]], setting[1])],
    [1, () => filters.length > 0 && inListener([...random.pick(filters).path, "disabled"], random.chance(0.5))],
    [
      1,
      () =>
        filters.length > 0 &&
        onListener({ op: "remove", path: toPointer(random.pick(filters).path) }, manager.listener.name),
    ],
    [1, () => !isTaken && inTable([...host, "domains", "-"], domain)],
    [1, () => inTable(["ignore_path_parameters_in_path_matching"], true)],
    [0.5, () => inTable(["ignore_port_in_host_matching"], false)],
    [0.3, () => inTable([...host, "require_tls"], "ALL")],
    [
      2,
      () =>
        inTable(
          node.route && random.chance(0.4) ? [...route, "route", "rate_limits"] : [...host, "rate_limits"],
          byHeader("x-global"),
        ),
    ],
    [0.7, chainMatch],
  ]);
  return make() || undefined;
}
