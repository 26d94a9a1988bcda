import type { Controller } from "../../../kube/controller.js";
import type { KubeObject } from "../../../kube/object.js";
import { isList, isObject, objectsAt, type Json } from "../../../lib/json.js";

const holders = new Set(["Gateway", "ListenerSet", "ReferenceGrant"]);

/**
 * Since v1.10 a listener's certificate can be of a kind that only an extension server resolves, and the listener is left
 * out unless it does. The twin is shown a reference to a Secret in its place, which gives the listener its shape.
 */
export function withSecretCertificates(object: KubeObject, { extensionServers }: Controller): KubeObject {
  const kinds = holders.has(object.kind) ? extensionServers.flatMap((one) => objectsAt(one, "secretResources")) : [];
  if (kinds.length === 0) return object;
  const visit = (value: Json): Json => {
    if (isList(value)) return value.map(visit);
    if (!isObject(value)) return value;
    return kinds.some(({ group, kind }) => value.group === group && value.kind === kind)
      ? { ...value, group: "", kind: "Secret" }
      : Object.fromEntries(Object.entries(value).map(([key, member]) => [key, visit(member)]));
  };
  return { ...object, spec: visit(object.spec ?? {}) };
}
