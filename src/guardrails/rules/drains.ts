import { drainsIn } from "../../checks/drains.js";
import type { Drain, LiveListeners } from "../../envoy/drains.js";
import { annotation, apiGroup, type Change } from "../../kube/object.js";
import { defineCodes } from "../../lib/code.js";
import { clip, counted } from "../../lib/text.js";
import { countsDrains } from "../../xds/counters.js";
import { commonCodes, unchecked } from "../common.js";
import type { Rule, Violation } from "../rule.js";
import type { Spec } from "../spec.js";

const codes = defineCodes({
  PW640: {
    severity: "error",
    category: "guardrail",
    rule: "drains",
    title: "drain cuts too many connections",
    detail: "More are open than `drains.maxConnections`.",
  },
  PW641: {
    severity: "error",
    category: "guardrail",
    rule: "drains",
    title: "drain overlaps an earlier one",
    detail: "An earlier generation is still draining.",
  },
});

const key = "acknowledge-drain";

/** Old filter chains are counted for the proxy as a whole, and never dumped. */
const isDraining = ({ dump, stats }: LiveListeners, listener: string): boolean =>
  dump.listeners.get(listener)?.draining !== undefined ||
  (stats?.get("listener_manager.total_filter_chains_draining") ?? 0) > 0;

/** The annotation counts only in the write that sets or changes it, so a forgotten one acknowledges nothing later. */
export function acknowledgementIn({ before, after }: Change): string | undefined {
  const [was, reason] = [before, after].map((object) => object && annotation(object, key));
  return reason && reason !== was ? reason : undefined;
}

function drainViolations(
  { maxConnections, forbidOverlap }: NonNullable<Spec["drains"]>,
  drains: readonly Drain[],
  proxies: readonly LiveListeners[],
  change: Change,
): Violation[] {
  if (drains.length === 0) return [];
  const reason = acknowledgementIn(change);
  const acknowledge =
    change.before && annotation(change.before, key)
      ? `give the annotation ${apiGroup}/${key} a new value`
      : `set the annotation ${apiGroup}/${key} to your reason`;
  const about = { rules: ["drains"] };
  const open = drains.reduce((sum, { connections }) => sum + (connections ?? 0), 0);
  const violations: Violation[] = [];
  if (maxConnections !== undefined && open > maxConnections) {
    const bound = drains.some(({ scope }) => scope === "filter-chains") ? "up to " : "";
    const cause = `it would drain ${bound}${counted(open, "open connection")}, more than ${maxConnections}`;
    violations.push({ ...about, code: codes.PW640, cause, fix: `wait for a quieter time, or ${acknowledge}` });
  }
  if (forbidOverlap && drains.some(({ listener }) => proxies.some((proxy) => isDraining(proxy, listener)))) {
    const cause = "it would start a drain while an earlier generation is still draining";
    violations.push({ ...about, code: codes.PW641, cause, fix: `wait for that to end, or ${acknowledge}` });
  }
  const uncounted = maxConnections !== undefined && drains.some(({ connections }) => connections === null);
  const blind = proxies.length === 0 || proxies.some((proxy) => proxy.stats && !countsDrains(proxy));
  if (violations.length === 0 && (uncounted || (forbidOverlap && blind))) {
    const cause = `it would drain a listener, and the proxies' ${uncounted ? "connection counts" : "listeners"} are not known`;
    violations.push({
      ...about,
      code: commonCodes.PW690,
      cause,
      fix: `let patchwarden read the proxies, or ${acknowledge}`,
    });
  }
  return violations.length > 0 && reason
    ? [{ ...about, code: commonCodes.PW650, cause: `the drain is acknowledged: ${clip(reason)}` }]
    : violations;
}

export const drainsRule: Rule = {
  codes,
  enabledBy: ({ drains }) => drains !== undefined,
  gateway(impact, spec, { change, audit }) {
    if (impact.kind !== "simulated") return unchecked("drains", impact, spec);
    const staying = impact.live.proxies.filter(({ terminating }) => !terminating);
    return spec.drains && !audit ? drainViolations(spec.drains, drainsIn(impact), staying, change) : [];
  },
};
