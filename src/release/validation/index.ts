import type { KubeObject } from "../../kube/object.js";
import { fieldPath, nearest, quoted } from "../../lib/text.js";
import { isMisspeltName } from "../../lib/typo.js";
import { InvalidObject, rootShapeOf, unknownFields, withCrdDefaults, type Crds, type UnknownField } from "../crds.js";
import { metadataRefusals } from "./metadata.js";
import type { Refusal } from "./refusal.js";
import { typeRefusal } from "./type-meta.js";
import { valueRefusals } from "./values.js";

function unknownFieldRefusal({ path, known }: UnknownField, { kind }: KubeObject): Refusal {
  const name = String(path.at(-1));
  const typo = known.find((field) => isMisspeltName(name, field));
  const near = typo ?? nearest(name, known);
  const fix = typo ? `write ${typo}` : near ? `remove it, or write ${near}` : "remove it, or check its indentation";
  const cause = `${kind} has no field ${quoted(name)} here`;
  return { path, sort: "release", cause, fix, isTypo: typo !== undefined, isUnknownField: true };
}

/** Flux takes SOPS's metadata out when it decrypts. */
const isSops = ({ path }: UnknownField): boolean => fieldPath(path) === "sops";

/** One that came from a cluster. A file among the stored objects may be one that no API server would take. */
const wasStored = ({ metadata }: KubeObject): boolean => Boolean(metadata.uid ?? metadata.resourceVersion);

/** Why an API server with these CRDs would refuse `kubectl apply` of the object, over `before` if there is one. */
export function refusalsOf(object: KubeObject, before: KubeObject | undefined, crds: Crds): Refusal[] {
  const wrongType = typeRefusal(object, crds);
  if (wrongType) return [wrongType];
  const shape = crds.shapes[rootShapeOf(object, crds) ?? -1];
  if (!shape) return [];
  try {
    const stored = withCrdDefaults(object, crds);
    return [
      ...metadataRefusals(stored),
      ...unknownFields(object, crds).flatMap((field) => (isSops(field) ? [] : unknownFieldRefusal(field, object))),
      ...valueRefusals(stored, before && wasStored(before) ? before : undefined, shape, crds),
    ];
  } catch (error) {
    if (!(error instanceof InvalidObject)) throw error;
    return [{ path: error.path, sort: "always", cause: `it ${error.problem}` }];
  }
}
