import { creationTimes, type KubeObject, type ObjectMeta } from "../../../kube/object.js";
import { objectAt, stringAt, type JsonObject } from "../../../lib/json.js";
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

/** The API server gives a Service its address and families, which files leave out. IPv4 is the usual first family. */
function allocated(service: KubeObject, spec: JsonObject): JsonObject {
  const clusterIP = stringAt(spec, "clusterIP") || standInAddress(service);
  const families =
    spec.ipFamilyPolicy === "RequireDualStack" ? ["IPv4", "IPv6"] : [clusterIP.includes(":") ? "IPv6" : "IPv4"];
  return { ipFamilies: families, ...spec, clusterIP };
}

function shownSpec(object: KubeObject): JsonObject {
  const spec = neutralise(object.kind, objectAt(object, "spec") ?? {});
  return object.kind === "Service" && spec.type !== "ExternalName" ? allocated(object, spec) : spec;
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
