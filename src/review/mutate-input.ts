import { overlap, premisesAt, wholeConfig } from "../findings/premises.js";
import type { Change, KubeObject } from "../kube/object.js";
import { withChanges } from "../kube/store.js";
import { inApplyOrder, policyOf, proposedPolicy, type Patch } from "../patch/policy.js";
import { replay } from "../patch/replay.js";
import { policiesOn, targetingOf } from "../patch/targets.js";
import { asksForExpansion } from "../rewrite/annotations.js";
import type { RewriteRequest } from "../rewrite/policy.js";
import { doubtsAbout } from "./doubts.js";
import type { World } from "./ports.js";
import { patchedAhead, replayOn } from "./replay.js";

/** Such an operation moves and renames nothing, so a dump that holds it still shows where everything was before it. */
const setsScalar = ({ op, path = "", value }: Patch): boolean =>
  (op === "add" || op === "replace") && typeof value !== "object" && !/(^|\/)([-+]?\d*|name)$/.test(path);

/**
 * The config that a policy's first operation finds, or why that is unknown. `stored` is the version that it replaces,
 * and `pending` are changes to policies that are not stored yet.
 */
export async function inputOf(
  object: KubeObject,
  stored: KubeObject | undefined,
  world: World,
  signal: AbortSignal,
  pending: readonly Change[] = [],
): Promise<Pick<RewriteRequest, "input" | "caveat">> {
  const policy = proposedPolicy(object, stored);
  const { gateway, target } = policy;
  if (targetingOf(policy, world.objects, world.controller).kind !== "attached")
    return { input: "Envoy Gateway does not patch its target" };
  const lookup = await world.bases.current(gateway, signal);
  if (lookup.kind === "absent") return { input: `Envoy Gateway serves no ${target.kind} ${gateway} yet` };
  if (lookup.kind !== "found") return { input: lookup.reason };

  const { base } = lookup;
  const others = policiesOn(gateway, world.objects).filter(({ id }) => id !== policy.id);
  const old = stored && policyOf(stored).gateway === gateway ? [policyOf(stored)] : [];
  const reshaping = [...old, ...others].filter(({ patches }) => !patches.every(setsScalar));
  const ahead = [policy, ...old].map((version) => patchedAhead(base, version, reshaping)).find(Boolean);
  if (ahead) return { input: `the config dump already holds the stored policy ${ahead.id}` };
  const earlier = policiesOn(gateway, withChanges(world.objects, pending)).filter(
    (other) => other.id !== policy.id && inApplyOrder(other, policy) < 0,
  );
  const edited = policy.patches.flatMap(({ type = "Listener" }) => premisesAt(type));
  const relied = asksForExpansion(object) ? wholeConfig : edited;
  const caveat = doubtsAbout(gateway, base, { ...world, staleness: undefined }).find(({ unsettles }) =>
    overlap(unsettles, relied),
  )?.source;
  if (base.origin !== "dump") return { input: (await replayOn(base, earlier, world)).config, caveat };
  const unheld = earlier.filter(({ id }) => !others.some((other) => other.id === id));
  return { input: replay(base.config, unheld, world.schema).config, caveat };
}
