import type { Context } from "../checks/context.js";
import type { Fact } from "../findings/fact.js";
import { objectAlone } from "../findings/premises.js";
import { withChanges } from "../kube/store.js";
import { commonCodes } from "./common.js";
import { guardrailsIn } from "./guardrail.js";
import { selectsNamespace } from "./select.js";

/** A commit is judged by the labels that it leaves, so one that relabels a namespace can slip its guardrail. */
export function leavingFacts({ change, objects }: Context): Fact[] {
  if (!change.before || change.after?.kind !== "Namespace") return [];
  const { name } = change.after.metadata;
  const after = withChanges(objects, [change]);
  return guardrailsIn(objects)
    .filter((guardrail) => selectsNamespace(guardrail, name, objects) && !selectsNamespace(guardrail, name, after))
    .map((guardrail) => ({
      code: commonCodes.PW639,
      restsOn: objectAlone,
      place: "metadata.labels",
      cause: `guardrail ${guardrail.name} no longer selects this namespace, and does not judge its changes`,
      fix: "keep the labels, unless the platform means to free it",
    }));
}
