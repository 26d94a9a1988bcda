import { overlap, wholeConfig, type Premise } from "../findings/premises.js";
import { guardrailKind } from "../guardrails/guardrail.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { listenerRelatedKinds, routeKinds } from "../kube/kinds.js";
import { subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { altersTranslation, gatewaysReached, gatewaysReachedBy } from "../kube/reach.js";
import { usersOf, usersOfKind } from "../kube/users.js";
import type { Environment } from "../patch/environment.js";
import { policyKind, policyOf } from "../patch/policy.js";
import { templateKind } from "../rewrite/annotations.js";

/* Which parts of a gateway's config a change to a stored object can alter, by Envoy Gateway's translator. */

const backends: readonly Premise[] = ["routes", "clusters"];
/** A route or its policy adds the HTTP filters that it needs. */
const httpRouting: readonly Premise[] = ["http-filters", ...backends];
const serving: readonly Premise[] = [...wholeConfig, "targets"];

const byKind: Readonly<Record<string, readonly Premise[]>> = {
  EnvoyGateway: serving,
  GatewayClass: serving,
  Gateway: serving,
  EnvoyProxy: serving,
  // Labels decide which routes and listeners attach, and which guardrails apply.
  Namespace: [...wholeConfig, "rules"],
  ListenerSet: wholeConfig,
  ClientTrafficPolicy: wholeConfig,
  ReferenceGrant: wholeConfig,
  TLSRoute: wholeConfig,
  TCPRoute: wholeConfig,
  UDPRoute: wholeConfig,
  [policyKind]: wholeConfig,
  HTTPRoute: httpRouting,
  GRPCRoute: httpRouting,
  EnvoyExtensionPolicy: httpRouting,
  // These attach to TCP routes too, whose settings are in filter chains.
  BackendTrafficPolicy: ["filter-chains", ...httpRouting],
  SecurityPolicy: ["filter-chains", ...httpRouting],
  [guardrailKind]: ["rules"],
  [templateKind]: ["rules"],
};

/** An object that is only named, such as a Service, can alter no more than the `user` that names it. */
function premisesThrough(user: KubeObject, kind: string): readonly Premise[] {
  const premises = byKind[user.kind] ?? wholeConfig;
  if (user.kind === kind) return premises;
  const isBackendOfRoute = premises === httpRouting && routeKinds.includes(user.kind) && kind !== "HTTPRouteFilter";
  return isBackendOfRoute ? backends : premises.filter((premise) => premise !== "targets");
}

/** The gateways whose config a change may alter, each with the parts that it may alter. */
export function influenceOf(
  change: Change,
  { objects, controller }: Pick<Environment, "objects" | "controller">,
): Map<GatewayId, Set<Premise>> {
  const influence = new Map<GatewayId, Set<Premise>>();
  const add = (gateways: readonly GatewayId[], premises: readonly Premise[]): void => {
    for (const gateway of gateways) influence.set(gateway, new Set([...(influence.get(gateway) ?? []), ...premises]));
  };
  if (!altersTranslation(change)) return influence;
  const subject = subjectOf(change);
  const versions = [change.before, change.after].filter((version) => version !== undefined);
  if (subject.kind === policyKind)
    add(
      versions.map((version) => policyOf(version).gateway),
      wholeConfig,
    );
  else if (listenerRelatedKinds.includes(subject.kind))
    add(gatewaysReached(change, objects, controller), premisesThrough(subject, subject.kind));
  else
    for (const user of new Set(versions.flatMap((version) => usersOf(version, objects))))
      add(gatewaysReachedBy(user, objects, controller), premisesThrough(user, subject.kind));
  return influence;
}

/** An object of these kinds acts through whatever names the backends that it belongs to. */
const namedAs: Readonly<Record<string, readonly string[]>> = {
  EndpointSlice: ["Service", "ServiceImport"],
  BackendTLSPolicy: ["Service", "ServiceImport", "Backend"],
};

/** What may be different for a gateway when changes to objects of a kind have been missed. */
export const influenceOfKind = (
  kind: string,
  gateway: GatewayId,
  { objects, controller }: Environment,
): readonly Premise[] =>
  byKind[kind] ??
  (namedAs[kind] ?? [kind])
    .flatMap((named) => usersOfKind(named, objects))
    .filter((user) => gatewaysReachedBy(user, objects, controller).includes(gateway))
    .flatMap((user) => premisesThrough(user, kind));

/** The kinds of which a new object can alter one of these parts. ConfigMaps and endpoints are too many to list for that. */
export const kindsInfluencing = (premises: readonly Premise[]): string[] => [
  ...Object.entries(byKind).flatMap(([kind, altered]) => (overlap(altered, premises) ? kind : [])),
  ...(overlap(httpRouting, premises)
    ? ["Service", "ServiceImport", "Backend", "BackendTLSPolicy", "HTTPRouteFilter"]
    : []),
];
