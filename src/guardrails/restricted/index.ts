import { breachesAmong, type Breach, type Edit, type Objection, type Scene } from "../breach.js";
import type { Difference } from "../difference.js";
import { clusterRuling } from "./clusters.js";
import { filterRuling } from "./filters.js";
import { addition, notOpen } from "./objections.js";
import { isOpenSetting } from "./open-settings.js";
import { matchingRuling, routingRuling } from "./routing.js";
import { selectorBreaches } from "./selectors.js";

const rulings = [matchingRuling, routingRuling, filterRuling, clusterRuling];

function objectionTo(difference: Difference, edit: Edit, scene: Scene): Objection | undefined {
  for (const rule of rulings) {
    const ruling = rule(difference, edit, scene);
    if (ruling) return ruling === "allowed" ? undefined : ruling;
  }
  return isOpenSetting(difference) ? undefined : notOpen(difference);
}

/** What a tenant may not do even to its own. Whose it is, is for `ownershipBreaches`. */
export function restrictedBreaches(edit: Edit, scene: Scene): Breach[] {
  const { outcome, patch } = edit.step;
  if (!outcome.before) return [{ ...addition(`adds a ${outcome.type}`), after: patch.value }];
  return [
    ...breachesAmong(edit.differences, (difference) => objectionTo(difference, edit, scene)),
    ...selectorBreaches(edit, scene),
  ];
}
