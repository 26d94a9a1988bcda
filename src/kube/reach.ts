import { equal } from "../lib/json.js";
import type { Controller } from "./controller.js";
import { gatewayId, type GatewayId } from "./gateway-id.js";
import { classOf, gatewaysOfClass, servedAs } from "./gateways.js";
import { attachedPolicyKinds } from "./kinds.js";
import { subjectOf, type Change, type KubeObject, type Labels } from "./object.js";
import { targetSelectorsOf, upwardRefsOf, type UpwardRef } from "./references.js";
import { selects } from "./selector.js";
import { withChanges, type ObjectStore } from "./store.js";
import { isKind, type Gateway } from "./types.js";

/** The annotations whose keys start with `prefix`. */
export const annotationsUnder = ({ metadata }: KubeObject, prefix: string): Labels =>
  Object.fromEntries(Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith(prefix)));

/** ConfigMaps and Secrets have no spec. */
const contentFields = ["spec", "data", "binaryData", "stringData", "type"];

/** Whether an update leaves the content, the labels and the annotations under `prefix` alone. */
export const leavesAlone = ({ before, after }: Change, prefix: string): boolean =>
  before !== undefined &&
  after !== undefined &&
  contentFields.every((field) => equal(before[field], after[field])) &&
  equal(before.metadata.labels ?? {}, after.metadata.labels ?? {}) &&
  equal(annotationsUnder(before, prefix), annotationsUnder(after, prefix));

export const keepsSpec = ({ before, after }: Change): boolean =>
  before !== undefined && equal(before.spec, after?.spec);

/** Envoy Gateway copies annotations of its own group into xDS metadata. */
export const altersTranslation = (change: Change): boolean => !leavesAlone(change, "gateway.envoyproxy.io/");

/** The gateways whose config an object of a listener-related kind has a part in. It may name too many, never too few. */
export function gatewaysReachedBy(object: KubeObject, objects: ObjectStore, controller: Controller): GatewayId[] {
  const { kind, metadata } = object;
  const served = (gateways: readonly Gateway[]): GatewayId[] =>
    gateways.flatMap((gateway) => servedAs(gateway, objects, controller) ?? []);
  const through = (ref: UpwardRef): GatewayId[] => {
    const { kind: refKind = "Gateway", namespace = metadata.namespace, name = "" } = ref;
    const target = objects.get(refKind, namespace, name);
    // Each step leads up, from policy to route to ListenerSet to Gateway, so no chain of references can loop.
    if (target) return height(refKind) > height(kind) ? gatewaysReachedBy(target, objects, controller) : [];
    return refKind === "Gateway" ? [gatewayId(namespace, name)] : [];
  };

  if (isKind(object, "Gateway")) return served([object]);
  if (kind === "GatewayClass") return served(gatewaysOfClass(metadata.name, objects));
  if (kind === "EnvoyProxy")
    return served(objects.list("Gateway").filter((gateway) => usesProxy(gateway, object, objects)));
  const selected = targetSelectorsOf(object).flatMap((selector) =>
    objects
      .list(selector.kind ?? "")
      .filter(
        (target) =>
          height(target.kind) > height(kind) &&
          ("namespaces" in selector || target.metadata.namespace === metadata.namespace) &&
          selects(selector, target.metadata.labels),
      ),
  );
  return [
    ...upwardRefsOf(object)
      .filter((ref) => ref.name)
      .flatMap(through),
    ...selected.flatMap((target) => gatewaysReachedBy(target, objects, controller)),
  ];
}

const height = (kind: string): number =>
  kind === "Gateway"
    ? 3
    : kind === "ListenerSet"
      ? 2
      : kind.endsWith("Route")
        ? 1
        : attachedPolicyKinds.includes(kind)
          ? 0
          : -1;

function usesProxy(gateway: Gateway, { metadata }: KubeObject, objects: ObjectStore): boolean {
  const own = gateway.spec?.infrastructure?.parametersRef?.name;
  const ofClass = classOf(gateway, objects)?.spec?.parametersRef;
  return (
    (own === metadata.name && gateway.metadata.namespace === metadata.namespace) ||
    (ofClass?.name === metadata.name && ofClass.namespace === metadata.namespace)
  );
}

/** The gateways that an object has a part in, before the change or after it. */
export function gatewaysReached(change: Change, objects: ObjectStore, controller: Controller): GatewayId[] {
  const before = change.before ? gatewaysReachedBy(change.before, objects, controller) : [];
  const changed = withChanges(objects, [change]);
  // An EnvoyProxy or class that comes or goes can turn mergeGateways on or off, which renames what is served.
  const subject = subjectOf(change);
  const renames = subject.kind === "EnvoyProxy" || subject.kind === "GatewayClass";
  const after = change.after || renames ? gatewaysReachedBy(subject, changed, controller) : [];
  return [...new Set([...before, ...(renames ? gatewaysReachedBy(subject, objects, controller) : []), ...after])];
}
