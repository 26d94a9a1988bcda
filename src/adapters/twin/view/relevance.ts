import { keyOf, subjectOf, type Change, type KubeObject } from "../../../kube/object.js";
import { attachmentsOf } from "../../../kube/references.js";
import { unusableSecretsOf } from "../../../kube/unusable-secrets.js";
import { equal, type Json } from "../../../lib/json.js";
import { hasEndpoints, holdsHostNames } from "./endpoints.js";
import { labelsThatMatter } from "./labels.js";
import { canBeShown, shown } from "./shown.js";
import type { View } from "./view.js";

/** False only if the view is certain to stay as it is. Far cheaper than building it again. */
export function mayAlter(change: Change, view: View): boolean {
  const versions = [change.before, change.after].filter((object) => object !== undefined);
  const keys = [keyOf(subjectOf(change)), ...versions.flatMap(attachmentsOf)];
  return keys.some((id) => view.consulted.has(id)) && isVisible(change, view);
}

function isVisible(change: Change, { crds, selectedLabels }: View): boolean {
  const { before, after } = change;
  if (subjectOf(change).kind === "EndpointSlice" && !holdsHostNames(before) && !holdsHostNames(after))
    return hasEndpoints(before) !== hasEndpoints(after);
  if (!before || !after || after.kind === "Secret" || !canBeShown(before, crds) || !canBeShown(after, crds))
    return true;
  const essenceOf = (stored: KubeObject): Json => {
    const object = shown(stored, crds);
    const labels = labelsThatMatter(object, selectedLabels);
    return [{ ...object, metadata: { ...object.metadata, labels } }, unusableSecretsOf(stored)];
  };
  return !equal(essenceOf(before), essenceOf(after));
}
