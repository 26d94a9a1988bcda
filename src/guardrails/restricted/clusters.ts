import { child, type Json } from "../../lib/json.js";
import { isBuiltIn } from "../rules/builtin.js";
import type { Edit, PolicyRun } from "../rule.js";
import { nameOfField, type Difference } from "../difference.js";
import { imitatesOthersName, ownsCluster } from "./owners.js";
import { addition, claim, notOpen, weakening, type Decision } from "./violations.js";

const socketFields = ["transport_socket", "transport_socket_matches"];

/** Unset, the least version upstream is 1.2. */
const tlsRank = (version: Json | undefined): number =>
  ["TLSv1_0", "TLSv1_1", "TLSv1_2", "TLSv1_3"].indexOf(version as string);

function judgeSocket(difference: Difference, { step }: Edit, { run }: PolicyRun): Decision {
  const { trail, before, after } = difference;
  const field = nameOfField(trail.at(-1));
  const cluster = run.input.get("Cluster", step.patch.name);
  if (socketFields.every((name) => child(cluster, name) === undefined)) return undefined;
  const raises =
    field === "TlsParameters.tls_minimum_protocol_version" && tlsRank(after) >= Math.max(tlsRank(before), 2);
  return raises || field === "CommonTlsContext.alpn_protocols"
    ? "allowed"
    : weakening("it changes the TLS of a backend that has it");
}

const isTaken = (name: string, policyRun: PolicyRun): boolean =>
  imitatesOthersName(name, policyRun) ||
  isBuiltIn("Cluster", name, policyRun) ||
  (policyRun.replay.config.count("Cluster", name) > 0 && !ownsCluster(name, policyRun));

/** Fields of a cluster, or of its endpoints, whose value decides. */
export function judgeCluster(difference: Difference, edit: Edit, policyRun: PolicyRun): Decision {
  const { trail, after } = difference;
  const [first, last] = [nameOfField(trail[0]), nameOfField(trail.at(-1))];
  if (first.startsWith("Cluster.") && socketFields.includes(trail[0]?.name ?? ""))
    return judgeSocket(difference, edit, policyRun);
  if (last.endsWith(".auto_san_validation") && after === undefined)
    return weakening("it stops checking the backend's name");
  if (first === "Cluster.eds_cluster_config") return claim("it changes whose endpoints the cluster uses");
  if (first === "Cluster.alt_stat_name" && typeof after === "string" && isTaken(after, policyRun))
    return claim("it reports under the name of a cluster that is not the namespace's");
  // Protocol options can mirror too.
  if (last === "RequestMirrorPolicy.cluster" && first.startsWith("Cluster.")) return notOpen(difference);
  if (last === "HealthCheckConfig.hostname") return "allowed";
  // It moves nothing, but TLS can take the name to check from it.
  if (last === "Endpoint.hostname") return notOpen(difference);
  if (last === "Locality.region" || last === "ClusterLoadAssignment.cluster_name") return notOpen(difference);
  const movesUpstream = first === "Cluster.type" || trail.some((field) => nameOfField(field) === "LbEndpoint.endpoint");
  return movesUpstream ? addition("changes the addresses that a cluster sends to") : undefined;
}
