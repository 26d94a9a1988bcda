import type { Context } from "../checks/context.js";
import type { Fact } from "../findings/fact.js";
import { guardrailsIn } from "../guardrails/guardrail.js";
import { isOperator } from "../guardrails/privilege/rights.js";
import { selectsPolicy } from "../guardrails/select.js";
import { routeKinds } from "../kube/kinds.js";
import { nameOf, parseQualifiedName, subjectOf } from "../kube/object.js";
import { policyKind } from "../patch/policy.js";

/* A stored policy gets no change denied whose author cannot be expected to mend it. */

/** A tenant is whoever a guardrail's profile holds back. */
function isTenants(id: string, { objects }: Context): boolean {
  const { namespace, name } = parseQualifiedName(id);
  const policy = objects.get(policyKind, namespace, name);
  return guardrailsIn(objects).some(
    (each) => (each.spec.profile ?? "privileged") !== "privileged" && policy && selectsPolicy(each, policy, objects),
  );
}

async function isHostage({ owner, gateway, aboutStored }: Fact, context: Context): Promise<boolean> {
  const subject = subjectOf(context.change);
  if (!aboutStored || !owner || !gateway || (subject.kind === policyKind && nameOf(subject) === owner)) return false;
  const isOthers = parseQualifiedName(owner).namespace !== subject.metadata.namespace;
  const leaves = !context.change.after && [...routeKinds, "ListenerSet"].includes(subject.kind);
  if (aboutStored === "required") return isOthers && leaves;
  const ofTenant = isTenants(owner, context);
  return (isOthers && (ofTenant || leaves)) || ((isOthers || ofTenant) && isOperator(gateway, context));
}

/** The facts, with those that would hold the change hostage excused. */
export async function withoutHostages(facts: readonly Fact[], context: Context): Promise<Fact[]> {
  const result: Fact[] = [];
  for (const fact of facts)
    result.push(
      fact.aboutStored && !fact.excuse && (await isHostage(fact, context))
        ? { ...fact, excuse: "not-own", fix: "tell the owner of that policy" }
        : fact,
    );
  return result;
}
