import type { Context } from "../../checks/context.js";
import type { Simulated } from "../../checks/impact.js";
import type { Json } from "../../lib/json.js";
import { submittedRun } from "../../patch/simulation.js";
import type { Schema } from "../../xds/schema.js";
import { changesIn } from "../cel/changes.js";
import { CelTypeError } from "../cel/check.js";
import { chainViolations, routeViolations } from "../cel/each.js";
import { programOf, readsAny, requestValues, type Compiled } from "../cel/variables.js";
import { readsEffect, validationCodes } from "../cel/violation.js";
import { outcomeValues, wholeViolations } from "../cel/whole.js";
import type { Rule, Submission, Violation } from "../rule.js";
import type { Spec } from "../spec.js";

/** One that does not compile is reported as a fault of its guardrail. */
const programsOf = ({ validations = [] }: Spec, schema: Schema): Compiled[] =>
  validations.flatMap((validation) => {
    const program = programOf(validation, schema);
    return program instanceof CelTypeError ? [] : program;
  });

/** The audit knows nothing of the request that stored an object. */
const programsFor = (spec: Spec, { schema, audit }: Context): Compiled[] =>
  programsOf(spec, schema).filter(
    (program) => !audit || !readsAny(program, "requester", "oldObject", "now", "drains", "acknowledged"),
  );

/** Without a simulation, a policy is still held to what needs none. */
function unsimulatedViolations({ policy, policyRun }: Submission, spec: Spec, context: Context): Violation[] {
  const values = requestValues(policy.gateway, context);
  return (policyRun ? [] : programsFor(spec, context))
    .filter((program) => !readsEffect(program) && !readsAny(program, "drains", "acknowledged"))
    .flatMap((program) => wholeViolations(program, values));
}

function simulatedViolations(impact: Simulated, spec: Spec, context: Context): Violation[] {
  const { submitted, simulation, gateway } = impact;
  const run = submittedRun(simulation);
  let changes: Json | undefined;
  const values = {
    ...requestValues(gateway, context),
    ...outcomeValues(impact, context.change),
    changes: () =>
      (changes ??=
        run && changesIn({ ...context, run, gateway, replay: simulation.after, bootstrap: simulation.bootstrap })),
  };
  const violationsOf = (program: Compiled): Violation[] => {
    if (program.subject === "route") return routeViolations(program, values, impact, context);
    if (program.subject === "chain") return chainViolations(program, values, impact);
    return program.subject === "change" || submitted ? wholeViolations(program, values, impact) : [];
  };
  return programsFor(spec, context)
    .flatMap(violationsOf)
    .map((violation) => ({ ...violation, owner: submitted?.id }));
}

/** What the rules about routes and chains have against all that `impact` brings, where they read nothing of a request. */
export function standingViolations(impact: Simulated, spec: Spec, context: Context): Violation[] {
  const validations = programsFor(spec, { ...context, audit: true })
    .filter((program) => program.subject !== "policy" && !readsAny(program, "object", "oldRoute", "oldRoutes"))
    .map(({ validation }) => validation);
  return simulatedViolations(impact, { validations }, context).map((violation) => ({
    ...violation,
    cause: `it does not hold today: ${violation.cause}`,
    excuse: "already-stored",
  }));
}

export const validationsRule: Rule = {
  codes: validationCodes,
  enabledBy: ({ validations = [] }) => validations.length > 0,
  policy: unsimulatedViolations,
  outcome: simulatedViolations,
  needsRun: (spec, schema) => programsOf(spec, schema).some(readsEffect),
};
