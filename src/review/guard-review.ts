import { isError, type Finding } from "../findings/finding.js";
import { faultsOf } from "../guardrails/faults.js";
import { guardrailsIn, type Guardrail } from "../guardrails/guardrail.js";
import { lacksLabels, namesGateway, selectsNamespace, selectsRequester } from "../guardrails/select.js";
import { regraded } from "../guardrails/severities.js";
import { findingOf, type Party, type Violation } from "../guardrails/violation.js";
import { parseGatewayId, type GatewayId } from "../kube/gateway-id.js";
import { apiGroup, nameOf, subjectOf } from "../kube/object.js";
import { leavesAlone } from "../kube/reach.js";
import { policyKind, policyOf } from "../patch/policy.js";
import { gatewayViolations, guardsGateway } from "./guard-gateway.js";
import { storedViolations, submittedViolations } from "./guard-policy.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

/** Of one guardrail on one gateway. */
const mostFindings = 20;

const isPassive = ({ change }: ReviewRequest): boolean => !change.after || leavesAlone(change, `${apiGroup}/`);

/** Whether the guardrail is for this author: its requesters, its gateways and the namespace of the object. */
function selectsChange(guardrail: Guardrail, request: ReviewRequest, gateway: GatewayId, { objects }: World): boolean {
  const { namespace } = subjectOf(request.change).metadata;
  return (
    selectsRequester(guardrail, request.requester) &&
    namesGateway(guardrail, gateway, objects) &&
    (namespace === undefined ? !guardrail.spec.namespaceSelector : selectsNamespace(guardrail, namespace, objects))
  );
}

async function brokenness(guardrail: Guardrail, excused: boolean, world: World): Promise<Violation[]> {
  return (await faultsOf(guardrail, world.schema)).slice(0, 1).map(({ place, cause }) => ({
    code: "PW600",
    rules: [],
    place: "spec",
    cause: `it is broken at ${place}: ${cause}`,
    fix: "ask the cluster's operator to mend it",
    excused,
  }));
}

async function violationsOf(
  guardrail: Guardrail,
  request: ReviewRequest,
  judgement: Judgement,
  world: World,
): Promise<Violation[]> {
  const { after } = request.change;
  const { gateway } = judgement;
  const passive = isPassive(request);
  const policy = after?.kind === policyKind && policyOf(after).gateway === gateway ? policyOf(after) : undefined;
  const violations: Violation[] = [];
  const judgesPolicy = policy !== undefined && selectsChange(guardrail, request, gateway, world);
  if (judgesPolicy) {
    const own = await submittedViolations(guardrail, policy, request, judgement, world);
    violations.push(...own.map((each) => ({ policy: policy.id, ...each, excused: each.excused || passive })));
  } else if (
    policy &&
    selectsRequester(guardrail, request.requester) &&
    namesGateway(guardrail, gateway, world.objects) &&
    lacksLabels(guardrail, policy.namespace, world.objects)
  ) {
    const cause = `the labels of the namespace ${policy.namespace} are not known, so it was not applied`;
    const fix = "give the Namespace with --resources, or apply again once it exists";
    violations.push({ code: "PW690", rules: [], place: "metadata.namespace", cause, fix, excused: passive });
  }
  const judgesGateway = guardsGateway(guardrail, request, gateway, world);
  if (judgesGateway) violations.push(...gatewayViolations(guardrail, request, judgement, world));
  if (judgesPolicy || judgesGateway) violations.push(...(await brokenness(guardrail, passive || !judgesPolicy, world)));
  return violations;
}

/** A guardrail's own failure to verify follows its `failurePolicy`, or else the server's setting. */
function failing(violation: Violation, { spec }: Guardrail, { options }: World): Violation {
  const closed = spec.failurePolicy ? spec.failurePolicy === "Fail" : options.failClosed;
  return violation.code === "PW690" && closed ? { ...violation, severity: "error" } : violation;
}

async function findingsOf(
  guardrail: Guardrail,
  request: ReviewRequest,
  judgement: Judgement,
  world: World,
): Promise<Finding[]> {
  const subject = subjectOf(request.change);
  const party: Party = {
    policy: subject.kind === policyKind ? nameOf(subject) : undefined,
    requester: request.stored ? "unknown" : request.requester,
    now: world.now,
    audited: request.stored,
  };
  const own = (await violationsOf(guardrail, request, judgement, world)).map((violation) =>
    findingOf(guardrail, failing(violation, guardrail, world), party),
  );
  const stored = (await storedViolations(guardrail, request, judgement, world)).map((violation) =>
    findingOf(
      guardrail,
      { ...violation, excused: violation.excused || isPassive(request) },
      { policy: violation.policy, requester: "unknown", now: world.now },
    ),
  );
  const distinct = new Map<string, Finding>();
  for (const finding of [...own, ...stored].filter((each) => each !== undefined)) {
    const key = [finding.code, finding.severity, finding.place, finding.cause].join();
    if (!distinct.has(key)) distinct.set(key, { ...finding, gateway: judgement.gateway });
  }
  return [...distinct.values()];
}

/** What these say of an operation that reaches another's config depends on that config. */
const revealing = new Set(["PW601", "PW611", "PW612", "PW613", "PW614", "PW615", "PW616"]);

/** An operation that is denied for a mistake in its own text need not be called dormant too. */
const isExplained = ({ code, place }: Finding, others: readonly Finding[]): boolean =>
  code === "PW601" &&
  others.some((other) => isError(other) && other.place.startsWith(place) && !other.fix?.includes("await-target"));

/** The findings of the other checks as the guardrails grade them, and the guardrails' own. */
export async function guarded(
  request: ReviewRequest,
  judgements: readonly Judgement[],
  findings: readonly Finding[],
  world: World,
): Promise<Finding[]> {
  const guardrails = guardrailsIn(world.objects);
  const graded = findings.flatMap((finding) => {
    const gateway = finding.gateway ?? judgements[0]?.gateway ?? parseGatewayId("");
    const specs = guardrails.filter((each) => selectsChange(each, request, gateway, world)).map(({ spec }) => spec);
    return regraded(finding, specs, !isPassive(request)) ?? [];
  });
  const own: Finding[] = [];
  const trespasses = new Set<string>();
  for (const judgement of judgements) {
    for (const guardrail of guardrails) {
      const found = await findingsOf(guardrail, request, judgement, world);
      for (const finding of found)
        if (isError(finding) && (finding.code === "PW610" || finding.code === "PW604")) trespasses.add(finding.place);
      const shown = found.filter(({ code, place }) => !revealing.has(code) || !trespasses.has(place));
      own.push(...shown.sort((a, b) => Number(isError(b)) - Number(isError(a))).slice(0, mostFindings));
    }
  }
  // The other checks would describe a value that was copied from another namespace as the author's own.
  return trespasses.size > 0 ? own : [...graded, ...own.filter((finding) => !isExplained(finding, graded))];
}
