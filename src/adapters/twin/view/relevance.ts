import { keyOf, subjectOf, type Change } from "../../../kube/object.js";
import { attachmentsOf } from "../../../kube/references.js";
import { equal } from "../../../lib/json.js";
import { hasEndpoints, holdsHostNames } from "./endpoints.js";
import { canBeShown, shown } from "./shown.js";
import type { View } from "./view.js";

/** False only if the view is certain to stay as it is. Far cheaper than building it again. */
export function mayAlter(change: Change, { consulted }: View): boolean {
  const versions = [change.before, change.after].filter((object) => object !== undefined);
  const keys = [keyOf(subjectOf(change)), ...versions.flatMap(attachmentsOf)];
  return keys.some((id) => consulted.has(id)) && isVisible(change);
}

function isVisible(change: Change): boolean {
  const { before, after } = change;
  if (subjectOf(change).kind === "EndpointSlice" && !holdsHostNames(before) && !holdsHostNames(after))
    return hasEndpoints(before) !== hasEndpoints(after);
  return !(before && after && canBeShown(before) && canBeShown(after) && equal(shown(before), shown(after)));
}
