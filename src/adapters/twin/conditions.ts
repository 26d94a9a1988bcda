import { keyOf, objectKey, type KubeObject } from "../../kube/object.js";
import { isKind } from "../../kube/types.js";
import { objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { failingStatus, type FalseCondition } from "../../kube/condition.js";
import { facadeUrl } from "./addresses.js";

import { standIn } from "../../lib/stand-in.js";
import type { View } from "./view/view.js";

/** A false condition, and the key of the parent or ancestor that it holds for. */
export interface ScopedCondition {
  readonly condition: FalseCondition;
  readonly parent?: string;
}

const parentKinds = new Set(["Gateway", "ListenerSet", "GatewayClass"]);

function parentOf(entry: JsonObject, namespace: string | undefined): string | undefined {
  const ref = objectAt(entry, "parentRef") ?? objectAt(entry, "ancestorRef");
  const kind = stringAt(ref, "kind") ?? "Gateway";
  if (!ref || !parentKinds.has(kind)) return undefined;
  const home = kind === "GatewayClass" ? undefined : (stringAt(ref, "namespace") ?? namespace);
  return objectKey(kind, home, stringAt(ref, "name") ?? "");
}

/** The conditions that turn something down, anywhere in an object's status. */
export function falseConditionsOf(object: KubeObject): ScopedCondition[] {
  const { kind, metadata } = object;
  const subject = { kind, ...(metadata.namespace && { namespace: metadata.namespace }), name: metadata.name };
  const status = objectAt(object, "status") ?? {};
  const entries = [status, ...["listeners", "parents", "ancestors"].flatMap((list) => objectsAt(status, list))];
  return entries.flatMap((entry) =>
    objectsAt(entry, "conditions").flatMap((one): ScopedCondition[] => {
      const { type } = one;
      const isKnown = type === "Accepted" || type === "ResolvedRefs" || type === "Conflicted";
      if (!isKnown || one.status !== failingStatus[type]) return [];
      const [listener, reason = "", message = ""] = [
        stringAt(entry, "name"),
        stringAt(one, "reason"),
        stringAt(one, "message"),
      ];
      const condition = { ...subject, ...(listener && { listener }), type, reason, message } as const;
      return [{ condition, parent: parentOf(entry, metadata.namespace) }];
    }),
  );
}

export const mentionsStandIn = (text: string): boolean => text.includes(standIn) || text.includes(facadeUrl(""));

/** The key of the EnvoyProxy that a Gateway or class names, unless the view has it. */
export function missingParameters(object: KubeObject, { objects }: View): string | undefined {
  const ofGateway = isKind(object, "Gateway") ? object.spec?.infrastructure?.parametersRef : undefined;
  const ofClass = isKind(object, "GatewayClass") ? object.spec?.parametersRef : undefined;
  const ref = ofGateway ?? ofClass;
  if (ref?.kind !== "EnvoyProxy") return undefined;
  const id = objectKey(ref.kind, ofClass?.namespace ?? object.metadata.namespace, ref.name ?? "");
  return objects.has(id) ? undefined : id;
}

/** Those of a round's conditions, by object key, that concern one view. Sorted, as they arrive in any order. */
export function conditionsIn(view: View, written: ReadonlyMap<string, readonly ScopedCondition[]>): FalseCondition[] {
  const conditions = [...written].flatMap(([id, scoped]) => {
    const object = view.objects.get(id);
    // Two parts of Envoy Gateway overwrite each other's status of a class whose EnvoyProxy is invalid. That has its own.
    if (!object || (object.kind === "GatewayClass" && !missingParameters(object, view))) return [];
    return scoped
      .filter(({ parent, condition }) => (!parent || view.objects.has(parent)) && !mentionsStandIn(condition.message))
      .map(({ condition }) => [JSON.stringify([keyOf(object), condition]), condition] as const);
  });
  return [...new Map(conditions.sort(([a], [b]) => (a < b ? -1 : 1))).values()];
}

export function newConditions(before: readonly FalseCondition[], after: readonly FalseCondition[]): FalseCondition[] {
  const known = new Set(before.map((condition) => JSON.stringify(condition)));
  return after.filter((condition) => !known.has(JSON.stringify(condition)));
}

export const subjectKeyOf = ({ kind, namespace, name }: FalseCondition): string => objectKey(kind, namespace, name);
