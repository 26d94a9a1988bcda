import type { Rules } from "../rule.js";
import { balancerRules } from "./balancers.js";
import { clusterRules } from "./clusters.js";
import { dnsRules } from "./dns.js";
import { healthRules } from "./health.js";
import { protocolRules } from "./protocols.js";
import { socketRules } from "./sockets.js";
import { sourceRules } from "./sources.js";
import { tlsRules } from "./tls/contexts.js";

/** Envoy's load-time rules for clusters, endpoints, config sources and TLS. */
export const upstreamRules: Rules = {
  ...clusterRules,
  ...balancerRules,
  ...healthRules,
  ...dnsRules,
  ...protocolRules,
  ...socketRules,
  ...sourceRules,
  ...tlsRules,
};
