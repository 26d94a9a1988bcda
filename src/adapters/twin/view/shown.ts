import { creationTimes, type KubeObject, type ObjectMeta } from "../../../kube/object.js";
import { objectAt, type JsonObject } from "../../../lib/json.js";
import { memoised } from "../../../lib/memo.js";
import { withCrdDefaults } from "../../../release/crds.js";
import { loadRelease } from "../../files/releases.js";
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
  return object.kind === "Service" && !spec.clusterIP ? { ...spec, clusterIP: standInAddress(object) } : spec;
}

/**
 * An object as the twin sees it: only what can affect the config, and nothing that makes it call out or run code.
 * Throws InvalidObject for one that the twin could not decode, as that would block every object of its kind.
 */
export const shown = memoised((stored: KubeObject): KubeObject => {
  const object = withCrdDefaults(stored, loadRelease().crds, { prune: false });
  const { status: _status, ...body } = object;
  return { ...body, metadata: shownMetadata(object), spec: shownSpec(object) };
});

export function canBeShown(object: KubeObject): boolean {
  try {
    shown(object);
    return true;
  } catch {
    return false;
  }
}
