import type { GatewayId } from "../../kube/gateway-id.js";
import type { KubeObject } from "../../kube/object.js";
import type { JsonObject } from "../../lib/json.js";
import type { Policy } from "../../patch/policy.js";
import { policiesOn } from "../../patch/targets.js";
import { mutate } from "../../review/mutate.js";
import type { World } from "../../review/ports.js";
import { currentConfig } from "../../review/replay.js";
import { asksForExpansion, followsListeners } from "../../rewrite/annotations.js";
import { compact } from "../../rewrite/entries.js";
import { shortfallOf } from "../../rewrite/outgrown.js";
import { ExpansionError } from "../../rewrite/problem.js";
import { renamedIn } from "../../rewrite/renamed.js";

export interface Reexpansion {
  readonly before: KubeObject;
  readonly after: KubeObject;
}

const follows = ({ object }: Policy): boolean =>
  followsListeners(object) &&
  asksForExpansion(object) &&
  object.metadata.deletionTimestamp === undefined &&
  renamedIn(object).every(({ pending }) => !pending);

/** The updates due to a gateway's policies that follow its listeners. There are none while its config is in doubt. */
export async function reexpansionsOn(gateway: GatewayId, world: World, signal: AbortSignal): Promise<Reexpansion[]> {
  if (world.staleness || !policiesOn(gateway, world.objects).some(follows)) return [];
  const current = await currentConfig(gateway, world, signal);
  if (current.kind !== "found" || current.base.caveat) return [];
  const due: Reexpansion[] = [];
  for (const run of current.replay.runs.filter(({ policy }) => follows(policy))) {
    const shortfall = shortfallOf(run, world);
    if (!shortfall || shortfall instanceof ExpansionError) continue;
    const before = run.policy.object;
    const { object: after } = await mutate({ change: { before, after: before } }, world, signal);
    if (after !== before) due.push({ before, after });
  }
  return due;
}

/**
 * A patch that changes nothing, so that the mutating webhook does: a client that wrote `spec.jsonPatches` itself would own
 * the list, and its author's next server-side apply would conflict. It is refused if the policy has changed since.
 */
export const reexpansionPatch = ({ before }: Reexpansion): JsonObject => ({
  metadata: compact({ resourceVersion: before.metadata.resourceVersion }),
});
