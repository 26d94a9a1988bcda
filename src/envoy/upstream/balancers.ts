import { numberAt, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from "../../lib/json.js";
import { mayHaveExtension } from "../../release/build.js";
import {
  all,
  atMostOne,
  exactlyOne,
  fault,
  has,
  messages,
  must,
  needs,
  opaque,
  strings,
  unless,
  when,
} from "../compose.js";
import { once } from "../deferred.js";
import { extensionType } from "../lookup.js";
import type { Rule, RuleContext, Rules } from "../rule.js";
import { durationInRange } from "../values/duration.js";
import { inEnvoy } from "../versions.js";
import { typeOf } from "./cluster-types.js";

const policies = "envoy.extensions.load_balancing_policies";

function isPrime(number: number): boolean {
  for (let divisor = 2; divisor * divisor <= number; divisor++) if (number % divisor === 0) return false;
  return number > 1;
}

/** Not a prime, and far more than Envoy can allocate. It keeps the search short. */
const largestTable = 2 ** 32;

const maglev: Rule = must(
  (config) => isPrime(Math.min(numberAt(config, "table_size") ?? 65_537, largestTable)),
  "table_size is not a prime number",
  "use one such as 65537",
);

const ringHash: Rule = must(
  (config) => (numberAt(config, "minimum_ring_size") ?? 1024) <= (numberAt(config, "maximum_ring_size") ?? 8 * 2 ** 20),
  "minimum_ring_size, 1024 by default, is above maximum_ring_size, 8388608 by default",
  "lower the one or raise the other",
);

const fallbackKeys = (selector: JsonObject): ReadonlySet<string> =>
  new Set(stringsAt(selector, "fallback_keys_subset"));

function isProperSubset(selector: JsonObject): boolean {
  const [keys, fallback] = [new Set(stringsAt(selector, "keys")), fallbackKeys(selector)];
  return fallback.size > 0 && fallback.size < keys.size && [...fallback].every((key) => keys.has(key));
}

const subsets: Rule = messages(
  "subset_selectors.*",
  when(
    "keys",
    must(
      (selector) =>
        selector.fallback_policy === "KEYS_SUBSET" ? isProperSubset(selector) : fallbackKeys(selector).size === 0,
      "fallback_keys_subset goes with the fallback_policy KEYS_SUBSET, and must list some but not all of keys",
      "change the one or the other",
    ),
  ),
);

const typeOfPolicy = (policy: JsonObject | undefined): string => extensionType(policy?.typed_extension_config);

/** Envoy takes the first policy that its build has, and does not read the others. */
export const chosenPolicy = (list: JsonObject | undefined, { build, schema }: RuleContext): JsonObject | undefined =>
  objectsAt(list, "policies").find(
    (policy) =>
      build.extensions.find("envoy.load_balancing_policies", typeOfPolicy(policy)) ??
      (build.extensions.withType(typeOfPolicy(policy)).length === 0 &&
        mayHaveExtension(build, schema.find(typeOfPolicy(policy)))),
  );

const chooses = (name: string, list: JsonObject | undefined, context: RuleContext): boolean =>
  typeOfPolicy(chosenPolicy(list, context)).startsWith(`${policies}.${name}.`);

const hasUsablePolicy: Rule = (list, context) => {
  if (chosenPolicy(list, context)) return;
  context.report(
    "PW203",
    [],
    "no policy in the list is a load balancer of this build of Envoy",
    "add one, such as round_robin",
  );
};

const weightedLocalities: Rule = (config, context) => {
  if (chooses("client_side_weighted_round_robin", objectAt(config, "endpoint_picking_policy"), context)) return;
  context.report(
    "PW217",
    ["endpoint_picking_policy"],
    "wrr_locality works only over client_side_weighted_round_robin",
    "use that policy",
  );
};

/** cluster_provided makes no balancer, and most policies that wrap another do not check for that. */
const needsBalancer: Rule = (list, context) => {
  if (!chooses("cluster_provided", list, context)) return;
  context.report(
    "PW253",
    [],
    "Envoy cannot use cluster_provided inside another policy, and may crash",
    "choose another policy",
  );
};

/** The fallback for any endpoint is made at once, and other subsets as hosts come. */
const subsetBalancers: Rule = (config, context) =>
  messages(
    "subset_lb_policy",
    config.fallback_policy === "ANY_ENDPOINT" ? needsBalancer : once("a subset is made", needsBalancer),
  )(config, context);

/** Envoy does not validate a policy, but reads this as it adds the cluster, which validate mode does not do. */
const slowStart: Rule = strings("slow_start_config.slow_start_window", durationInRange);

const legacyPolicy = (name: string, field: string, rule: Rule): Rule =>
  when(({ lb_policy }) => lb_policy === name, messages(field, rule));

const suitsType: Rule = (cluster, context) => {
  const { report } = context;
  const { ownBalancer } = typeOf(cluster);
  const typed = objectAt(cluster, "load_balancing_policy");
  const provided = typed ? chooses("cluster_provided", typed, context) : cluster.lb_policy === "CLUSTER_PROVIDED";
  if (ownBalancer === undefined || ownBalancer === provided) return;
  const place = [typed ? "load_balancing_policy" : "lb_policy"];
  if (provided) report("PW253", place, "this type of cluster has no balancer of its own", "choose another policy");
  else
    report(
      "PW253",
      place,
      "this type of cluster brings its own balancer",
      `set ${typed ? "the policy cluster_provided" : "lb_policy to CLUSTER_PROVIDED"}`,
    );
};

export const clusterBalancer: Rule = all(
  suitsType,
  ...[
    "lb_subset_config",
    ...["zone_aware_lb_config", "locality_weighted_lb_config", "consistent_hashing_lb_config"].map(
      (field) => `common_lb_config.${field}`,
    ),
  ].map((pattern) => atMostOne("load_balancing_policy", pattern)),
  unless(
    "load_balancing_policy",
    when(
      ({ lb_policy }) => lb_policy === "LOAD_BALANCING_POLICY_CONFIG",
      fault("PW216", "lb_policy refers to load_balancing_policy, which is not set", "set it"),
    ),
    when(
      ({ lb_policy }) => lb_policy === "CLUSTER_PROVIDED",
      messages("lb_subset_config", fault("PW215", "CLUSTER_PROVIDED takes no lb_subset_config", "remove it")),
    ),
    legacyPolicy("MAGLEV", "maglev_lb_config", maglev),
    legacyPolicy("RING_HASH", "ring_hash_lb_config", ringHash),
    messages("lb_subset_config", subsets),
    needs("lb_subset_config.locality_weight_aware", "common_lb_config.locality_weighted_lb_config"),
    when(
      (cluster) =>
        has(cluster, "common_lb_config.consistent_hashing_lb_config.use_hostname_for_hashing") &&
        !cluster.cluster_type &&
        stringAt(cluster, "type") !== "STRICT_DNS",
      fault("PW215", "only a STRICT_DNS cluster can hash by host name", "remove use_hostname_for_hashing"),
    ),
  ),
);

export const balancerRules: Rules = {
  "envoy.config.cluster.v3.LoadBalancingPolicy": hasUsablePolicy,
  // source/extensions/load_balancing_policies/load_aware_locality/config.cc
  [`${policies}.load_aware_locality.v3.LoadAwareLocality`]: all(
    inEnvoy({ before: "1.40" }, fault("PW217", "load_aware_locality is not implemented", "choose another policy")),
    inEnvoy({ since: "1.40" }, opaque("load_aware_locality"), messages("endpoint_picking_policy", needsBalancer)),
  ),
  [`${policies}.least_request.v3.LeastRequest`]: slowStart,
  [`${policies}.round_robin.v3.RoundRobin`]: slowStart,
  [`${policies}.maglev.v3.Maglev`]: maglev,
  [`${policies}.ring_hash.v3.RingHash`]: ringHash,
  [`${policies}.subset.v3.Subset`]: all(subsets, subsetBalancers),
  [`${policies}.wrr_locality.v3.WrrLocality`]: weightedLocalities,
  [`${policies}.override_host.v3.OverrideHost`]: all(
    messages("override_host_sources.*", exactlyOne("header", "metadata")),
    // Envoy has this constraint, and Envoy Gateway's copy of the schema lacks it.
    strings(
      "override_host_sources.*.header",
      must((name) => !/[\0\r\n]/.test(name), "a header name holds a line break or a NUL", "remove it"),
    ),
    messages("fallback_policy", needsBalancer),
  ),
};
