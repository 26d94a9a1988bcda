import { ruleCodes, type Scene } from "../guardrails/breach.js";
import { contentOf, judgesOperations, operationBreaches, type StepBreach } from "../guardrails/effect.js";
import { fitsAny } from "../guardrails/glob.js";
import { guardrailsIn, type Guardrail } from "../guardrails/guardrail.js";
import { limitViolations } from "../guardrails/limits.js";
import { setsOnlyRequired } from "../guardrails/require/manifest.js";
import { requirementsOf } from "../guardrails/require/requirement.js";
import { selectsGateway, selectsPolicy } from "../guardrails/select.js";
import type { Spec } from "../guardrails/spec.js";
import type { Violation } from "../guardrails/violation.js";
import { apiGroup, subjectOf } from "../kube/object.js";
import { withChanges } from "../kube/store.js";
import { LimitExceeded } from "../lib/budget.js";
import { equal } from "../lib/json.js";
import { listed } from "../lib/text.js";
import { placeOf, policyKind, policyOf, type Patch, type Policy } from "../patch/policy.js";
import { isApplied, type Run, type Step } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import { annotationPlace, templateUsedBy } from "../rewrite/annotations.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

function sceneOf(
  simulation: Simulation | undefined,
  side: "before" | "after",
  id: string,
  world: World,
): Scene | undefined {
  const run = simulation?.[side].runs.find(({ policy }) => policy.id === id);
  if (!simulation || !run) return undefined;
  const { gateway, bootstrap } = simulation;
  const { objects, controller, schema } = world;
  return { objects, controller, schema, gateway, bootstrap, replay: simulation[side], run };
}

/** Tells the operations that only set what a guardrail requires of this gateway. */
function requiredOn({ gateway, simulation }: Judgement, { objects, schema }: World): (patch: Patch) => boolean {
  const site = { gateway, bootstrap: simulation?.bootstrap };
  const requirements = guardrailsIn(objects)
    .filter((each) => each.spec.require && each.spec.action !== "Audit" && selectsGateway(each, gateway, objects))
    .flatMap(({ spec }) => requirementsOf(spec, schema));
  return (patch) => requirements.some((requirement) => setsOnlyRequired(patch, requirement, site));
}

/** Work that is past the limits gives `undefined`. */
function withinLimits<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof LimitExceeded) return undefined;
    throw error;
  }
}

/** Each breach of `steps`, and whether the same policy had it before the change. */
function breachesIn(
  spec: Spec,
  steps: readonly Step[],
  scene: Scene,
  earlier?: Scene,
): [StepBreach, boolean][] | undefined {
  const breaches = withinLimits(() => operationBreaches(spec, scene, steps));
  const stored = breaches?.length && earlier ? withinLimits(() => operationBreaches(spec, earlier)) : undefined;
  const known = new Set(stored?.map(contentOf));
  return breaches?.map((breach) => [breach, known.size > 0 && known.has(contentOf(breach))]);
}

const dormant = (place: string, why: string, fix: string, excused: boolean): Violation => ({
  code: "PW601",
  rules: ["dormant"],
  place,
  cause: `${why}, so nobody can tell what it will do later`,
  fix,
  excused,
});

const textOf = (patch: Patch): string => JSON.stringify({ ...patch, index: 0 });

function dormantSteps(steps: readonly Step[], earlier: Run | undefined): Violation[] {
  const failed = steps.filter((step) => !isApplied(step));
  if (failed.length === 0) return [];
  const known = new Set(earlier?.steps.filter((step) => !isApplied(step)).map(({ patch }) => textOf(patch)));
  return failed.map(({ patch, outcome }) => {
    // What follows an operation that is past the limits is never simulated, so it cannot count as known.
    const excused = outcome.kind !== "limit" && known.has(textOf(patch));
    const fix = `create its target first, or remove it; ${apiGroup}/await-target does not lift this rule`;
    return dormant(placeOf(patch), "this operation does not apply now", fix, excused);
  });
}

async function templateViolations(
  { templates }: Spec,
  policy: Policy,
  scene: Scene | undefined,
  world: World,
): Promise<Violation[]> {
  if (!templates) return [];
  const name = templateUsedBy(policy.object);
  const about = { code: "PW624", rules: ["templates"] } as const;
  if (name === undefined || !fitsAny(templates.allow, name)) {
    const fix = `set ${apiGroup}/template to one of: ${listed(templates.allow, 10) || "(none is allowed)"}`;
    return [{ ...about, place: annotationPlace("template"), cause: "it is not made from an allowed template", fix }];
  }
  if (!scene || (await (await import("../rewrite/faithful.js")).isFaithfulExpansion(scene.run, world))) return [];
  const cause = "its operations are not exactly what its template gives";
  return [
    { ...about, place: "spec.jsonPatches", cause, fix: "remove its own operations and merges, and apply it again" },
  ];
}

/** What a guardrail has against the policy that is being created or updated. */
export async function submittedViolations(
  { spec }: Guardrail,
  policy: Policy,
  { change, requester, stored }: ReviewRequest,
  judgement: Judgement,
  world: World,
): Promise<Violation[]> {
  const { gateway, simulation } = judgement;
  const old = change.before && policyOf(change.before);
  const sameSpec = equal(change.before?.spec, policy.object.spec);
  const [scene, earlier] = [
    sceneOf(simulation, "after", policy.id, world),
    sceneOf(simulation, "before", policy.id, world),
  ];
  const isRequired = requiredOn(judgement, world);
  const onlyRequired = policy.patches.length > 0 && policy.patches.every(isRequired);
  const steps = scene?.run.steps.filter(({ patch }) => !isRequired(patch)) ?? [];

  const cel = spec.validations?.length ? await import("../guardrails/cel/validations.js") : undefined;
  const subject = { object: policy.object, oldObject: change.before, gateway, scene };
  const validations = withinLimits(
    () =>
      cel?.validationViolations(
        spec.validations ?? [],
        { ...subject, requester: stored ? "unknown" : requester },
        world.schema,
      ) ?? [],
  );
  const breaches = scene ? breachesIn(spec, steps, scene, earlier) : [];
  const templates = onlyRequired ? [] : await templateViolations(spec, policy, scene, world);
  const violations = [
    ...(breaches ?? []).map(([{ rule, step, cause, fix }, excused]): Violation => ({
      code: ruleCodes[rule],
      rules: [rule],
      place: placeOf(step.patch),
      cause: excused ? `${cause} (as in the stored version)` : cause,
      fix,
      excused,
    })),
    ...limitViolations(spec, policy, old),
    ...templates.map((violation) => ({ ...violation, excused: sameSpec })),
    ...(validations ?? []),
  ];
  if (!breaches || !validations)
    return [
      ...violations,
      dormant("spec.jsonPatches", "its effect is too large to judge", "split the policy", sameSpec),
    ];

  const needsEffect = judgesOperations(spec) || spec.templates || cel?.needEffect(spec.validations ?? [], world.schema);
  if (!needsEffect) return violations;
  if (scene) return [...violations, ...dormantSteps(steps, earlier?.run)];
  if (policy.patches.every(isRequired)) return violations;
  const why = "its effect on its target cannot be computed now";
  return [
    ...violations,
    dormant("spec.targetRef", why, "apply it once its target is served and patchwarden has that config", sameSpec),
  ];
}

/** What the change makes other stored policies do. Only their own namespace is denied for it: nobody else can mend them. */
export async function storedViolations(
  guardrail: Guardrail,
  { change, stored }: ReviewRequest,
  judgement: Judgement,
  current: World,
): Promise<Violation[]> {
  const { simulation } = judgement;
  if (!simulation || stored || !judgesOperations(guardrail.spec)) return [];
  const subject = subjectOf(change);
  const world = subject.kind === policyKind ? current : { ...current, objects: withChanges(current.objects, [change]) };
  const isRequired = requiredOn(judgement, world);
  const sameBase = simulation.before.base === simulation.after.base;
  const violations: Violation[] = [];
  for (const { policy, steps } of simulation.after.runs) {
    if (policy === simulation.submitted || !selectsPolicy(guardrail, policy.object, world.objects)) continue;
    const [scene, earlier] = [
      sceneOf(simulation, "after", policy.id, world),
      sceneOf(simulation, "before", policy.id, current),
    ];
    const moved = steps.filter(
      (step, at) =>
        isApplied(step) && !(sameBase && step.outcome === earlier?.run.steps[at]?.outcome) && !isRequired(step.patch),
    );
    if (!scene || moved.length === 0) continue;
    const own = policy.namespace === subject.metadata.namespace;
    const about = { code: "PW617", policy: policy.id, excused: !own } as const;
    const fix = own ? "change or delete that policy first" : "tell its owner or the cluster's operator";
    const breaches = breachesIn(guardrail.spec, moved, scene, earlier);
    if (!breaches) {
      const cause = `the effect of policy ${policy.id} would be too large to judge`;
      violations.push({ ...about, rules: ["dormant"], place: `EnvoyPatchPolicy ${policy.id} spec`, cause, fix });
    }
    for (const [{ rule, step, cause }, known] of breaches ?? []) {
      if (known || rule === "positions") continue;
      const place = `EnvoyPatchPolicy ${policy.id} ${placeOf(step.patch)}`;
      violations.push({
        ...about,
        rules: [rule],
        place,
        cause: `after this change, policy ${policy.id} breaks it: ${cause}`,
        fix,
      });
    }
    await world.pause?.();
  }
  return violations;
}
