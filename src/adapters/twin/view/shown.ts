import { creationTimes, type KubeObject, type ObjectMeta } from "../../../kube/object.js";
import { objectAt, type JsonObject } from "../../../lib/json.js";
import { PairMemo } from "../../../lib/memo.js";
import { withCrdDefaults, type Crds } from "../../../release/crds.js";
import { standInAddress } from "./endpoints.js";
import { neutralise } from "./neutralise.js";

/** Other annotations never reach the config, and deploy tools rewrite them all the time. */
const translatedAnnotation = /(envoyproxy\.io|^service\.kubernetes\.io)\//;

function shownMetadata({ kind, metadata }: KubeObject): ObjectMeta {
  const { name, namespace, uid, deletionTimestamp, creationTimestamp = creationTimes.undated } = metadata;
  const labels = kind === "Namespace" ? { ...metadata.labels, "kubernetes.io/metadata.name": name } : metadata.labels;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => translatedAnnotation.test(key));
  return {
    name,
    creationTimestamp,
    ...(namespace && { namespace }),
    // The names of OIDC cookies are hashed from it.
    ...(uid && { uid }),
    ...(labels && { labels }),
    ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
    ...(deletionTimestamp && kind === "GatewayClass" && { deletionTimestamp }),
  };
}

function shownSpec(object: KubeObject): JsonObject {
  const spec = neutralise(object.kind, objectAt(object, "spec") ?? {});
  const lacksAddress = object.kind === "Service" && !spec.clusterIP && spec.type !== "ExternalName";
  return lacksAddress ? { ...spec, clusterIP: standInAddress(object) } : spec;
}

const shownObjects = new PairMemo<Crds, KubeObject, KubeObject>();

/**
 * An object as the twin sees it: only what can affect the config, and nothing that makes it call out or run code.
 * Throws InvalidObject for one that the twin could not decode, as that would block every object of its kind.
 */
export function shown(stored: KubeObject, crds: Crds): KubeObject {
  const known = shownObjects.get(crds, stored);
  if (known) return known;
  const object = withCrdDefaults(stored, crds, { prune: false });
  const { status: _status, ...body } = object;
  return shownObjects.set(crds, stored, { ...body, metadata: shownMetadata(object), spec: shownSpec(object) });
}

export function canBeShown(object: KubeObject, crds: Crds): boolean {
  try {
    shown(object, crds);
    return true;
  } catch {
    return false;
  }
}
