import { checkOrphans } from "../checks/operations.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { subjectOf, type Change } from "../kube/object.js";
import { altersTranslation, gatewaysReachedBy } from "../kube/reach.js";
import { withChanges } from "../kube/store.js";
import type { Policy } from "../patch/policy.js";
import { policiesOn } from "../patch/targets.js";
import { Snapshot } from "../xds/snapshot.js";
import { isGuarded } from "./guard.js";
import { judge } from "./judge.js";
import type { Judgement } from "./judgement.js";
import type { Base, BaseLookup, WhatIf, World } from "./ports.js";
import { replayOn } from "./simulate.js";
import type { ReviewRequest } from "./verdict.js";

/** The gateways that an object has a part in, before the change or after it. */
export function gatewaysReached(change: Change, { objects, controller }: World): GatewayId[] {
  const before = change.before ? gatewaysReachedBy(change.before, objects, controller) : [];
  const changed = withChanges(objects, [change]);
  // An EnvoyProxy or class that comes or goes can turn mergeGateways on or off, which renames what is served.
  const subject = subjectOf(change);
  const renames = subject.kind === "EnvoyProxy" || subject.kind === "GatewayClass";
  const after = change.after || renames ? gatewaysReachedBy(subject, changed, controller) : [];
  return [...new Set([...before, ...(renames ? gatewaysReachedBy(subject, objects, controller) : []), ...after])];
}

/** The review of a Gateway, a route or another object that Envoy Gateway translates. Most never reach the twin. */
export async function judgeTranslatedChange(
  { change }: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<Judgement[]> {
  if (!altersTranslation(change)) return [];
  const policies = (gateway: GatewayId): readonly Policy[] =>
    world.controller.patchPoliciesEnabled ? policiesOn(gateway, world.objects) : [];
  const gateways = gatewaysReached(change, world).filter(
    (gateway) => policies(gateway).length > 0 || isGuarded(gateway, world),
  );
  if (gateways.length === 0) return [];
  const answers = await world.bases.whatIf([change], gateways, signal);
  return Promise.all(
    gateways.map((gateway) => judgeOn(gateway, answers.get(gateway), policies(gateway), change, world, signal)),
  );
}

const nothing: Base = { config: Snapshot.of({}), origin: "twin" };
const baseOf = (lookup: BaseLookup): Base => (lookup.kind === "found" ? lookup.base : nothing);

async function judgeOn(
  gateway: GatewayId,
  answer: WhatIf | undefined,
  policies: readonly Policy[],
  change: Change,
  world: World,
  signal: AbortSignal,
): Promise<Judgement> {
  const live = await world.proxies.current(gateway, signal);
  const unknown = [answer?.before, answer?.after].find(
    (lookup) => lookup?.kind === "unknown" || lookup?.kind === "stopped",
  );
  if (!answer || unknown) {
    const cause = `its effect on the patched gateway ${gateway} could not be simulated: ${unknown?.reason ?? "there was no answer"}`;
    return { gateway, proxies: live.proxies, drains: [], findings: [{ code: "PW801", place: "spec", cause }] };
  }
  const applied = (lookup: BaseLookup): readonly Policy[] => (lookup.kind === "found" ? policies : []);
  const before = await replayOn(baseOf(answer.before), applied(answer.before), world);
  const after = await replayOn(baseOf(answer.after), applied(answer.after), world);
  const { namespace } = subjectOf(change).metadata;
  const judgement = judge(
    { gateway, base: baseOf(answer.after), live, before, after, namespace, awaitsTarget: false },
    world,
  );
  return answer.after.kind === "absent"
    ? { ...judgement, findings: [...checkOrphans(gateway, before), ...judgement.findings] }
    : judgement;
}
