import type { Fact } from "../findings/fact.js";
import { isError, type Finding } from "../findings/finding.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { counted, listed } from "../lib/text.js";

export interface Graded {
  readonly fact: Fact;
  readonly finding: Finding;
}

const ranks = { error: 0, warning: 1, info: 2 };

/** Of one guardrail on one gateway. */
const mostViolations = 20;

/**
 * Once a policy is denied for reaching another namespace's config, anything said of its result could describe that
 * config. So a fact is withheld unless it is a guardrail's word on the object alone.
 */
function withoutRevealing(graded: readonly Graded[]): readonly Graded[] {
  if (!graded.some(({ fact, finding }) => fact.trespass && isError(finding))) return graded;
  return graded.filter(({ fact }) => fact.guardrail && (fact.trespass || fact.restsOn.length === 0));
}

/** Whether a finding would only bury the reason for a denial. */
function isNoise({ fact, finding }: Graded, errors: readonly Graded[]): boolean {
  const faults = errors.filter((other) => !other.fact.guardrail);
  if (fact.presumed) return errors.some((other) => !other.fact.presumed);
  if (fact.secondary)
    return faults.some((other) => other.fact.place.startsWith(fact.place) && !other.fact.targetMayCome);
  if (!fact.code.shownOnlyIf || isError(finding)) return false;
  return (fact.code.shownOnlyIf === "admitted" ? errors : faults).length > 0;
}

/** One field can reach every listener, and those that the reader may not see all have one name. */
function withoutEchoes(graded: readonly Graded[]): Finding[] {
  const groups = new Map<string, { readonly first: Finding; more: number }>();
  for (const { fact, finding } of graded) {
    const { code, severity, gateway, policy, guardrail, place, cause } = finding;
    const key = JSON.stringify([code, severity, gateway, policy, guardrail, place, fact.clue?.value ?? cause]);
    const group = groups.get(key);
    if (group) group.more++;
    else groups.set(key, { first: finding, more: 0 });
  }
  return [...groups.values()].map(({ first, more }) =>
    more === 0 ? first : { ...first, cause: `${first.cause}; likewise in ${counted(more, "more place")}` },
  );
}

/** An object that many gateways use, such as an EnvoyProxy, would have the same said of it for each. */
const mostGateways = 5;

/** Beyond the first few gateways with findings of one code and severity, the rest are only named. */
function withoutRepeats(findings: readonly Finding[]): Finding[] {
  const sortOf = ({ code, severity }: Finding): string => `${code} ${severity}`;
  const gateways = new Map<string, Set<GatewayId>>();
  for (const finding of findings)
    if (finding.gateway)
      gateways.set(sortOf(finding), (gateways.get(sortOf(finding)) ?? new Set<GatewayId>()).add(finding.gateway));
  const repeated = new Map([...gateways].flatMap(([sort, all]) => (all.size > mostGateways ? [[sort, [...all]]] : [])));
  return findings.flatMap((finding) => {
    const [first, ...others] = repeated.get(sortOf(finding)) ?? [];
    if (first === undefined) return finding;
    const cause = `${finding.cause}; likewise for ${others.length} more gateways: ${listed(others)}`;
    return finding.gateway === first ? { ...finding, cause } : [];
  });
}

/** The findings to show, errors first. Leaving some out never changes the verdict. */
export function findingsToShow(all: readonly Graded[], audit: boolean | undefined): Finding[] {
  const graded = withoutRevealing(audit ? all.filter(({ fact }) => !fact.code.admissionOnly) : all);
  const errors = graded.filter(({ finding }) => isError(finding));
  const counts = new Map<string, number>();
  const isWithinCount = ({ fact: { guardrail, gateway } }: Graded): boolean => {
    if (!guardrail) return true;
    const key = `${gateway} ${guardrail.name}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return (counts.get(key) ?? 0) <= mostViolations;
  };
  const shown = graded
    .filter(
      (each) => !(each.fact.presumed ?? each.fact.secondary ?? each.fact.code.shownOnlyIf) || !isNoise(each, errors),
    )
    .sort((a, b) => ranks[a.finding.severity] - ranks[b.finding.severity])
    .filter(isWithinCount);
  const mayRepeat = new Set(shown.map(({ fact }) => fact.code)).size < shown.length;
  return mayRepeat ? withoutRepeats(withoutEchoes(shown)) : shown.map(({ finding }) => finding);
}
