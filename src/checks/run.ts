import type { Fact } from "../findings/fact.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { LimitExceeded } from "../lib/budget.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Impact } from "./impact.js";
import { checks } from "./index.js";

interface Hook<Run> extends Pick<Check, "restsOn"> {
  readonly run: Run;
}

/** Taken out once, since checks have many shapes and reading a member of each is slow. */
function hooksNamed<K extends "simulated" | "gateway" | "object">(name: K): Hook<NonNullable<Check[K]>>[] {
  return checks.flatMap(({ [name]: run, restsOn }) => (run ? { run, restsOn } : []));
}

const [simulatedHooks, gatewayHooks, objectHooks] = [
  hooksNamed("simulated"),
  hooksNamed("gateway"),
  hooksNamed("object"),
];

function addFacts(
  facts: Fact[],
  reports: readonly Report[],
  { restsOn }: Pick<Check, "restsOn">,
  gateway?: GatewayId,
): void {
  for (const report of reports) facts.push({ gateway, ...report, restsOn: report.restsOn ?? restsOn });
}

/** A check that goes past the limits ends the simulation, so the impact comes back with the facts. */
export async function checkSimulation(impact: Impact, context: Context): Promise<{ impact: Impact; facts: Fact[] }> {
  const facts: Fact[] = [];
  if (impact.kind !== "simulated") return { impact, facts };
  const { gateway, submitted, live, doubts } = impact;
  try {
    for (const check of simulatedHooks) {
      const reports = check.run(impact, context);
      addFacts(facts, reports instanceof Promise ? await reports : reports, check, gateway);
    }
    return { impact, facts };
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    return { impact: { kind: "over-limit", reason: error.message, gateway, submitted, live, doubts }, facts };
  }
}

/** Impacts in batches, each of which may still be on its way. */
export type Batches = Iterable<readonly Impact[] | Promise<readonly Impact[]>>;

/** Runs every check. */
export async function runChecks(batches: Batches, context: Context): Promise<{ impacts: Impact[]; facts: Fact[] }> {
  const impacts: Impact[] = [];
  const facts: Fact[] = [];
  for (const batch of batches) {
    for (const each of await batch) {
      const { impact, facts: simulated } = await checkSimulation(each, context);
      impacts.push(impact);
      facts.push(...simulated);
      for (const check of gatewayHooks) {
        const reports = check.run(impact, context);
        addFacts(facts, reports instanceof Promise ? await reports : reports, check, impact.gateway);
      }
    }
  }
  for (const check of objectHooks) {
    const reports = check.run(context, impacts);
    addFacts(facts, reports instanceof Promise ? await reports : reports, check);
  }
  return { impacts, facts };
}
