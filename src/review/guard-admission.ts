import type { Finding } from "../findings/finding.js";
import { faultsOf } from "../guardrails/faults.js";
import { guardrailOf, guardrailsIn, type Guardrail } from "../guardrails/guardrail.js";
import { selectsGateway } from "../guardrails/select.js";
import { findingOf } from "../guardrails/violation.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { servedGateways } from "../kube/gateways.js";
import { unlimited } from "../lib/budget.js";
import { equal } from "../lib/json.js";
import type { Simulation } from "../patch/simulation.js";
import { requireViolations } from "./guard-gateway.js";
import type { World } from "./ports.js";
import { bootstrapOf, currentConfig } from "./simulate.js";
import type { ReviewRequest } from "./verdict.js";

const mostFaults = 20;
/** A guardrail's admission must not wait for every gateway of a large cluster. */
const mostGateways = 10;

/** Where a gateway's listeners, clusters and draining copies lack what guardrails require, with no change in hand. */
export async function unmetRequirements(
  gateway: GatewayId,
  world: World,
  signal: AbortSignal,
  among: readonly Guardrail[] = guardrailsIn(world.objects),
): Promise<Finding[]> {
  const guardrails = among.filter((each) => each.spec.require && selectsGateway(each, gateway, world.objects));
  if (guardrails.length === 0) return [];
  const [current, { proxies }] = await Promise.all([
    currentConfig(gateway, world, signal),
    world.proxies.current(gateway, signal),
  ]);
  if (current.kind !== "found") return [];
  const { base, replay } = current;
  const simulation: Simulation = {
    gateway,
    before: replay,
    after: replay,
    changes: [],
    unlisted: [],
    schema: world.schema,
    bootstrap: bootstrapOf(base, proxies),
    budget: unlimited(),
  };
  const party = { requester: undefined, now: world.now, audited: true };
  return guardrails.flatMap((guardrail) =>
    requireViolations(guardrail, simulation, proxies, world).flatMap(
      (violation) => findingOf(guardrail, { ...violation, gateway }, party) ?? [],
    ),
  );
}

/** The review of a guardrail itself: what is broken in it, or else what already falls short of it. */
export async function guardrailFindings(
  { change }: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<Finding[]> {
  if (!change.after) return [];
  const guardrail = guardrailOf(change.after);
  const unchanged = change.before !== undefined && equal(change.before.spec, change.after.spec);
  const faults = (await faultsOf(guardrail, world.schema)).slice(0, mostFaults);
  if (faults.length > 0 || unchanged || !guardrail.spec.require?.settings)
    return faults.map((fault) => ({ code: "PW600", severity: unchanged ? "warning" : undefined, ...fault }));
  const gateways = [...servedGateways(world.objects, world.controller).keys()]
    .filter((gateway) => selectsGateway(guardrail, gateway, world.objects))
    .slice(0, mostGateways);
  const unmet = gateways.map((gateway) => unmetRequirements(gateway, world, signal, [guardrail]));
  return (await Promise.all(unmet)).flat().map((finding) => ({ ...finding, place: "spec.require" }));
}
