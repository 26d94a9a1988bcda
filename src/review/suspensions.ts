import type { Context } from "../checks/context.js";
import type { Impact, Simulated } from "../checks/impact.js";
import { faultyResources, freshAndStored } from "../checks/refusals/faults.js";
import type { Write } from "../checks/writes.js";
import { isRefusal } from "../envoy/catalogue.js";
import type { Named } from "../envoy/rejections.js";
import { Redactor } from "../findings/redactor.js";
import { guardrailsIn } from "../guardrails/guardrail.js";
import { isOperator } from "../guardrails/privilege/rights.js";
import { selectsChange, selectsPolicy } from "../guardrails/select.js";
import { Budget, LimitExceeded } from "../lib/budget.js";
import { groupBy } from "../lib/lists.js";
import { policyOf, type Policy } from "../patch/policy.js";
import { isApplied, limits, replay, stepsOf, type Step } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import { digestOf, entriesOf } from "../rewrite/entries.js";
import { withSuspended } from "../rewrite/suspended.js";

/*
 * A tenant's operation that loads today can clash with what the platform adds tomorrow, as an alias domain does with a
 * route for that name. Envoy would refuse the whole resource, so one of the two must give way, and it is the tenant's.
 */

/** Operations that can only be suspended together: one, or the drafts of one route table. */
type Unit = readonly Step[];

const isSameResource = (a: Named, b: Named): boolean => a.type === b.type && a.name === b.name;

const freshRefusals = (simulation: Simulation): Named[] =>
  faultyResources(simulation).flatMap((resource) => freshAndStored(resource, simulation).fresh.filter(isRefusal));

/** Only a `restricted` tenant's operations are known to serve nobody else. Another tenant's change never displaces them. */
async function tenantUnits({ simulation, gateway }: Simulated, refused: Named[], context: Context): Promise<Unit[]> {
  const { objects } = context;
  const guardrails = guardrailsIn(objects).filter(
    ({ spec: { profile, action = "Deny" } }) => profile === "restricted" && action === "Deny",
  );
  const steps = stepsOf(simulation.after)
    .filter(isApplied)
    .filter(
      ({ policy, outcome }) =>
        policy !== simulation.submitted &&
        outcome.before !== undefined &&
        refused.some((resource) => isSameResource(resource, outcome)) &&
        guardrails.some((each) => selectsPolicy(each, policy.object, objects)),
    );
  const isByTenant = guardrails.some((each) => selectsChange(each, gateway, context));
  if (steps.length === 0 || (isByTenant && !(await isOperator(gateway, context)))) return [];
  return [...groupBy(steps, ({ policy, patch }) => `${policy.id} ${patch.draft ? patch.name : patch.index}`).values()];
}

function digestsByPolicy(units: readonly Unit[]): Map<Policy, string[]> {
  const digests = new Map<Policy, string[]>();
  for (const { policy, patch } of units.flat())
    digests.set(policy, [...(digests.get(policy) ?? []), digestOf(entriesOf(policy.object)[patch.index] ?? null)]);
  return digests;
}

function without(units: readonly Unit[], simulation: Simulation): Simulation {
  const { before, after, schema } = simulation;
  const suspended = digestsByPolicy(units);
  const policies = after.runs.map(({ policy }) => {
    const digests = suspended.get(policy);
    return digests ? policyOf(withSuspended(policy.object, digests)) : policy;
  });
  const replayed = replay(after.base, policies, schema);
  const changes = replayed.config.changesSince(before.config);
  return { ...simulation, after: replayed, changes, budget: new Budget(limits.stepsPerPolicy) };
}

/** The units that `cures` cannot do without, given that all of them together suffice and none do not. */
async function needed(all: readonly Unit[], cures: (units: readonly Unit[]) => Promise<boolean>): Promise<Unit[]> {
  const found: Unit[] = [];
  let open = all.length;
  do {
    let tooFew = 0;
    while (open - tooFew > 1) {
      const middle = Math.floor((open + tooFew) / 2);
      if (await cures([...found, ...all.slice(0, middle)])) open = middle;
      else tooFew = middle;
    }
    found.push(...all.slice(--open, open + 1));
  } while (open > 0 && !(await cures(found)));
  return found;
}

async function revised(impact: Simulated, context: Context, signal: AbortSignal): Promise<Simulated> {
  const refused = freshRefusals(impact.simulation);
  const units = await tenantUnits(impact, refused, context);
  const refusalsWithout = (some: readonly Unit[]): number => freshRefusals(without(some, impact.simulation)).length;
  const fewest = units.length > 0 ? refusalsWithout(units) : refused.length;
  if (fewest >= refused.length) return impact;
  const culprits = await needed(units, async (some) => {
    await context.pause?.();
    if (signal.aborted) throw new LimitExceeded("the deadline has passed");
    return refusalsWithout(some) <= fewest;
  });
  const simulation = without(culprits, impact.simulation);
  const suspensions = [...digestsByPolicy(culprits)].map(([{ object }, digests]): Write => {
    return { kind: "suspend", policy: object, digests };
  });
  const writes = [...(impact.writes ?? []), ...suspensions];
  return { ...impact, simulation, redactor: new Redactor(simulation), writes };
}

/** For a change that Envoy would refuse: its impact once the tenants' operations that cause that are suspended. */
export async function withSuspensions(impact: Impact, context: Context, signal: AbortSignal): Promise<Impact> {
  if (impact.kind !== "simulated" || context.audit || context.options.suspend === false) return impact;
  try {
    return await revised(impact, context, signal);
  } catch (error) {
    if (error instanceof LimitExceeded) return impact;
    throw error;
  }
}
