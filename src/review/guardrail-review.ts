import type { Fact } from "../findings/fact.js";
import type { Finding } from "../findings/finding.js";
import { objectAlone } from "../findings/premises.js";
import { commonCodes } from "../guardrails/common.js";
import { factOf } from "../guardrails/exceptions.js";
import { faultsOf } from "../guardrails/faults.js";
import { guardrailOf, guardrailsIn, type Guardrail } from "../guardrails/guardrail.js";
import { idleFacts } from "../guardrails/idle.js";
import { withinLimits } from "../guardrails/operations.js";
import { requireViolations } from "../guardrails/rules/require.js";
import { standingViolations } from "../guardrails/rules/validations.js";
import { selectsGateway } from "../guardrails/select.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { servedGateways } from "../kube/gateways.js";
import type { Change } from "../kube/object.js";
import { keepsSpec } from "../kube/reach.js";
import { Schema } from "../xds/schema.js";
import { Snapshot } from "../xds/snapshot.js";
import { catalogue } from "./catalogue.js";
import { gradeAll } from "./grade.js";
import type { World } from "./ports.js";
import { currentConfig } from "./replay.js";
import { simulated } from "./simulate.js";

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
  const [current, live] = await Promise.all([
    currentConfig(gateway, world, signal),
    world.proxies.current(gateway, signal),
  ]);
  if (current.kind !== "found") return [];
  const { simulation } = simulated(
    { gateway, before: current.replay, after: current.replay },
    current.base,
    live,
    world,
  );
  const party = { requester: undefined, now: world.now };
  const facts = guardrails.flatMap((guardrail) =>
    requireViolations(guardrail.spec, simulation, live.proxies, world).map((violation) => ({
      ...factOf(guardrail, violation, party, true),
      gateway,
    })),
  );
  return gradeAll(facts, { audit: true });
}

/** Where a guardrail's validations are false already. Later changes are not told, unless they make it worse. */
async function unmetValidations(
  guardrail: Guardrail,
  gateway: GatewayId,
  change: Change,
  world: World,
  signal: AbortSignal,
): Promise<Finding[]> {
  const current = guardrail.spec.validations && (await currentConfig(gateway, world, signal));
  if (current?.kind !== "found") return [];
  const nothing = Snapshot.of({});
  const before = { base: nothing, runs: [], config: nothing };
  const impact = simulated(
    { gateway, before, after: current.replay },
    current.base,
    { proxies: [], problems: [] },
    world,
  );
  const context = { mayWait: false, catalogue, change, ...world };
  const party = { requester: undefined, now: world.now };
  const violations = withinLimits(() => standingViolations(impact, guardrail.spec, context)) ?? [];
  return gradeAll(
    violations.map((violation) => ({
      ...factOf(guardrail, violation, party, true),
      gateway,
      place: "spec.validations",
    })),
    { audit: true },
  );
}

/** What is broken in a guardrail, as facts about the guardrail itself. */
export const faultFacts = (guardrail: Guardrail, schema: Schema): Fact[] =>
  faultsOf(guardrail, schema, catalogue)
    .slice(0, mostFaults)
    .map((fault) => ({ ...fault, code: commonCodes.PW600, restsOn: objectAlone }));

/** The review of a guardrail itself: what is broken in it, or else what already falls short of it. */
export async function reviewGuardrail(change: Change, world: World, signal: AbortSignal): Promise<Finding[]> {
  if (!change.after) return [];
  const guardrail = guardrailOf(change.after);
  const excuse = keepsSpec(change) ? "already-stored" : undefined;
  const faults = faultFacts(guardrail, world.schema);
  if (faults.length > 0 || excuse) return gradeAll(faults.map((fact) => ({ ...fact, excuse })));
  const idle = idleFacts(guardrail, world);
  if (idle.length > 0 || !(guardrail.spec.require?.settings ?? guardrail.spec.validations)) return gradeAll(idle);
  const gateways = [...servedGateways(world.objects, world.controller).keys()]
    .filter((gateway) => selectsGateway(guardrail, gateway, world.objects))
    .slice(0, mostGateways);
  const unmet = gateways.map(async (gateway) => [
    ...(await unmetRequirements(gateway, world, signal, [guardrail])).map((finding) => ({
      ...finding,
      place: "spec.require",
    })),
    ...(await unmetValidations(guardrail, gateway, change, world, signal)),
  ]);
  return (await Promise.all(unmet)).flat();
}
