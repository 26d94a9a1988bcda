import type { KubeObject } from "../kube/object.js";
import { inApplyOrder, policyOf, type Patch, type Policy } from "../patch/policy.js";
import { policiesOn, targetingOf } from "../patch/targets.js";
import type { RewriteRequest } from "../rewrite/policy.js";
import type { World } from "./ports.js";
import { patchedAhead, replayOn } from "./simulate.js";

/** Such an operation moves and renames nothing, so a dump that holds it still shows where everything was before it. */
const setsScalar = ({ op, path = "", value }: Patch): boolean =>
  (op === "add" || op === "replace") && typeof value !== "object" && !/(^|\/)([-+]?\d*|name)$/.test(path);

/** A mutator sees no age on a `kubectl replace`. */
function inItsPlace(object: KubeObject, stored: KubeObject | undefined): Policy {
  return stored ? { ...policyOf(object), created: policyOf(stored).created } : policyOf(object);
}

/** The config that a policy's first operation finds, or why that is unknown. `stored` is the version that it replaces. */
export async function inputOf(
  object: KubeObject,
  stored: KubeObject | undefined,
  world: World,
  signal: AbortSignal,
): Promise<Pick<RewriteRequest, "input" | "caveat">> {
  const policy = inItsPlace(object, stored);
  const { gateway, target } = policy;
  if (targetingOf(policy, world.objects, world.controller).kind !== "attached")
    return { input: "Envoy Gateway does not patch its target" };
  const lookup = await world.bases.current(gateway, signal);
  if (lookup.kind === "unknown") return { input: lookup.reason };
  if (lookup.kind === "absent") return { input: `Envoy Gateway serves no ${target.kind} ${gateway} yet` };

  const { base } = lookup;
  const others = policiesOn(gateway, world.objects).filter(({ id }) => id !== policy.id);
  const old = stored && policyOf(stored).gateway === gateway ? [policyOf(stored)] : [];
  const reshaping = [...old, ...others].filter(({ patches }) => !patches.every(setsScalar));
  const ahead = [policy, ...old].map((version) => patchedAhead(base, version, reshaping)).find(Boolean);
  if (ahead) return { input: `the config dump already holds the stored policy ${ahead.id}` };
  const earlier = others.filter((other) => inApplyOrder(other, policy) < 0);
  return { input: (await replayOn(base, earlier, world)).config, caveat: base.caveat };
}
