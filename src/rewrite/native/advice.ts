import type { Finding } from "../../findings/finding.js";
import { listed } from "../../lib/text.js";
import { placeOf } from "../../patch/policy.js";
import { isApplied, type Run } from "../../patch/replay.js";
import type { Cluster } from "../trial.js";
import { nativeChanges, nativeField } from "./changes.js";

/** Each native field is advised once, at the first operation that it could stand in for. */
export function nativeAdvice({ steps, policy, input }: Run, cluster: Cluster): Finding[] {
  const advised = new Set<string>();
  return steps.filter(isApplied).flatMap(({ patch, outcome }): Finding[] => {
    // No native field reaches a resource that the policy made itself, or stands in for a whole one.
    if (!input.first(outcome.type, patch.name) || !(patch.path || patch.jsonPath)) return [];
    const { settings, filters } = nativeChanges(outcome, cluster);
    const fresh = [...new Set([...settings.map(nativeField), ...filters])].filter((field) => !advised.has(field));
    if (fresh.length === 0) return [];
    for (const field of fresh) advised.add(field);
    const isExact = filters.length === 0 && settings.every(({ setting }) => setting.convert);
    return [
      {
        code: "PW740",
        gateway: policy.gateway,
        policy: policy.id,
        place: placeOf(patch),
        cause: `Envoy Gateway has a ${isExact ? "field" : "similar feature"} for this: ${listed(fresh, 3)}`,
        fix: isExact
          ? 'set it there instead; "patchwarden migrate" writes it'
          : "use it instead, if it does what you need",
      },
    ];
  });
}
