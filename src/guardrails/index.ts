import type { Context, ReviewRequest } from "../checks/context.js";
import { simulationOf, type Impact } from "../checks/impact.js";
import type { Fact } from "../findings/fact.js";
import { objectAlone } from "../findings/premises.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { subjectOf } from "../kube/object.js";
import { withChanges, type ObjectStore } from "../kube/store.js";
import { policyKind, type Policy } from "../patch/policy.js";
import { commonCodes } from "./common.js";
import { authorOf, factOf } from "./exceptions.js";
import { faultsOf } from "./faults.js";
import { guardrailsIn, type Guardrail } from "./guardrail.js";
import { leavingFacts } from "./leaving.js";
import { judgesOperations, operationViolations, policyRunOf, requiredOn, withinLimits } from "./operations.js";
import { hasOutcomeRules } from "./outcomes.js";
import type { Violation } from "./rule.js";
import { tooLargeToJudge } from "./rules/dormant.js";
import { rulesOf } from "./rules/index.js";
import { lacksLabels, namesGateway, selectsChange, selectsGateway, selectsObject, selectsRequester } from "./select.js";
import { storedPolicyViolations } from "./stored-policies.js";

const hasGatewayRules = ({ spec }: Guardrail): boolean => rulesOf(spec).some((rule) => rule.gateway);

/** Whether the guardrail has rules for this gateway as a whole, before the change or after it. */
export const guardsGateway = (
  guardrail: Guardrail,
  gateway: GatewayId,
  { change, requester }: ReviewRequest,
  objects: ObjectStore,
): boolean =>
  hasGatewayRules(guardrail) &&
  selectsRequester(guardrail, requester) &&
  [objects, withChanges(objects, [change])].some((store) => selectsGateway(guardrail, gateway, store));

function policyViolations({ spec }: Guardrail, policy: Policy, impact: Impact, context: Context): Violation[] {
  const simulation = simulationOf(impact);
  const policyRun = policyRunOf(simulation, "after", policy.id, context);
  const storedRun = policyRunOf(simulation, "before", policy.id, context);
  const isRequired = requiredOn(impact, context);
  const judgedByEffect = judgesOperations(spec) || rulesOf(spec).some((rule) => rule.needsRun?.(spec, context.schema));
  const submission = { policy, policyRun, storedRun, isRequired, judgedByEffect };
  const steps = policyRun?.run.steps.filter(({ patch }) => !isRequired(patch)) ?? [];
  const found: (readonly Violation[] | undefined)[] = [
    policyRun ? operationViolations(spec, steps, policyRun, storedRun) : [],
  ];
  for (const { policy: judge } of rulesOf(spec))
    if (judge) found.push(withinLimits(() => judge(submission, spec, context)));
  return found
    .flatMap((violations) => violations ?? tooLargeToJudge(context.change))
    .map((violation) => ({ ...violation, owner: policy.id }));
}

function unknownLabels(
  guardrail: Guardrail,
  gateway: GatewayId,
  { change, requester, objects, controller }: Context,
): Violation[] {
  const { namespace } = subjectOf(change).metadata;
  if (
    namespace === undefined ||
    namespace === controller.namespace ||
    !selectsRequester(guardrail, requester) ||
    !namesGateway(guardrail, gateway, objects) ||
    !lacksLabels(guardrail, namespace, objects)
  )
    return [];
  const cause = `the labels of the namespace ${namespace} are not known, so it was not applied`;
  const fix = "give the Namespace with --resources, or apply again once it exists";
  return [{ code: commonCodes.PW690, place: "metadata.namespace", cause, fix }];
}

/** A broken guardrail fails the policies that it selects, and only warns whoever changes its gateways. */
const brokenGuardrail = (guardrail: Guardrail, selectsPolicy: boolean, context: Context): Violation[] =>
  faultsOf(guardrail, context.schema, context.catalogue)
    .slice(0, 1)
    .map(({ place, cause }) => ({
      code: commonCodes.PW600,
      restsOn: objectAlone,
      cause: `it is broken at ${place}: ${cause}`,
      fix: "ask the cluster's operator to fix it",
      excuse: selectsPolicy ? undefined : "not-own",
    }));

async function factsOf(guardrail: Guardrail, impact: Impact, context: Context): Promise<Fact[]> {
  const { change, now, objects } = context;
  const { gateway, submitted } = impact;
  const isSelected = selectsChange(guardrail, gateway, context);
  const judgesPolicy = submitted !== undefined && isSelected;
  const hasRules = submitted !== undefined || (change.after !== undefined && hasOutcomeRules(guardrail));
  const judgesGateway = guardsGateway(guardrail, gateway, context, objects);
  const ofPolicy = [
    ...(judgesPolicy ? policyViolations(guardrail, submitted, impact, context) : []),
    ...(hasRules && !isSelected ? unknownLabels(guardrail, gateway, context) : []),
    ...(judgesPolicy || judgesGateway ? brokenGuardrail(guardrail, judgesPolicy, context) : []),
  ];
  const ofGateway = judgesGateway
    ? rulesOf(guardrail.spec).flatMap((rule) => rule.gateway?.(impact, guardrail.spec, context) ?? [])
    : [];
  const ofStored = await storedPolicyViolations(guardrail, impact, context);

  const author = authorOf(context);
  return [
    ...ofPolicy.map((violation) => factOf(guardrail, violation, author, true)),
    ...ofGateway.map((violation) => factOf(guardrail, violation, author, guardrail.spec.failurePolicy === "Fail")),
    ...ofStored.map((violation) =>
      factOf(guardrail, violation, { policy: violation.owner, requester: "unknown", now }, true),
    ),
  ];
}

async function objectFacts(context: Context): Promise<Fact[]> {
  const facts: Fact[] = [];
  if (context.audit || subjectOf(context.change).kind === policyKind) return facts;
  for (const guardrail of guardrailsIn(context.objects)) {
    const judges = rulesOf(guardrail.spec).flatMap(({ object }) => object ?? []);
    if (judges.length === 0 || !selectsObject(guardrail, context)) continue;
    for (const judge of judges)
      for (const violation of await judge(guardrail.spec, context))
        facts.push(factOf(guardrail, violation, authorOf(context), true));
  }
  return facts;
}

/** What the guardrails have against a change, each thing once. */
export async function guardrailFacts(impacts: readonly Impact[], context: Context): Promise<Fact[]> {
  const distinct = new Map<string, Fact>();
  for (const impact of impacts) {
    for (const guardrail of guardrailsIn(context.objects)) {
      for (const fact of await factsOf(guardrail, impact, context)) {
        const key = [impact.gateway, fact.code.id, fact.excuse, fact.place, fact.cause].join();
        if (!distinct.has(key)) distinct.set(key, { ...fact, gateway: impact.gateway });
      }
    }
  }
  return [...distinct.values(), ...(await objectFacts(context)), ...leavingFacts(context)];
}
