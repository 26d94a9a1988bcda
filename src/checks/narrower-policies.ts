import { attachedPolicyKinds } from "../kube/kinds.js";
import { keyOf, type KubeObject } from "../kube/object.js";
import { upwardFields, upwardRefsOf, type UpwardRef } from "../kube/references.js";
import type { ObjectStore } from "../kube/store.js";
import { defineCodes } from "../lib/code.js";
import { canonicalText, objectAt, objectsAt, stringAt } from "../lib/json.js";
import { listed } from "../lib/text.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";

const codes = defineCodes({
  PW420: {
    severity: "warning",
    category: "conflict",
    title: "a narrower policy hides the new setting",
    detail:
      "A policy on a route or a listener takes the place of the Gateway's as a whole, even where it does not set the same field.",
    admissionOnly: true,
  },
});

const settingsOf = (policy: KubeObject | undefined): string[] =>
  Object.keys(objectAt(policy, "spec") ?? {}).filter((key) => !upwardFields.has(key) && key !== "mergeType");

/** Whether a route that names no listener attaches to this one, whatever its hostnames. */
function takesAnyRoute(gateway: KubeObject | undefined, section: string, route: KubeObject): boolean {
  const listener = objectsAt(gateway, "spec", "listeners").find(({ name }) => name === section);
  const isHttp = stringAt(listener, "protocol")?.startsWith("HTTP") ?? false;
  return isHttp && !listener?.hostname && ["HTTPRoute", "GRPCRoute"].includes(route.kind);
}

/** Whether `ref`, a target of the policy `other`, is a part of `wide`, a Gateway in `namespace` or one of its listeners. */
function liesUnder(
  ref: UpwardRef,
  other: KubeObject,
  wide: UpwardRef,
  namespace: string | undefined,
  objects: ObjectStore,
): boolean {
  const home = other.metadata.namespace;
  if (ref.kind === "Gateway")
    return home === namespace && ref.name === wide.name && !!ref.sectionName && !wide.sectionName;
  const route = ref.kind?.endsWith("Route") ? objects.get(ref.kind, home, ref.name ?? "") : undefined;
  if (!route || stringAt(other, "spec", "mergeType")) return false;
  const gateway = objects.get("Gateway", namespace, wide.name ?? "");
  return upwardRefsOf(route).some(({ kind = "Gateway", name, sectionName, ...parent }) => {
    if (kind !== "Gateway" || name !== wide.name || (parent.namespace ?? home) !== namespace) return false;
    if (!wide.sectionName) return true;
    return sectionName ? sectionName === wide.sectionName : takesAnyRoute(gateway, wide.sectionName, route);
  });
}

/** A narrower policy that sets the same field means to override it, and is passed over. */
function hiddenSettings({ change: { before, after }, objects }: Context): Report[] {
  if (!after || !attachedPolicyKinds.includes(after.kind)) return [];
  const targets = upwardRefsOf(after).filter(({ kind }) => kind === "Gateway");
  const known =
    before && canonicalText(upwardRefsOf(before)) === canonicalText(upwardRefsOf(after)) ? settingsOf(before) : [];
  const added = settingsOf(after).filter((field) => !known.includes(field));
  if (targets.length === 0 || added.length === 0) return [];
  const narrower = objects
    .list(after.kind)
    .filter(
      (other) =>
        keyOf(other) !== keyOf(after) &&
        upwardRefsOf(other).some((ref) =>
          targets.some((wide) => liesUnder(ref, other, wide, after.metadata.namespace, objects)),
        ),
    );
  return added.flatMap((field) => {
    const hiding = narrower.filter((other) => !settingsOf(other).includes(field));
    if (hiding.length === 0) return [];
    const canMerge = hiding.some((other) => upwardRefsOf(other).some(({ kind }) => kind !== "Gateway"));
    return {
      code: codes.PW420,
      place: `spec.${field}`,
      cause: `it does not reach the targets of ${listed(hiding.map(keyOf).sort(), 3)}: a narrower policy takes this one's place as a whole`,
      fix: `${canMerge ? "set mergeType: StrategicMerge in a route's policy, or " : ""}repeat ${field} there`,
    };
  });
}

export const narrowerPoliciesCheck: Check = { codes, restsOn: ["routes"], object: hiddenSettings };
