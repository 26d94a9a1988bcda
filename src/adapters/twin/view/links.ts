import type { KubeObject } from "../../../kube/object.js";
import { isList, isObject, objectAt, objectsAt, stringAt, valueAt, type Json } from "../../../lib/json.js";
import { memoised } from "../../../lib/memo.js";
import { key } from "../kinds.js";
import { servicesOf } from "./endpoints.js";

export interface Reference {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** The field that holds it, such as `backendRefs`. */
  readonly field: string;
  /** The key that it picks from a Secret or ConfigMap. */
  readonly dataKey?: string;
}

const upwardFields = new Set(["parentRef", "parentRefs", "targetRef", "targetRefs"]);

/** What an object uses. After defaulting, every reference has a `kind` and a `name`, so no list of fields is needed. */
export const referencesOf = memoised((object: KubeObject): readonly Reference[] => {
  const references: Reference[] = [];
  const visit = (value: Json | undefined, field: string): void => {
    if (isList(value)) value.forEach((item) => visit(item, field));
    if (!isObject(value) || upwardFields.has(field)) return;
    const { kind, name } = value;
    if (typeof kind === "string" && typeof name === "string") {
      const namespace = stringAt(value, "namespace") ?? object.metadata.namespace ?? "";
      references.push({ kind, namespace, name, field, dataKey: stringAt(value, "key") });
    }
    for (const [member, inner] of Object.entries(value)) visit(inner, member);
  };
  visit(object.spec, "spec");
  return references;
});

/** The keys under which selectors find an object of this kind: in its namespace, or in any. */
export const selectorKeys = (kind: string, namespace: string | undefined): [string, string] => [
  key(kind, namespace, "*"),
  key(kind, undefined, "*"),
];

const ownerLabel = "gateway.envoyproxy.io/owning-gateway";

/** The Gateway, or the merged class, whose proxies a Service stands in front of. */
function proxyOwners({ metadata: { labels = {} } }: KubeObject): string[] {
  const [className, namespace, name] = ["class", "-namespace", "-name"].map((suffix) => labels[ownerLabel + suffix]);
  if (name !== undefined) return [key("Gateway", namespace, name)];
  return className === undefined ? [] : [key("GatewayClass", undefined, className)];
}

/** Reads objects that may lack their defaults, as only those that attach are ever defaulted. */
function parentsAndTargets(object: KubeObject): string[] {
  const { namespace } = object.metadata;
  const named = [...upwardFields]
    .flatMap((field) => valueAt(object, "spec", field) ?? [])
    .map((ref) =>
      key(stringAt(ref, "kind") ?? "Gateway", stringAt(ref, "namespace") ?? namespace, stringAt(ref, "name") ?? ""),
    );
  const selected = objectsAt(object, "spec", "targetSelectors").map((selector) => {
    const [nearby, anywhere] = selectorKeys(stringAt(selector, "kind") ?? "", namespace);
    return objectAt(selector, "namespaces") ? anywhere : nearby;
  });
  return [...named, ...selected];
}

/** The keys of the objects that this one affects without their naming it. */
export const attachmentsOf = memoised((object: KubeObject): readonly string[] => {
  switch (object.kind) {
    case "Gateway":
      return [key("GatewayClass", undefined, stringAt(object, "spec", "gatewayClassName") ?? "")];
    case "ReferenceGrant":
      return [key("Namespace", undefined, object.metadata.namespace ?? "")];
    case "EndpointSlice":
      return servicesOf(object);
    case "Service":
      return proxyOwners(object);
    default:
      return parentsAndTargets(object);
  }
});
