import { isList, isObject, objectAt, objectsAt, stringAt, valueAt, type Json } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { objectKey, type KubeObject } from "./object.js";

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
  objectKey(kind, namespace, "*"),
  objectKey(kind, undefined, "*"),
];

/** The label by which an EndpointSlice names its owner, for each kind of owner. */
export const serviceLabels: Readonly<Record<string, string>> = {
  Service: "kubernetes.io/service-name",
  ServiceImport: "multicluster.kubernetes.io/service-name",
};

export const isService = ({ kind }: KubeObject): boolean => Object.hasOwn(serviceLabels, kind);

/** The keys of the Service or ServiceImport that an EndpointSlice belongs to. */
export const servicesOf = ({ metadata }: KubeObject): string[] =>
  Object.entries(serviceLabels).flatMap(([kind, label]) => {
    const name = metadata.labels?.[label];
    return name === undefined ? [] : [objectKey(kind, metadata.namespace, name)];
  });

const ownerLabel = "gateway.envoyproxy.io/owning-gateway";

/** The Gateway, or the merged class, whose proxies a Service stands in front of. */
function proxyOwners({ metadata: { labels = {} } }: KubeObject): string[] {
  const [className, namespace, name] = ["class", "-namespace", "-name"].map((suffix) => labels[ownerLabel + suffix]);
  if (name !== undefined) return [objectKey("Gateway", namespace, name)];
  return className === undefined ? [] : [objectKey("GatewayClass", undefined, className)];
}

/** Reads objects that may lack their defaults, as only those that attach are ever defaulted. */
function parentsAndTargets(object: KubeObject): string[] {
  const { namespace } = object.metadata;
  const named = [...upwardFields]
    .flatMap((field) => valueAt(object, "spec", field) ?? [])
    .map((ref) =>
      objectKey(
        stringAt(ref, "kind") ?? "Gateway",
        stringAt(ref, "namespace") ?? namespace,
        stringAt(ref, "name") ?? "",
      ),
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
      return [objectKey("GatewayClass", undefined, stringAt(object, "spec", "gatewayClassName") ?? "")];
    case "ReferenceGrant":
      return [objectKey("Namespace", undefined, object.metadata.namespace ?? "")];
    case "EndpointSlice":
      return servicesOf(object);
    case "Service":
      return proxyOwners(object);
    default:
      return parentsAndTargets(object);
  }
});
