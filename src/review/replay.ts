import type { GatewayId } from "../kube/gateway-id.js";
import { equal, type JsonObject } from "../lib/json.js";
import { inApplyOrder, type Policy } from "../patch/policy.js";
import { isApplied, replay, replayInSlices, type Replay } from "../patch/replay.js";
import { appliedPoliciesOn } from "../patch/targets.js";
import type { Proxy } from "../xds/proxy.js";
import type { Base, BaseLookup, World } from "./ports.js";

/** About 20 ms of work. */
const stepsBetweenPauses = 200_000;

/** A dump already holds the stored policies. Those that change nothing when applied again are replayed, for their trace. */
function replayable(base: Base, stored: readonly Policy[], { schema, pending }: World): readonly Policy[] {
  if (base.origin !== "dump") return stored;
  return stored.filter(
    (policy) =>
      pending?.has(policy.object) ||
      replay(base.config, [policy], schema).runs[0]?.steps.every(
        (step) => isApplied(step) && equal(step.outcome.before, step.outcome.after),
      ),
  );
}

function including(submitted: Policy, stored: readonly Policy[]): Policy[] {
  const others = stored.filter(({ id }) => id !== submitted.id);
  return others.toSpliced(others.findLastIndex((policy) => inApplyOrder(policy, submitted) < 0) + 1, 0, submitted);
}

/** Applies a gateway's `stored` policies to its base, with `submitted` in its place among them. */
export function replayOn(base: Base, stored: readonly Policy[], world: World, submitted?: Policy): Promise<Replay> {
  const policies = replayable(base, stored, world);
  return runWithPauses(
    replayInSlices(base.config, submitted ? including(submitted, policies) : policies, world.schema),
    world,
  );
}

/** For the stored policies less one. Not cached: one replay for each policy would take quadratic memory. */
export const replayOnce = (base: Base, stored: readonly Policy[], world: World): Promise<Replay> =>
  runWithPauses(replayInSlices(base.config, replayable(base, stored, world), world.schema, false), world);

async function runWithPauses(work: Generator<number, Replay>, world: World): Promise<Replay> {
  for (let spent = 0; ;) {
    const next = work.next();
    if (next.done) return next.value;
    spent += next.value;
    if (spent < stepsBetweenPauses) continue;
    spent = 0;
    await world.pause?.();
  }
}

/** The stored policy, if any, that keeps a dump from serving as the base for `policy`: it edits the same resource, and no earlier. */
export function patchedAhead(base: Base, policy: Policy, stored: readonly Policy[]): Policy | undefined {
  if (base.origin !== "dump") return undefined;
  const targets = new Set(policy.patches.map(({ type, name }) => `${type} ${name}`));
  return stored.find(
    (other) =>
      (other.id === policy.id || inApplyOrder(policy, other) < 0) &&
      other.patches.some(({ type, name }) => targets.has(`${type} ${name}`)),
  );
}

export type Current =
  Exclude<BaseLookup, { kind: "found" }> | { readonly kind: "found"; readonly base: Base; readonly replay: Replay };

/** A gateway's config as the stored objects make it. */
export async function currentConfig(gateway: GatewayId, world: World, signal: AbortSignal): Promise<Current> {
  const lookup = await world.bases.current(gateway, signal);
  if (lookup.kind !== "found") return lookup;
  const stored = appliedPoliciesOn(gateway, world);
  return { ...lookup, replay: await replayOn(lookup.base, stored, world) };
}

/** A running proxy's bootstrap is the better witness, unless a rollout is replacing that proxy. */
export const bootstrapOf = (base: Base, proxies: readonly Proxy[]): JsonObject | undefined =>
  [...proxies.filter(({ terminating }) => !terminating), ...proxies].find(({ dump }) => dump.bootstrap)?.dump
    .bootstrap ?? base.bootstrap;
