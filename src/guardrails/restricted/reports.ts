import { AffectedRoutes } from "../../checks/affected-routes.js";
import type { Context } from "../../checks/context.js";
import type { Redactor } from "../../findings/redactor.js";
import { policyOf } from "../../patch/policy.js";
import { isApplied, stepsOf, type Step } from "../../patch/replay.js";
import type { Simulation } from "../../patch/simulation.js";
import type { Shift } from "../../traffic/compare/shifts.js";
import type { RunningFilter } from "../../traffic/table/types.js";
import { elementsAt } from "../../traffic/walk.js";
import { resolve } from "../../xds/address.js";
import type { IsTenant } from "./comparison.js";

/** The routes that the same befalls, in the order in which they were found. */
export function grouped<T extends { readonly shift: Shift }>(
  found: readonly T[],
  keyOf: (one: T) => string,
  redactor: Redactor,
): { first: T; routes: AffectedRoutes }[] {
  const groups = new Map<string, { first: T; routes: AffectedRoutes }>();
  for (const one of found) {
    const group = groups.get(keyOf(one)) ?? { first: one, routes: new AffectedRoutes(redactor) };
    groups.set(keyOf(one), group);
    group.routes.add(one.shift);
  }
  return [...groups.values()];
}

/**
 * How near an operation came to a shift: at its host name, at the route that now takes it, at the
 * one that did, or at their host.
 */
function nearness(step: Step, { site, before, after }: Shift): number {
  if (!isApplied(step) || step.outcome.type !== "RouteConfiguration") return 0;
  const { touches, after: table } = step.outcome;
  const ranks = touches.map(({ address }): number => {
    const { host, route } = elementsAt(address);
    if (!host || ![site.before, site.after].some((arrival) => arrival.host?.name === host.name)) return 0;
    if (address[2] === "domains" && [resolve(table, address)].flat().includes(site.name)) return 4;
    if (route && after && route.name === after.name) return 3;
    return route && before && route.name === before.name ? 2 : 1;
  });
  return ranks.reduce((a, b) => Math.max(a, b), 0);
}

/**
 * The tenant's operation that most likely brings a shift about. One that names the guard goes before one of the
 * submitted policy, and that before the nearest.
 */
export function stepBehind(
  { shift, guard }: { readonly shift: Shift; readonly guard?: RunningFilter },
  { after, submitted }: Simulation,
  isTenant: IsTenant,
): Step | undefined {
  let best: { step: Step; rank: number } | undefined;
  for (const step of stepsOf(after)) {
    if (!isTenant(step.policy.namespace)) continue;
    const near = nearness(step, shift);
    const namesGuard =
      near > 0 && guard !== undefined && JSON.stringify(step.patch).replaceAll("~1", "/").includes(guard.name);
    const rank = near > 0 ? 16 * Number(namesGuard) + 8 * Number(step.policy === submitted) + near : 0;
    if (rank > 0 && rank >= (best?.rank ?? 0)) best = { step, rank };
  }
  return best?.step;
}

/** In an audit and in a commit, the other policy gets a review of its own. */
export const isForAnotherReview = (step: Step | undefined, { submitted }: Simulation, context: Context): boolean =>
  step !== undefined &&
  step.policy !== submitted &&
  (context.audit === true ||
    (context.alongside ?? []).some(
      ({ after }) => after?.kind === step.policy.object.kind && policyOf(after).id === step.policy.id,
    ));
