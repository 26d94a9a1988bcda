import { defineCodes } from "../../lib/code.js";
import { stringAt } from "../../lib/json.js";
import { nameOfField, type Difference } from "../difference.js";
import { internalKind } from "../internal-hosts.js";
import { violationsAmong, type PolicyRun, type Rule, type Violation } from "../rule.js";
import { isBuiltIn } from "./builtin.js";

const codes = defineCodes({
  PW605: {
    severity: "error",
    category: "guardrail",
    rule: "upstreams",
    title: "upstream is internal",
    detail: "Loopback, link-local or control-plane addresses, or an upstream that the request chooses.",
  },
});

/** With these, a request's header, host name or destination picks the upstream. */
const steeredTypes =
  /\.(dynamic_forward_proxy|sni_dynamic_forward_proxy|sni_cluster|original_dst|reverse_connection|reverse_tunnel)\./;
const steeredNames =
  /^envoy\.(clusters?\.(dynamic_forward_proxy|original_dst)|tcp_proxy\.cluster|udp_proxy\.cluster|upstream\.dynamic_|network\.transport_socket\.)/;

/** Addresses that the proxy listens on or sends from. */
const ownAddresses = /^(Listener\.(address|additional_addresses)|\w+\.upstream_bind_config)$/;

/** Whether the value is the name of a cluster to send to. */
export function namesCluster({ trail }: Difference): boolean {
  const field = trail.at(-1);
  return (
    field !== undefined &&
    field.parent.name !== "ClusterLoadAssignment" &&
    (/(^|_)(cluster|clusters|cluster_names?)$/.test(field.name) ||
      (field.name === "name" && /^(ClusterWeight|ClusterEntry|ClusterSpecifier)$/.test(field.parent.name)))
  );
}

function hostIn({ trail, holders, after }: Difference): string | undefined {
  if (trail.at(-1)?.parent.name === "SocketAddress")
    return trail.some((field) => ownAddresses.test(nameOfField(field)))
      ? undefined
      : stringAt(holders.at(-1)?.after, "address");
  if (nameOfField(trail.at(-1)) !== "GoogleGrpc.target_uri" || typeof after !== "string") return undefined;
  // gRPC's other schemes are sockets and lists of addresses.
  if (/^(unix|unix-abstract|vsock|ipv4|ipv6|xds):/i.test(after)) return "localhost";
  return after.replace(/^dns:(\/\/[^/]*\/)?/i, "").replace(/:\d+$/, "");
}

const violation = (cause: string): Violation => ({
  code: codes.PW605,
  cause,
  fix: "send the traffic to a Service, named in a route or a policy",
});

function upstreamViolation(difference: Difference, policyRun: PolicyRun): Violation | undefined {
  const { after, kind, trail, extensions } = difference;
  if (after === undefined || kind === "reordered") return undefined;
  const field = nameOfField(trail.at(-1));
  const host = hostIn(difference);
  const internal = host && internalKind(host, policyRun);
  if (internal) return violation(`it points the proxy at a ${internal} address`);
  if (typeof after === "string" && namesCluster(difference) && isBuiltIn("Cluster", after, policyRun))
    return violation(`${field} names one of Envoy Gateway's own clusters`);
  const steered =
    field.endsWith(".cluster_header") ||
    (field === "Cluster.type" && after === "ORIGINAL_DST") ||
    (typeof after === "string" && steeredNames.test(after)) ||
    extensions.some((type) => steeredTypes.test(type));
  return steered
    ? violation(`with ${field} as set, a request can choose any upstream, the admin port included`)
    : undefined;
}

export const upstreamsRule: Rule = {
  codes,
  enabledBy: "baseline",
  judgesValueAlone: true,
  edit: ({ differences }, policyRun) =>
    violationsAmong(differences, (difference) => upstreamViolation(difference, policyRun)),
};
