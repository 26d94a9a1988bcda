import type { Context } from "../checks/context.js";
import { doubtFact } from "../checks/coverage.js";
import type { Doubt, Impact, Simulated } from "../checks/impact.js";
import { driftedCopies, landsOnDrift } from "../checks/proxies.js";
import { checkSimulation } from "../checks/run.js";
import type { Fact } from "../findings/fact.js";
import { overlap, premisesAt, wholeConfig, type Premise } from "../findings/premises.js";
import { Redactor } from "../findings/redactor.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { Budget } from "../lib/budget.js";
import { placeOf, type Policy } from "../patch/policy.js";
import { isApplied, limits, replay, type Step } from "../patch/replay.js";
import { submittedSteps } from "../patch/simulation.js";
import { pathOf } from "../xds/address.js";
import { influenceOfKind } from "./influence.js";
import type { Base, World } from "./ports.js";
import { laggingParts } from "./recent-changes.js";
import type { Proxy } from "../xds/proxy.js";

/* Never deny on a guess: the reasons for which what a review was given may not be what the cluster has. */

/** `readAt` is when the proxies were read, which is the moment at which they must have caught up. */
export function doubtsAbout(gateway: GatewayId, base: Base | undefined, world: World, readAt = world.now): Doubt[] {
  const doubts: Doubt[] = [];
  if (base?.caveat) doubts.push({ source: base.caveat, unsettles: base.unsettled ?? wholeConfig });
  if (base?.origin === "dump") {
    const unsettles = laggingParts(gateway, { now: Math.min(readAt, world.now), changedAt: world.changedAt });
    doubts.push({ source: "a proxy's config, which may not show the latest changes yet", unsettles });
  }
  if (world.staleness) {
    const { kinds, reason } = world.staleness;
    const unsettles = [...new Set(kinds.flatMap((kind) => influenceOfKind(kind, gateway, world)))];
    doubts.push({ source: `stored objects that may be out of date (${reason})`, unsettles });
  }
  return doubts.filter(({ unsettles }) => unsettles.length > 0);
}

function premisesOfStep({ patch: { type = "Listener" }, outcome }: Step): readonly Premise[] {
  if (outcome.kind !== "applied" || type !== "Listener") return premisesAt(type);
  return outcome.touches.flatMap(({ address }) => premisesAt(type, pathOf(address)));
}

/** Says which doubt the verdict on a gateway depends on, if any does. `facts` are that gateway's. */
export function doubtFacts(impact: Impact, facts: readonly Fact[]): Fact[] {
  if (impact.doubts.length === 0) return [];
  const steps = impact.kind === "simulated" ? submittedSteps(impact.simulation) : [];
  const edited = impact.submitted ? steps.flatMap(premisesOfStep) : wholeConfig;
  const faults = facts.filter(({ code }) => code.severity === "error").flatMap(({ restsOn }) => restsOn);
  const relied: Premise[] = ["targets", "rules", ...edited, ...faults];
  const doubt = impact.doubts.find(({ unsettles }) => overlap(unsettles, relied));
  return doubt ? [doubtFact(doubt, impact)] : [];
}

/** What the checks find when the submitted policy is applied to the config that a proxy runs. */
async function factsOnProxy({ dump }: Proxy, impact: Simulated, submitted: Policy, context: Context): Promise<Fact[]> {
  const before = replay(dump.config, [], context.schema);
  const after = replay(dump.config, [submitted], context.schema);
  const changes = after.config.changesSince(before.config);
  const budget = new Budget(limits.stepsPerPolicy);
  const simulation = { ...impact.simulation, before, after, changes, budget, settled: undefined, running: undefined };
  const onProxy = { ...impact, simulation, redactor: new Redactor(simulation), live: { proxies: [], problems: [] } };
  return (await checkSimulation(onProxy, context)).facts;
}

/**
 * The faults that may be due to drift: their operation lands where a proxy differs from the simulation, and on that
 * proxy's own config it has no fault. One that shows on every proxy too is not among them.
 */
export async function driftedFacts(impact: Impact, facts: readonly Fact[], context: Context): Promise<Fact[]> {
  const { submitted } = impact;
  const faults = facts.filter(({ code, restsOn }) => code.severity === "error" && overlap(restsOn, wholeConfig));
  if (impact.kind !== "simulated" || !submitted || faults.length === 0) return [];
  const onProxies = new Map<Proxy, Fact[]>();
  const drifted: Fact[] = [];
  for (const step of submittedSteps(impact.simulation).filter(isApplied)) {
    const isOfStep = ({ place }: Fact): boolean => place.startsWith(placeOf(step.patch));
    if (!faults.some(isOfStep)) continue;
    for (const { proxy, drifts } of driftedCopies(step.outcome.type, step.outcome.name, impact, context)) {
      if (!drifts.some((drift) => landsOnDrift(step, drift))) continue;
      const there = onProxies.get(proxy) ?? (await factsOnProxy(proxy, impact, submitted, context));
      onProxies.set(proxy, there);
      if (!there.some((fact) => fact.code.severity === "error" && !fact.excuse && isOfStep(fact)))
        drifted.push(...faults.filter(isOfStep));
    }
  }
  return drifted;
}
