import type { KubeObject } from "../../kube/object.js";
import { upwardRefsOf, type UpwardRef } from "../../kube/references.js";
import type { ObjectStore } from "../../kube/store.js";
import { objectAt, type JsonObject } from "../../lib/json.js";
import { compact } from "../../rewrite/entries.js";
import type { Reference } from "../../rewrite/native/homes.js";

/** Of the policies of one kind on one target, Envoy Gateway applies the oldest. */
function attachedTo(target: Reference, kind: string, objects: ObjectStore): KubeObject | undefined {
  const age = ({ metadata }: KubeObject): string => `${metadata.creationTimestamp ?? "9999"} ${metadata.name}`;
  const isTarget = (ref: UpwardRef): boolean =>
    ref.kind === target.kind && ref.name === target.name && ref.sectionName === target.sectionName;
  return objects
    .list(kind)
    .filter((policy) => policy.metadata.namespace === target.namespace && upwardRefsOf(policy).some(isTarget))
    .sort((a, b) => (age(a) < age(b) ? -1 : 1))[0];
}

/**
 * A narrower policy takes the place of a wider one, so it has to start from what that one sets. Only a route's can merge
 * with the Gateway's instead, and it always does, as the Gateway may get one later.
 */
function inherited(target: Reference, kind: string, objects: ObjectStore): JsonObject {
  const wider = target.sectionName ? attachedTo({ ...target, sectionName: undefined }, kind, objects) : undefined;
  if (!wider) return target.kind.endsWith("Route") ? { mergeType: "StrategicMerge" } : {};
  return compact({
    ...objectAt(wider, "spec"),
    targetRef: undefined,
    targetRefs: undefined,
    targetSelectors: undefined,
  });
}

function freeName({ namespace, name, sectionName }: Reference, kind: string, objects: ObjectStore): string {
  const stem = sectionName ? `${name}-${sectionName}` : name;
  let free = stem;
  for (let number = 2; objects.get(kind, namespace, free); number++) free = `${stem}-${number}`;
  return free;
}

/** The policy of this kind that governs the target: the stored one, or a new one that changes nothing yet. */
export function policyFor(target: Reference, kind: string, objects: ObjectStore): KubeObject {
  const { namespace, ...ref } = target;
  return (
    attachedTo(target, kind, objects) ?? {
      apiVersion: "gateway.envoyproxy.io/v1alpha1",
      kind,
      metadata: { name: freeName(target, kind, objects), namespace },
      spec: {
        targetRefs: [compact({ group: "gateway.networking.k8s.io", ...ref })],
        ...inherited(target, kind, objects),
      },
    }
  );
}
