import { stringify } from "yaml";
import { targetOfGateway, type GatewayId } from "../../../kube/gateway-id.js";
import { apiGroup, type KubeObject } from "../../../kube/object.js";
import {
  canonicalText,
  isList,
  isObject,
  listAt,
  numberAt,
  objectAt,
  stringAt,
  type Json,
  type JsonObject,
} from "../../../lib/json.js";
import { quoted } from "../../../lib/text.js";
import { policyKind } from "../../../patch/policy.js";
import { compact } from "../../../rewrite/entries.js";
import { expansionOn, planOf } from "../../../rewrite/expand.js";
import { ExpansionError, MissingTarget, orProblem } from "../../../rewrite/problem.js";
import type { Cluster } from "../../../rewrite/trial.js";
import type { Snapshot } from "../../../xds/snapshot.js";
import { yamlStyle } from "../../fix/text.js";
import { mergesFor } from "./merges.js";
import { Match, NoEquivalent } from "./patch.js";
import { whyNoGateway } from "./workloads.js";

/** What becomes of one of `spec.configPatches`. */
export type PatchResult =
  | {
      readonly kind: "merged";
      readonly turn: number;
      readonly merges: readonly JsonObject[];
      readonly notes: readonly string[];
    }
  | { readonly kind: "none" | "not-for-gateways"; readonly reason: string };

export interface Destination {
  readonly gateway: GatewayId;
  /** Of the policy. */
  readonly name: string;
  readonly namespace: string;
  readonly cluster: Cluster;
  /** Absent where it is not known. Selectors are then not tried. */
  readonly config?: Snapshot;
  /** Those that any of the EnvoyFilters adds. */
  readonly addedClusters: ReadonlySet<string>;
}

export interface Translation {
  readonly results: readonly PatchResult[];
  /** Absent if no patch has a merge. */
  readonly policy?: KubeObject;
}

function policyWith(
  merges: readonly JsonObject[],
  filter: KubeObject,
  { gateway, name, namespace }: Destination,
): KubeObject {
  const target = targetOfGateway(gateway);
  const annotations = {
    // Istio applies a filter to listeners and clusters that come later too.
    [`${apiGroup}/follow-listeners`]: "true",
    [`${apiGroup}/merge`]: stringify({ version: 1, merges }, yamlStyle),
  };
  return {
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: policyKind,
    metadata: { name, namespace, annotations },
    spec: compact({
      type: "JSONPatch",
      targetRef: { group: "gateway.networking.k8s.io", kind: target.kind, name: target.name },
      priority: numberAt(filter, "spec", "priority"),
    }),
  };
}

/** What exists only in a proxy of Istio's: its clusters, its extensions, and config that istiod serves. */
function refuseIstioParts(node: Json | undefined, key: string, added: ReadonlySet<string>): void {
  if (isList(node)) for (const item of node) refuseIstioParts(item, key, added);
  if (isObject(node)) for (const [name, member] of Object.entries(node)) refuseIstioParts(member, name, added);
  if (/^config_?discovery$/i.test(key))
    throw new NoEquivalent("Envoy Gateway serves no config_discovery: use typed_config");
  if (typeof node !== "string") return;
  if (/^(@type|type_?url)$/i.test(key) && /[/.](istio|stats)\./.test(node))
    throw new NoEquivalent(`${quoted(node)} is an extension of Istio's own`);
  const cluster = /\b(?:in|out)bound\|\d+\|[\w-]*\|[\w.-]*/.exec(node)?.[0];
  if (cluster && !added.has(cluster))
    throw new NoEquivalent(
      `it uses Istio's cluster ${quoted(cluster)}. Add a cluster of that name with a CLUSTER patch`,
    );
}

function resultOf(
  written: Json,
  otherProxies: string | undefined,
  { gateway, cluster, addedClusters }: Destination,
): PatchResult {
  const match = new Match(objectAt(written, "match"));
  const context = match.text("context") ?? "ANY";
  if (["SIDECAR_INBOUND", "SIDECAR_OUTBOUND", "WAYPOINT"].includes(context))
    return { kind: "not-for-gateways", reason: `its context is ${context}` };
  if (context === "ANY" && otherProxies)
    return { kind: "not-for-gateways", reason: `${otherProxies}. If that is a gateway, set match.context: GATEWAY` };
  const notes: string[] = [];
  const note = (text: string): void => void notes.push(text);
  try {
    if (context !== "ANY" && context !== "GATEWAY") throw new NoEquivalent(`Istio has no context ${quoted(context)}`);
    if (match.text("proxy.proxyVersion")) note("match.proxy.proxyVersion is about Istio's version, and was left out");
    if ((stringAt(written, "patch", "filterClass") ?? "UNSPECIFIED") !== "UNSPECIFIED")
      throw new NoEquivalent("Envoy Gateway has no filter classes: use INSERT_BEFORE or INSERT_AFTER");
    const [applyTo, operation] = [stringAt(written, "applyTo"), stringAt(written, "patch", "operation")];
    if (!applyTo || !operation) throw new NoEquivalent("it lacks applyTo or patch.operation");
    const value = objectAt(written, "patch", "value") ?? {};
    const translated = mergesFor(applyTo, { operation, match, value, gateway, cluster, note });
    refuseIstioParts(value, "", addedClusters);
    return { kind: "merged", ...translated, notes };
  } catch (error) {
    if (error instanceof NoEquivalent) return { kind: "none", reason: error.message };
    throw error;
  }
}

/** What a policy comes to, as text that is equal for two with one effect. */
function effectOf(policy: KubeObject, { config, cluster }: Destination): string | ExpansionError {
  const outcome = config ? expansionOn(policy, [], config, cluster) : orProblem(() => planOf(policy, cluster));
  return outcome instanceof ExpansionError ? outcome : canonicalText(config ? outcome : policy);
}

function reasonFor({ place, message, fix }: ExpansionError): string {
  const field = /\.merges\[\d+\]\.(?:merge|add)\.(.+)$/.exec(place)?.[1];
  return `${field ? `${field}: ` : ""}${message}. Fix: ${fix}`;
}

/** The policy that does on one gateway what an EnvoyFilter does. Each merge is tried after those before it. */
export function translate(filter: KubeObject, destination: Destination): Translation {
  const otherProxies = whyNoGateway(filter, destination.gateway);
  const results = listAt(filter, "spec", "configPatches").map((written) =>
    resultOf(written, otherProxies, destination),
  );
  const inTurn = results.flatMap((result) => (result.kind === "merged" ? result : [])).sort((a, b) => a.turn - b.turn);
  let kept: readonly JsonObject[] = [];
  for (const result of inTurn) {
    const effects = result.merges.map((merge) =>
      effectOf(policyWith([...kept, merge], filter, destination), destination),
    );
    // One match can stand for several listeners or rules. Some may have nothing that it selects, or share it.
    const merges = result.merges.filter(
      (_, at) => typeof effects[at] === "string" && effects.indexOf(effects[at]) === at,
    );
    const problem = effects
      .filter((each) => each instanceof ExpansionError)
      .find((each) => merges.length === 0 || !(each instanceof MissingTarget));
    results[results.indexOf(result)] = problem ? { kind: "none", reason: reasonFor(problem) } : { ...result, merges };
    if (!problem) kept = [...kept, ...merges];
  }
  return { results, policy: kept.length > 0 ? policyWith(kept, filter, destination) : undefined };
}
