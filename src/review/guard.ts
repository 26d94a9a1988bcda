import type { Finding } from "../findings/finding.js";
import { guardrailKind, guardrailsIn } from "../guardrails/guardrail.js";
import { selectsGateway } from "../guardrails/select.js";
import { isMergedClass, type GatewayId } from "../kube/gateway-id.js";
import { kindInfo } from "../kube/kinds.js";
import { subjectOf } from "../kube/object.js";
import { isAmong } from "../kube/requester.js";
import { policyKind } from "../patch/policy.js";
import type { Mutation } from "../rewrite/policy.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

/* The rules are loaded only where there is a guardrail. */

/** The findings once the guardrails have had their say. */
export async function guard(
  request: ReviewRequest,
  judgements: readonly Judgement[],
  findings: readonly Finding[],
  world: World,
  signal: AbortSignal,
): Promise<Finding[]> {
  const subject = subjectOf(request.change);
  if (subject.kind === guardrailKind && kindInfo(subject))
    return [...findings, ...(await (await import("./guard-admission.js")).guardrailFindings(request, world, signal))];
  if (judgements.length === 0 || world.objects.list(guardrailKind).length === 0) return [...findings];
  return (await import("./guard-review.js")).guarded(request, judgements, findings, world);
}

/** Whether a change to this gateway must be simulated even when it has no patch policy. A merged class may be gaining a Gateway. */
export const isGuarded = (gateway: GatewayId, { objects }: World): boolean =>
  guardrailsIn(objects).some(
    (guardrail) =>
      (guardrail.spec.require ?? guardrail.spec.drains) &&
      (isMergedClass(gateway) || selectsGateway(guardrail, gateway, objects)),
  );

/** For the mutator: a GitOps controller's update of a policy, with the operations that `require` still needs for now. */
export async function handedOver(
  request: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<Mutation | undefined> {
  const { before, after } = request.change;
  if (!before || after?.kind !== policyKind || !isAmong(request.requester, world.options.anyOrderRequesters ?? []))
    return undefined;
  if (!guardrailsIn(world.objects).some(({ spec }) => spec.require)) return undefined;
  return (await import("./guard-handover.js")).handover(request, before, after, world, signal);
}
