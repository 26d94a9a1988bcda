import { nameOf, type KubeObject } from "../kube/object.js";
import type { Requester } from "../kube/requester.js";
import type { ObjectStore } from "../kube/store.js";
import { isExcepted, type Party } from "./exceptions.js";
import { guardrailsIn, type Guardrail } from "./guardrail.js";
import { selectsPolicy } from "./select.js";

/** Confining narrows a merge, so `restricted` asks for it only where the wider one would be denied. */
function confines(guardrail: Guardrail, party: Party): boolean {
  const { profile, action = "Deny" } = guardrail.spec;
  return profile === "restricted" && action === "Deny" && !isExcepted(guardrail, "ownership", party);
}

/** The rewrites that guardrails opt a policy in to. Those that one names hold whatever its action. */
export function rewritesAskedFor(
  policy: KubeObject,
  { objects, now }: { objects: ObjectStore; now: number },
  requester?: Requester,
): string[] {
  const party = { policy: nameOf(policy), requester, now };
  return guardrailsIn(objects)
    .filter((guardrail) => selectsPolicy(guardrail, policy, objects, requester))
    .flatMap((guardrail) => [...(guardrail.spec.rewrite ?? []), ...(confines(guardrail, party) ? ["confine"] : [])]);
}
