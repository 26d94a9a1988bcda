import { isInNamespace, targetOfGateway, type GatewayId } from "../kube/gateway-id.js";
import { listenerRelatedKinds } from "../kube/kinds.js";
import type { ObjectStore } from "../kube/store.js";
import { counted, listed } from "../lib/text.js";

/** The author of a change, by the namespace of the object. A cluster-scoped object has none. */
export interface Reader {
  readonly namespace?: string;
  readonly gateway: GatewayId;
}

export const seesWholeGateway = ({ namespace, gateway }: Reader): boolean =>
  namespace === undefined || isInNamespace(gateway, namespace);

/** A clause to append, about those of `namespaces` that are not the reader's. A tenant learns only their number. */
export function harmToOthers(namespaces: readonly string[], reader: Reader): string {
  const others = namespaces.filter((namespace) => namespace !== reader.namespace);
  if (others.length === 0) return "";
  const whose = seesWholeGateway(reader)
    ? `the namespace${others.length > 1 ? "s" : ""} ${listed(others)}`
    : counted(others.length, "other namespace");
  return `; that also holds up the routes of ${whose}`;
}

/** Envoy Gateway's own words, less each name in them that has another tenant's namespace for a part. */
export function withoutOthersNames(text: string, reader: Reader, objects: ObjectStore): string {
  if (seesWholeGateway(reader)) return text;
  const hidden = new Set(listenerRelatedKinds.flatMap((kind) => objects.list(kind)).map((o) => o.metadata.namespace));
  hidden.delete(reader.namespace);
  hidden.delete(targetOfGateway(reader.gateway).namespace);
  return text.replace(/[\w.*/-]+/g, (word) =>
    word.includes("/") && word.split("/").some((part) => hidden.has(part)) ? "(another namespace's)" : word,
  );
}
