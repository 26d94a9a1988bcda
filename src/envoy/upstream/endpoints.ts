import { listAt, numberAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import {
  all,
  atLeastOne,
  atMostOne,
  fault,
  messages,
  must,
  strings,
  unless,
  unmodelled,
  when,
  type Check,
} from "../compose.js";
import { once } from "../deferred.js";
import type { Rule } from "../rule.js";
import { neverServed } from "../stalls.js";
import { ipAddress, parseIp, pipe, type Ip } from "../values/address.js";

const isBuiltInResolver = ({ resolver_name = "envoy.ip" }: JsonObject): boolean => resolver_name === "envoy.ip";

const hostAddress: Check<string> = (address, context) => {
  const fix = "use an IP address; only a STRICT_DNS or LOGICAL_DNS cluster's endpoints can be names";
  ipAddress(address, { ...context, report: (code, path, cause) => context.report(code, path, cause, fix) });
};

/** A SocketAddress that Envoy uses as it stands. */
export const literalSocket: Rule = all(
  when((socket) => "named_port" in socket, fault("PW210", "Envoy does not resolve named_port", "use port_value")),
  when(isBuiltInResolver, strings("address", hostAddress)),
  when((socket) => !isBuiltInResolver(socket), unmodelled("a custom resolver's address")),
);

export const literalAddress: Rule = all(messages("pipe", pipe), messages("socket_address", literalSocket));

const largestWeight = 2 ** 32 - 1;
const weightOf = (items: readonly JsonObject[], unset: number): number =>
  items.reduce((sum, item) => sum + (numberAt(item, "load_balancing_weight") ?? unset), 0);

function localityWeightsFit(assignment: JsonObject): boolean {
  const sums = new Map<number, number>();
  for (const locality of objectsAt(assignment, "endpoints")) {
    const priority = numberAt(locality, "priority") ?? 0;
    sums.set(priority, (sums.get(priority) ?? 0) + weightOf([locality], 0));
  }
  return [...sums.values()].every((sum) => sum <= largestWeight);
}

const perUnit: Readonly<Record<string, number>> = { HUNDRED: 100, TEN_THOUSAND: 10_000, MILLION: 1_000_000 };

const dropPolicy: Rule = messages(
  "policy",
  must(
    (policy) => listAt(policy, "drop_overloads").length < 2,
    "there is more than one drop_overloads category",
    "keep one",
  ),
  messages(
    "drop_overloads.*.drop_percentage",
    must(
      (share) => (numberAt(share, "numerator") ?? 0) <= (perUnit[stringAt(share, "denominator") ?? "HUNDRED"] ?? 0),
      "the share is above 100%",
      "lower the numerator",
    ),
  ),
);

const weightSums: Rule = all(
  must(
    localityWeightsFit,
    `the weights of one priority's localities add up to more than ${largestWeight}`,
    "scale them down",
  ),
  messages(
    "endpoints.*",
    must(
      (locality) => weightOf(objectsAt(locality, "lb_endpoints"), 1) <= largestWeight,
      `the weights of a locality's endpoints add up to more than ${largestWeight}`,
      "scale them down",
    ),
  ),
);

const weights = once("a balancer adds them up", weightSums);

const eachEndpoint = (...rules: Rule[]): Rule => messages("endpoints.*.lb_endpoints.*", ...rules);

const portNeedsIp = fault("PW215", "a health check port is set for an address that is not IP", "remove port_value");

const healthCheckAddress: Rule = messages(
  "endpoint.health_check_config",
  messages("address", literalAddress),
  messages(
    "address.envoy_internal_address",
    fault("PW862", "Envoy may crash on an internal health check address", "use socket_address"),
  ),
  when("port_value", when("address", unless("address.socket_address", portNeedsIp))),
);

const literalEndpoint: Rule = all(
  unless("endpoint.address", fault("PW216", "an endpoint has no address", "set endpoint.address")),
  messages("endpoint.address", literalAddress),
  strings(
    "endpoint.address.socket_address.network_namespace_filepath",
    fault("PW217", "an endpoint cannot name a network namespace", "set it in upstream_bind_config"),
  ),
  messages("endpoint.additional_addresses.*", atLeastOne("address"), messages("address", literalAddress)),
  healthCheckAddress,
  when("endpoint.health_check_config.port_value", unless("endpoint.address.socket_address", portNeedsIp)),
);

const literalEndpoints: Rule = all(weights, dropPolicy, eachEndpoint(literalEndpoint));

export const discoveredEndpoints: Rule = all(
  literalEndpoints,
  messages(
    "endpoints.*",
    atMostOne("leds_cluster_locality_config", "lb_endpoints"),
    messages(
      "leds_cluster_locality_config",
      unmodelled("LEDS"),
      messages("leds_config", neverServed("endpoints over LEDS")),
    ),
  ),
);

export const staticEndpoints: Rule = all(
  literalEndpoints,
  messages(
    "endpoints.*.leds_cluster_locality_config",
    fault("PW215", "only an EDS cluster can use LEDS", "list the endpoints"),
  ),
);

/** `resolves` says of an IP address whether the cluster's resolver is sure to give it back. */
export const namedEndpoints = (resolves: (ip: Ip) => boolean): Rule =>
  all(
    weights,
    dropPolicy,
    eachEndpoint(
      strings(
        "endpoint.address.socket_address.resolver_name",
        fault("PW215", "a DNS cluster takes no resolver_name", "remove it"),
      ),
      (endpoint, context) => {
        const ip = parseIp(stringAt(endpoint, "endpoint", "address", "socket_address", "address") ?? "");
        (ip && resolves(ip) ? healthCheckAddress : once("its name resolves", healthCheckAddress))(endpoint, context);
      },
    ),
  );

export const singleEndpoint: Rule = must(
  (cluster) =>
    listAt(cluster, "load_assignment", "endpoints").length === 1 &&
    listAt(cluster, "load_assignment", "endpoints", 0, "lb_endpoints").length === 1,
  "a logical DNS cluster does not have exactly one endpoint",
  "list one, or use STRICT_DNS",
);
