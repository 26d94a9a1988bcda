import { child, objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import { payloadOf, payloadType } from "../../xds/payload.js";
import {
  all,
  atLeastOne,
  fault,
  messages,
  must,
  needs,
  notBuilt,
  unless,
  unmodelled,
  values,
  when,
} from "../compose.js";
import type { Rule, RuleContext } from "../rule.js";
import type { Ip } from "../values/address.js";
import { inEnvoy } from "../versions.js";
import { nameServer, refreshRate } from "./dns.js";
import { namedEndpoints, singleEndpoint, staticEndpoints } from "./endpoints.js";
import { httpOptionsOf } from "./protocols.js";

export interface ClusterType {
  readonly rule: Rule;
  /** Whether the type picks hosts itself: always, never, or as the cluster chooses. */
  readonly ownBalancer: boolean | undefined;
}

const resolverFields = "typed_dns_resolver_config|dns_resolution_config|dns_resolvers";

const resolverSettings: Rule = all(
  refreshRate,
  when("typed_dns_resolver_config", values("dns_resolution_config|dns_resolvers", notBuilt)),
  unless(
    "typed_dns_resolver_config",
    messages("dns_resolution_config.resolvers.*", nameServer),
    when("dns_resolution_config", values("dns_resolvers", notBuilt)),
    unless("dns_resolution_config", messages("dns_resolvers.*", nameServer)),
  ),
);

/** Only the two built-in DNS types read the cluster's own resolver settings. */
export const clusterResolver: Rule = (cluster, context) => {
  const resolves = cluster.type === "STRICT_DNS" || cluster.type === "LOGICAL_DNS";
  (resolves ? resolverSettings : values(resolverFields, notBuilt))(cluster, context);
};

const strictDns: Rule = (cluster, context) => {
  const family = stringAt(cluster, "dns_lookup_family") ?? "AUTO";
  const isUsualResolver = !cluster.cluster_type && !cluster.typed_dns_resolver_config;
  const resolves = (ip: Ip): boolean =>
    isUsualResolver && (family === "AUTO" || family.startsWith(ip.kind() === "ipv4" ? "V4" : "V6"));
  messages("load_assignment", namedEndpoints(resolves))(cluster, context);
};

const logicalDns: Rule = all(strictDns, singleEndpoint);

const originalDestination: Rule = all(
  messages(
    "load_assignment",
    fault("PW215", "an original destination cluster takes no endpoints", "remove load_assignment"),
  ),
  messages("original_dst_lb_config", needs("http_header_name", "use_http_header")),
);

const legacyPolicyToo: Rule = must(
  ({ lb_policy }) => lb_policy === "CLUSTER_PROVIDED",
  "an ORIGINAL_DST cluster needs lb_policy even beside load_balancing_policy",
  "set lb_policy to CLUSTER_PROVIDED",
  "PW253",
);

const forwardProxy: Rule = (cluster, context) => {
  const upstream = objectAt(httpOptionsOf(cluster, context) ?? cluster, "upstream_http_protocol_options");
  if (!upstream || (upstream.auto_sni && upstream.auto_san_validation)) return;
  if (child(customConfig(cluster, context), "allow_insecure_cluster_options")) return;
  const cause = "a dynamic forward proxy cluster turns off auto_sni or auto_san_validation";
  context.report("PW216", ["cluster_type"], cause, "set both, or allow_insecure_cluster_options");
};

const plain = (rule: Rule): ClusterType => ({ rule, ownBalancer: false });
const selfBalancing = (rule: Rule): ClusterType => ({ rule, ownBalancer: true });

const builtIn: Readonly<Record<string, ClusterType>> = {
  STATIC: plain(messages("load_assignment", staticEndpoints)),
  STRICT_DNS: plain(strictDns),
  LOGICAL_DNS: plain(logicalDns),
  EDS: plain(atLeastOne("eds_cluster_config.eds_config")),
  ORIGINAL_DST: selfBalancing(all(originalDestination, when("load_balancing_policy", legacyPolicyToo))),
};

const unknown: ClusterType = {
  rule: messages("cluster_type", unmodelled("this cluster type")),
  ownBalancer: undefined,
};

const moduleBalances: Rule = must(
  ({ lb_policy }) => lb_policy === "CLUSTER_PROVIDED",
  "a dynamic module's cluster takes no other lb_policy than CLUSTER_PROVIDED",
  "set that",
  "PW253",
);

/** By the package under `envoy.extensions.clusters`. */
const extensions: Readonly<Record<string, ClusterType>> = {
  dns: plain((cluster, context) => {
    const single = child(customConfig(cluster, context), "all_addresses_in_single_endpoint");
    (single ? logicalDns : strictDns)(cluster, context);
  }),
  aggregate: selfBalancing(all()),
  composite: selfBalancing(all()),
  dynamic_forward_proxy: selfBalancing(forwardProxy),
  original_dst: selfBalancing(originalDestination),
  dynamic_modules: { ...unknown, rule: all(unknown.rule, inEnvoy({ before: "1.40" }, moduleBalances)) },
};

function customConfig(cluster: JsonObject, { schema, budget }: RuleContext): JsonObject | undefined {
  const any = objectAt(cluster, "cluster_type", "typed_config");
  return any && payloadOf(any, schema, budget)?.body;
}

export function typeOf(cluster: JsonObject): ClusterType {
  if (!cluster.cluster_type) return builtIn[stringAt(cluster, "type") ?? "STATIC"] ?? unknown;
  const name = /^envoy\.extensions\.clusters\.(\w+)\.v3\./.exec(
    payloadType(objectAt(cluster, "cluster_type", "typed_config")),
  )?.[1];
  return Object.entries(extensions).find(([known]) => known === name)?.[1] ?? unknown;
}
