import { drainViolations } from "../guardrails/drains.js";
import type { Guardrail } from "../guardrails/guardrail.js";
import { policyViolations } from "../guardrails/require/policies.js";
import { requirementsOf } from "../guardrails/require/requirement.js";
import { settingViolations } from "../guardrails/require/settings.js";
import { selectsGateway, selectsRequester } from "../guardrails/select.js";
import type { Violation } from "../guardrails/violation.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { apiGroup, subjectOf } from "../kube/object.js";
import { leavesAlone } from "../kube/reach.js";
import { isAmong } from "../kube/requester.js";
import { withChanges } from "../kube/store.js";
import type { Simulation } from "../patch/simulation.js";
import type { Proxy } from "../xds/proxy.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

/** Whether the guardrail has rules for this gateway as a whole, before the change or after it. */
export const guardsGateway = (
  guardrail: Guardrail,
  request: ReviewRequest,
  gateway: GatewayId,
  { objects }: World,
): boolean =>
  (guardrail.spec.require ?? guardrail.spec.drains) !== undefined &&
  selectsRequester(guardrail, request.requester) &&
  [objects, withChanges(objects, [request.change])].some((store) => selectsGateway(guardrail, gateway, store));

export const requireViolations = (
  { spec }: Guardrail,
  simulation: Simulation,
  proxies: readonly Proxy[],
  world: World,
): Violation[] => [
  ...requirementsOf(spec, world.schema).flatMap((requirement) =>
    settingViolations(requirement, simulation, proxies, world),
  ),
  ...policyViolations(spec.require?.policies ?? [], simulation, world.objects),
];

/** Flux dry-runs a whole commit before it applies any of it, and nothing may hold up the end of a namespace. */
function mayRequire({ change, dryRun, requester }: ReviewRequest, { objects, options }: World): boolean {
  const { namespace = "" } = subjectOf(change).metadata;
  const ending = !change.after && objects.get("Namespace", undefined, namespace)?.metadata.deletionTimestamp;
  return !ending && !(dryRun && isAmong(requester, options.anyOrderRequesters ?? []));
}

/** What `require` and `drains` have against a change of any kind. */
export function gatewayViolations(
  guardrail: Guardrail,
  request: ReviewRequest,
  judgement: Judgement,
  world: World,
): Violation[] {
  const { spec } = guardrail;
  const { change } = request;
  const { simulation, proxies, drains, findings } = judgement;
  const has = (...codes: string[]): boolean => findings.some(({ code }) => codes.includes(code));
  const closed = spec.failurePolicy === "Fail";
  if (!simulation) {
    // Failing open, the finding that says why there is no simulation says enough.
    if (!closed || !has("PW801", "PW803")) return [];
    const cause = `its rules for ${judgement.gateway} could not be checked, and it fails closed`;
    const excused = !change.after || leavesAlone(change, `${apiGroup}/`) || !mayRequire(request, world);
    return [
      {
        code: "PW690",
        rules: ["require", "drains"].filter((rule) => rule in spec),
        place: "spec",
        cause,
        fix: "try again",
        excused,
      },
    ];
  }
  const guessing = has("PW802") && !closed;
  const staying = proxies.filter(({ terminating }) => !terminating);
  const excusing = (violations: readonly Violation[], excused: boolean): Violation[] =>
    violations.map((violation) => ({ ...violation, excused: violation.excused || excused || guessing }));
  return [
    ...excusing(requireViolations(guardrail, simulation, proxies, world), !mayRequire(request, world)),
    ...excusing(
      spec.drains && !request.stored ? drainViolations(spec.drains, drains, staying, change) : [],
      !change.after,
    ),
  ];
}
