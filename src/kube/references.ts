import { isList, isObject, objectAt, stringAt, type Json } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { objectKey, type KubeObject } from "./object.js";
import { isKind, itemsOf, type SpecOf } from "./types.js";

export interface Reference {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** The field that holds it, such as `backendRefs`. */
  readonly field: string;
  /** The key that it picks from a Secret or ConfigMap. */
  readonly dataKey?: string;
}

/** The fields by which an object attaches to others. */
export const upwardFields = new Set(["parentRef", "parentRefs", "targetRef", "targetRefs", "targetSelectors"]);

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
  // The one reference without a kind, since v1.10.
  const wrapped = object.kind === "Backend" ? stringAt(object, "spec", "kubernetesService", "name") : undefined;
  if (wrapped !== undefined)
    references.push({
      kind: "Service",
      namespace: object.metadata.namespace ?? "",
      name: wrapped,
      field: "kubernetesService",
    });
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

/** A route's or ListenerSet's parent, or a policy's target. Without defaults, a parent has no `kind`. */
export interface UpwardRef {
  readonly group?: string;
  readonly kind?: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly sectionName?: string;
}

/** Any kind may attach by these fields, also the policies of an extension server, whose schema is unknown here. */
type AttachingSpec = Pick<SpecOf<"HTTPRoute">, "parentRefs"> &
  Pick<SpecOf<"ListenerSet">, "parentRef"> &
  Pick<SpecOf<"SecurityPolicy">, "targetRef" | "targetRefs" | "targetSelectors">;

const attachingSpecOf = (object: KubeObject): AttachingSpec => objectAt(object, "spec") ?? {};

/** The parents and targets that an object names. */
export function upwardRefsOf(object: KubeObject): readonly UpwardRef[] {
  const { parentRef, parentRefs, targetRef, targetRefs } = attachingSpecOf(object);
  return itemsOf([parentRef, parentRefs, targetRef, targetRefs].flatMap((refs) => refs ?? []));
}

export const targetSelectorsOf = (object: KubeObject): NonNullable<AttachingSpec["targetSelectors"]> =>
  itemsOf(attachingSpecOf(object).targetSelectors);

function parentsAndTargets(object: KubeObject): string[] {
  const { namespace } = object.metadata;
  const named = upwardRefsOf(object).map((ref) =>
    objectKey(ref.kind ?? "Gateway", ref.namespace ?? namespace, ref.name ?? ""),
  );
  const selected = targetSelectorsOf(object).map((selector) => {
    const [nearby, anywhere] = selectorKeys(selector.kind ?? "", namespace);
    return selector.namespaces ? anywhere : nearby;
  });
  return [...named, ...selected];
}

/** The keys of the objects that this one affects without their naming it. */
export const attachmentsOf = memoised((object: KubeObject): readonly string[] => {
  if (isKind(object, "Gateway")) return [objectKey("GatewayClass", undefined, object.spec?.gatewayClassName ?? "")];
  switch (object.kind) {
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
