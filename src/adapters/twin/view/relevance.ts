import { keyOf, subjectOf, type Change } from "../../../kube/object.js";
import { attachmentsOf } from "../../../kube/references.js";
import { unusableSecretsOf } from "../../../kube/unusable-secrets.js";
import { equal } from "../../../lib/json.js";
import type { Crds } from "../../../release/crds.js";
import { hasEndpoints, holdsHostNames } from "./endpoints.js";
import { canBeShown, shown } from "./shown.js";
import type { View } from "./view.js";

/** False only if the view is certain to stay as it is. Far cheaper than building it again. */
export function mayAlter(change: Change, { consulted, crds }: View): boolean {
  const versions = [change.before, change.after].filter((object) => object !== undefined);
  const keys = [keyOf(subjectOf(change)), ...versions.flatMap(attachmentsOf)];
  return keys.some((id) => consulted.has(id)) && isVisible(change, crds);
}

function isVisible(change: Change, crds: Crds): boolean {
  const { before, after } = change;
  if (subjectOf(change).kind === "EndpointSlice" && !holdsHostNames(before) && !holdsHostNames(after))
    return hasEndpoints(before) !== hasEndpoints(after);
  if (!before || !after || after.kind === "Secret" || !canBeShown(before, crds) || !canBeShown(after, crds))
    return true;
  return !equal(shown(before, crds), shown(after, crds)) || !equal(unusableSecretsOf(before), unusableSecretsOf(after));
}
