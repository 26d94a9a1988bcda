import { wholeConfig } from "../findings/premises.js";
import { defineCodes } from "../lib/code.js";
import { listed } from "../lib/text.js";
import type { Environment } from "../patch/environment.js";
import { placeOf } from "../patch/policy.js";
import { isApplied, type Run } from "../patch/replay.js";
import { submittedRun } from "../patch/simulation.js";
import { nativeChanges, nativeField } from "../rewrite/native/changes.js";
import { isForRoutes } from "../traffic/table/attached.js";
import type { Check, Report } from "./check.js";

const codes = defineCodes({
  PW740: {
    severity: "warning",
    category: "advice",
    title: "native setting available",
    detail: "Envoy Gateway has a field for what the operation sets. Unlike a patch, it holds across upgrades.",
    shownOnlyIf: "correct",
  },
});

/** Whether a route's policy of this kind could take the place of a Gateway's, with all that it protects. */
const replacesWider = (kind: string, { objects }: Environment): boolean =>
  (kind === "SecurityPolicy" || kind === "BackendTrafficPolicy") && !objects.list(kind).every(isForRoutes);

/** Each native field is advised once, at the first operation that it could stand in for. */
function nativeAdvice({ steps, policy, input }: Run, environment: Environment): Report[] {
  const advised = new Set<string>();
  return steps.filter(isApplied).flatMap(({ patch, outcome }): Report[] => {
    // No native field reaches a resource that the policy made itself, or stands in for a whole one.
    if (!input.first(outcome.type, patch.name) || !(patch.path || patch.jsonPath)) return [];
    const { settings, filters } = nativeChanges(outcome, environment);
    const fresh = [...new Set([...settings.map(nativeField), ...filters])].filter((field) => !advised.has(field));
    if (fresh.length === 0) return [];
    for (const field of fresh) advised.add(field);
    const isExact = filters.length === 0 && settings.every(({ setting }) => setting.convert);
    const caution = fresh.some((field) => replacesWider(field.split(" ")[0] ?? "", environment))
      ? " (on a route with mergeType: StrategicMerge, or it replaces the Gateway's policy)"
      : "";
    return [
      {
        code: codes.PW740,
        owner: policy.id,
        place: placeOf(patch),
        cause: `Envoy Gateway has a ${isExact ? "field" : "similar feature"} for this: ${listed(fresh, 3)}`,
        fix: isExact
          ? `set it there instead${caution}; "patchwarden migrate" writes it where it can`
          : `use it instead${caution}, if it does what you need`,
      },
    ];
  });
}

export const nativeSettingCheck: Check = {
  codes,
  restsOn: wholeConfig,
  gateway(impact, context) {
    const run = impact.kind === "simulated" ? submittedRun(impact.simulation) : undefined;
    return run ? nativeAdvice(run, context) : [];
  },
};
