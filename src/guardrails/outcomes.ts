import type { Context, ReviewRequest } from "../checks/context.js";
import type { Impact } from "../checks/impact.js";
import type { Fact } from "../findings/fact.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { ObjectStore } from "../kube/store.js";
import { LimitExceeded } from "../lib/budget.js";
import { tooLargeToCompare } from "./common.js";
import { authorOf, factOf } from "./exceptions.js";
import { guardrailsIn, type Guardrail } from "./guardrail.js";
import type { Violation } from "./rule.js";
import { rulesOf } from "./rules/index.js";
import { selectsChange } from "./select.js";

export const hasOutcomeRules = ({ spec }: Guardrail): boolean => rulesOf(spec).some((rule) => rule.outcome);

/** The guardrails that judge what this author's change does to the gateway's final config. */
export const outcomeGuardrails = (gateway: GatewayId, request: ReviewRequest, objects: ObjectStore): Guardrail[] =>
  guardrailsIn(objects).filter(
    (each) => hasOutcomeRules(each) && selectsChange(each, gateway, { ...request, objects }),
  );

async function withinLimits(
  judge: () => readonly Violation[] | Promise<readonly Violation[]>,
): Promise<readonly Violation[]> {
  try {
    return await judge();
  } catch (error) {
    if (error instanceof LimitExceeded) return [tooLargeToCompare];
    throw error;
  }
}

/** Where there is no simulation, the check that says why is `unverified`, which a guardrail's `failurePolicy` grades. */
export async function outcomeFacts(impact: Impact, context: Context): Promise<Fact[]> {
  if (impact.kind !== "simulated") return [];
  const { gateway } = impact;
  const facts: Fact[] = [];
  for (const guardrail of outcomeGuardrails(gateway, context, context.objects)) {
    const { spec } = guardrail;
    const strict = impact.submitted !== undefined || spec.failurePolicy === "Fail";
    for (const { outcome } of rulesOf(spec)) {
      if (!outcome) continue;
      for (const violation of await withinLimits(() => outcome(impact, spec, context)))
        facts.push({ ...factOf(guardrail, violation, authorOf(context), strict), gateway });
      await context.pause?.();
    }
  }
  return facts;
}
