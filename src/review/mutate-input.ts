import type { Change, KubeObject } from "../kube/object.js";
import { withChanges } from "../kube/store.js";
import { inApplyOrder, policyOf, type Patch, type Policy } from "../patch/policy.js";
import { replay } from "../patch/replay.js";
import { policiesOn, targetingOf } from "../patch/targets.js";
import type { RewriteRequest } from "../rewrite/policy.js";
import { proxiesMayLag } from "./doubts.js";
import type { World } from "./ports.js";
import { patchedAhead, replayOn } from "./simulate.js";

/** Such an operation moves and renames nothing, so a dump that holds it still shows where everything was before it. */
const setsScalar = ({ op, path = "", value }: Patch): boolean =>
  (op === "add" || op === "replace") && typeof value !== "object" && !/(^|\/)([-+]?\d*|name)$/.test(path);

/** A mutator sees no age on a `kubectl replace`. */
function inItsPlace(object: KubeObject, stored: KubeObject | undefined): Policy {
  return stored ? { ...policyOf(object), created: policyOf(stored).created } : policyOf(object);
}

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
  const policy = inItsPlace(object, stored);
  const { gateway, target } = policy;
  if (targetingOf(policy, world.objects, world.controller).kind !== "attached")
    return { input: "Envoy Gateway does not patch its target" };
  const lookup = await world.bases.current(gateway, signal);
  if ("reason" in lookup) return { input: lookup.reason };
  if (lookup.kind === "absent") return { input: `Envoy Gateway serves no ${target.kind} ${gateway} yet` };

  const { base } = lookup;
  const others = policiesOn(gateway, world.objects).filter(({ id }) => id !== policy.id);
  const old = stored && policyOf(stored).gateway === gateway ? [policyOf(stored)] : [];
  const reshaping = [...old, ...others].filter(({ patches }) => !patches.every(setsScalar));
  const ahead = [policy, ...old].map((version) => patchedAhead(base, version, reshaping)).find(Boolean);
  if (ahead) return { input: `the config dump already holds the stored policy ${ahead.id}` };
  const earlier = policiesOn(gateway, withChanges(world.objects, pending)).filter(
    (other) => other.id !== policy.id && inApplyOrder(other, policy) < 0,
  );
  if (base.origin !== "dump") return { input: (await replayOn(base, earlier, world)).config, caveat: base.caveat };
  const unheld = earlier.filter(({ id }) => !others.some((other) => other.id === id));
  const lag = proxiesMayLag(world) ? "a proxy's config, which may not show the latest changes yet" : undefined;
  return { input: replay(base.config, unheld, world.schema).config, caveat: base.caveat ?? lag };
}
