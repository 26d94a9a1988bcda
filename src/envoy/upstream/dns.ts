import { listAt, numberAt } from "../../lib/json.js";
import { all, fault, messages, must, unless, unmodelled } from "../compose.js";
import { once } from "../deferred.js";
import type { Rule, Rules } from "../rule.js";
import { backOffInOrder } from "../values/duration.js";
import { literalAddress } from "./endpoints.js";

export const nameServer: Rule = all(
  literalAddress,
  unless("socket_address", fault("PW210", "a name server is not an IP address", "use socket_address")),
);

export const refreshRate: Rule = messages("dns_failure_refresh_rate", backOffInOrder());

const dnsCache: Rule = all(
  once("the cache is made", refreshRate),
  must(
    (cache) => listAt(cache, "preresolve_hostnames").length <= (numberAt(cache, "max_hosts") ?? 1024),
    "there are more preresolve_hostnames than max_hosts",
    "raise max_hosts",
  ),
  unless("typed_dns_resolver_config", messages("dns_resolution_config.resolvers.*", nameServer)),
  messages("key_value_config", unmodelled("a key-value store")),
);

export const dnsRules: Rules = {
  "envoy.extensions.clusters.dns.v3.DnsCluster": refreshRate,
  "envoy.extensions.common.dynamic_forward_proxy.v3.DnsCacheConfig": dnsCache,
  "envoy.extensions.network.dns_resolver.cares.v3.CaresDnsResolverConfig": messages("resolvers.*", nameServer),
};
