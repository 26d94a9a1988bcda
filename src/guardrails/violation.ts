import { severityOf, type Finding } from "../findings/finding.js";
import type { Requester } from "../kube/requester.js";
import type { Severity } from "../lib/code.js";
import { clip } from "../lib/text.js";
import { fitsAny } from "./glob.js";
import type { Guardrail } from "./guardrail.js";
import { isNamed } from "./select.js";
import type { Exception, Spec } from "./spec.js";

/** A finding before its guardrail's exceptions, severities and action have had their say. */
export interface Violation extends Finding {
  /** The names by which an exception lifts it. The last is the one shown. */
  readonly rules: readonly string[];
  /** It is not this change's fault, or this change may not be denied: at most a warning. */
  readonly excused?: boolean;
}

/** Whom a violation is held against. */
export interface Party {
  readonly policy?: string;
  /** `unknown` for the author of a stored policy. */
  readonly requester: Requester | "unknown" | undefined;
  readonly now: number;
  /** In the background audit, whose reports are where an Audit guardrail speaks up. */
  readonly audited?: boolean;
}

const order: readonly (Severity | "ignore")[] = ["ignore", "info", "warning", "error"];

export const stricter = <S extends Severity | "ignore">(a: S, b: S): S =>
  order.indexOf(a) >= order.indexOf(b) ? a : b;

export const milder = (a: Severity, b: Severity): Severity => (stricter(a, b) === a ? b : a);

/** The most that a guardrail makes of anything. */
export const ceilingOf = ({ action = "Deny" }: Spec): Severity =>
  (({ Deny: "error", Warn: "warning", Audit: "info" }) as const)[action];

/** Nothing trustworthy records who wrote a stored policy, so there the names of policies decide alone. */
function covers(exception: Exception, { rules }: Violation, { policy, requester }: Party): boolean {
  const { policies, users, groups } = exception;
  const byRequester = requester === "unknown" ? policies !== undefined : isNamed(exception, requester);
  return (
    (!exception.rules || exception.rules.some((rule) => rules.includes(rule))) &&
    (!policies || (policy !== undefined && fitsAny(policies, policy))) &&
    (users || groups ? byRequester : policies !== undefined)
  );
}

export function findingOf({ name, spec }: Guardrail, violation: Violation, party: Party): Finding | undefined {
  const { rules, excused, ...finding } = violation;
  const rule = rules.at(-1);
  const label = `guardrail ${name}${rule ? `, rule ${rule}` : ""}`;
  const exceptions = rule ? (spec.exceptions ?? []).filter((exception) => covers(exception, violation, party)) : [];
  const granted = exceptions.find(({ expires }) => expires === undefined || Date.parse(expires) > party.now);
  if (granted) {
    const cause = `${label}: an exception applies${granted.expires ? ` until ${granted.expires}` : ""}: ${clip(granted.reason, 200)}`;
    return { code: "PW650", gateway: finding.gateway, policy: party.policy, place: "spec", cause };
  }
  const wanted = spec.severities?.[finding.code] ?? severityOf(finding);
  if (wanted === "ignore") return undefined;
  const expired = exceptions[0] ? ` (its exception expired at ${exceptions[0].expires})` : "";
  const ceiling = party.audited ? stricter(ceilingOf(spec), "warning") : ceilingOf(spec);
  const severity = milder(milder(wanted, ceiling), excused ? "warning" : "error");
  return { ...finding, severity, cause: `${label}: ${finding.cause}${expired}` };
}
