import { objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { staticNames } from "../../xds/bootstrap.js";
import { all, atMostOne, fault, has, messages, must, needs, notBuilt, unless, values, when } from "../compose.js";
import type { Rule, Rules } from "../rule.js";
import { parseIp } from "../values/address.js";
import { clusterBalancer } from "./balancers.js";
import { clusterResolver, typeOf } from "./cluster-types.js";
import { discoveredEndpoints, literalSocket } from "./endpoints.js";
import { clusterHealth } from "./health.js";
import { clusterProtocols } from "./protocols.js";
import { clusterSockets } from "./sockets.js";

const otherLimits = "max_pending_requests|max_requests|max_retries|max_connection_pools|retry_budget";

/** Envoy reads only the first entry of each priority. */
const perHostLimits: Rule = (breakers, { report }) => {
  const thresholds = objectsAt(breakers, "per_host_thresholds");
  for (const wanted of [undefined, "HIGH"]) {
    const index = thresholds.findIndex(({ priority }) => priority === wanted);
    if (!has(thresholds[index] ?? {}, otherLimits)) continue;
    const cause = "a per-host threshold limits something other than max_connections";
    report("PW217", ["per_host_thresholds", index], cause, "move it to thresholds");
  }
};

const sourcesOf = (bind: JsonObject): JsonObject[] => [
  ...objectsAt([bind.source_address ?? null]),
  ...objectsAt(bind, "extra_source_addresses").flatMap(({ address = null }) => objectsAt([address])),
  ...objectsAt(bind, "additional_source_addresses"),
];

const familyOf = (socket: JsonObject): string | undefined => parseIp(stringAt(socket, "address") ?? "")?.kind();

const sourceAddresses: Rule = all(
  atMostOne("extra_source_addresses", "additional_source_addresses"),
  needs("extra_source_addresses|additional_source_addresses", "source_address"),
  messages("source_address", literalSocket),
  messages("extra_source_addresses.*.address", literalSocket),
  messages("additional_source_addresses.*", literalSocket),
  unless(
    "local_address_selector",
    must(
      (bind) => new Set(sourcesOf(bind).map(familyOf)).size === sourcesOf(bind).length,
      "two source addresses are of one IP version",
      "give at most one IPv4 and one IPv6 address",
      "PW218",
    ),
  ),
);

const builtCluster: Rule = all(
  (cluster, context) => typeOf(cluster).rule(cluster, context),
  when(
    ({ type }) => type !== "EDS",
    messages("eds_cluster_config", fault("PW215", "only an EDS cluster takes eds_cluster_config", "remove it")),
  ),
  clusterSockets,
  clusterResolver,
  clusterBalancer,
  clusterProtocols,
  clusterHealth,
);

/** Envoy passes over a cluster that has the name of one in its bootstrap. */
const cluster: Rule = (message, context) => {
  const isShadowed = staticNames(context.bootstrap, "Cluster").includes(stringAt(message, "name") ?? "");
  (isShadowed ? values("*", notBuilt) : builtCluster)(message, context);
};

export const clusterRules: Rules = {
  "envoy.config.cluster.v3.Cluster": cluster,
  "envoy.config.cluster.v3.CircuitBreakers": perHostLimits,
  "envoy.config.cluster.v3.Filter": atMostOne("typed_config", "config_discovery"),
  "envoy.config.core.v3.BindConfig": sourceAddresses,
  "envoy.config.endpoint.v3.ClusterLoadAssignment": discoveredEndpoints,
};
