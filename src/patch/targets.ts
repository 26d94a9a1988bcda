import type { Controller } from "../kube/controller.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { classOf, isForeign, isMerged } from "../kube/gateways.js";
import type { KubeObject } from "../kube/object.js";
import type { ObjectStore } from "../kube/store.js";
import { memoised } from "../lib/memo.js";
import type { Environment } from "./environment.js";
import { inApplyOrder, policyKind, policyOf, type Policy } from "./policy.js";

const gatewayApi = "gateway.networking.k8s.io";

/** What Envoy Gateway makes of a policy's `targetRef` (internal/gatewayapi/envoypatchpolicy.go). */
export type Targeting =
  /** `stored` is false when the objects at hand do not include the target. */
  | { readonly kind: "attached"; readonly stored: boolean }
  | { readonly kind: "foreign" }
  | { readonly kind: "unsupported" }
  /** The policy names a Gateway whose class is merged, or a class that is not. */
  | { readonly kind: "wrong-mode"; readonly gatewayClass: string };

const hasPatchableTarget = ({ target }: Policy): boolean =>
  target.group === gatewayApi && (target.kind === "Gateway" || target.kind === "GatewayClass");

export function targetingOf(policy: Policy, objects: ObjectStore, controller: Controller): Targeting {
  if (!hasPatchableTarget(policy)) return { kind: "unsupported" };
  const wantsClass = policy.target.kind === "GatewayClass";
  const gateway = wantsClass ? undefined : objects.get("Gateway", policy.namespace, policy.target.name);
  const gatewayClass = wantsClass
    ? objects.get("GatewayClass", undefined, policy.target.name)
    : gateway && classOf(gateway, objects);
  if (isForeign(gatewayClass, controller)) return { kind: "foreign" };
  if (gatewayClass && isMerged(gatewayClass, objects, controller) !== wantsClass) {
    return { kind: "wrong-mode", gatewayClass: gatewayClass.metadata.name };
  }
  return { kind: "attached", stored: (gateway ?? gatewayClass) !== undefined };
}

const byGateway = memoised((stored: readonly KubeObject[]): ReadonlyMap<GatewayId, readonly Policy[]> => {
  const index = new Map<GatewayId, Policy[]>();
  for (const policy of stored.map(policyOf).filter(hasPatchableTarget).sort(inApplyOrder)) {
    const list = index.get(policy.gateway) ?? [];
    list.push(policy);
    index.set(policy.gateway, list);
  }
  return index;
});

/** The stored policies by the gateway that they name, each list in apply order. */
export const policiesByGateway = (objects: ObjectStore): ReadonlyMap<GatewayId, readonly Policy[]> =>
  byGateway(objects.list(policyKind));

export const policiesOn = (gateway: GatewayId, objects: ObjectStore): readonly Policy[] =>
  policiesByGateway(objects).get(gateway) ?? [];

/** Those that Envoy Gateway applies, which is none while patch policies are disabled. */
export const appliedPoliciesOn = (gateway: GatewayId, { objects, controller }: Environment): readonly Policy[] =>
  controller.patchPoliciesEnabled ? policiesOn(gateway, objects) : [];
