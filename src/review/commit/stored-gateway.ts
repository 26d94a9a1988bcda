import { refusalsCheck } from "../../checks/refusals/index.js";
import { stoppedCodes } from "../../checks/stopped.js";
import type { Finding } from "../../findings/finding.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { listenerRelatedKinds } from "../../kube/kinds.js";
import { keyOf, subjectOf, type Change, type KubeObject } from "../../kube/object.js";
import { gatewaysReachedBy } from "../../kube/reach.js";
import { withChanges } from "../../kube/store.js";
import type { BaseLookup, WhatIf, World } from "../ports.js";
import { review } from "../review.js";
import { blameFor } from "./culprits.js";
import { worldsAfter } from "./worlds.js";

/* Finds the stored objects behind a gateway's faults, by reviewing them as the commit that creates the gateway. */

/** Many gateways share a class and an EnvoyProxy, so those stay, and their faults go to the Gateway that uses them. */
const attachedKinds = listenerRelatedKinds.filter((kind) => kind !== "GatewayClass" && kind !== "EnvoyProxy");

const absent: BaseLookup = { kind: "absent" };

/** The world from which `attached` are missing. */
function without(attached: readonly KubeObject[], gateway: GatewayId, world: World): World {
  const stored = new Set(attached);
  const translate = async (changes: readonly Change[], signal: AbortSignal): Promise<WhatIf | undefined> => {
    const present = new Set(changes.map((change) => keyOf(subjectOf(change))));
    const differences = [
      ...attached.filter((object) => !present.has(keyOf(object))).map((before) => ({ before })),
      ...changes.filter((change) => !stored.has(subjectOf(change))),
    ];
    if (differences.length === 0) return { before: absent, after: await world.bases.current(gateway, signal) };
    const answer = (await world.bases.whatIf(differences, [gateway], signal)).get(gateway);
    return answer && { ...answer, before: absent };
  };
  return {
    ...world,
    objects: withChanges(
      world.objects,
      attached.map((before) => ({ before })),
    ),
    bases: {
      current: () => Promise.resolve(absent),
      async whatIf(changes, gateways, signal) {
        const answer = gateways.includes(gateway)
          ? await translate(changes, signal)
          : { before: absent, after: absent };
        return new Map(answer ? gateways.map((each) => [each, answer]) : []);
      },
    },
  };
}

const isFault = ({ code, severity, policy }: Finding): boolean =>
  !policy && (code === stoppedCodes.PW120.id || (severity === "error" && code in refusalsCheck.codes));

/** It takes some translations for each fault, so ask only about a gateway that has one. */
export async function objectsAtFault(
  gateway: GatewayId,
  world: World,
  deadline: () => AbortSignal,
): Promise<Map<KubeObject, Finding[]>> {
  const attached = attachedKinds
    .flatMap((kind) => world.objects.list(kind))
    .filter((object) => gatewaysReachedBy(object, world.objects, world.controller).includes(gateway));
  const requests = attached.map((after) => ({ change: { after }, audit: true }));
  const worldAfter = worldsAfter(
    requests.map(({ change }) => change),
    without(attached, gateway, world),
  );
  const { stoppers, shareOf } = await blameFor(requests, worldAfter, deadline);
  const atFault = new Map<KubeObject, Finding[]>();
  for (const request of requests) {
    const share = shareOf(request.change);
    if (!share.hasPartIn(gateway)) continue;
    const { findings } = await review({ ...request, share }, worldAfter([request.change, ...stoppers]), deadline());
    const faults = findings.filter(isFault);
    if (faults.length > 0) atFault.set(request.change.after, faults);
  }
  return atFault;
}
