import type { Enforcement, Fact } from "../findings/fact.js";
import type { Finding, Reason } from "../findings/finding.js";
import type { Severity } from "../lib/code.js";

/* The verdict rules of docs/verdicts.md. Nothing else sets a severity. */

/** What a grade depends on, besides the fact. */
export interface Circumstances {
  /** `unchanged` is an update that leaves spec, labels and our annotations alone. Nothing may hold up a `cleanup`. */
  readonly operation?: "write" | "unchanged" | "delete" | "cleanup";
  /** The policy, or its requester, may wait for a target. */
  readonly mayWait?: boolean;
  /** Flux dry-runs a whole commit before it applies any, so a denial there would also hold back the cure. */
  readonly gitOpsDryRun?: boolean;
  /** The operator denies what cannot be verified. */
  readonly failClosed?: boolean;
  /** Nothing is yet to come, as in a pull request. */
  readonly wholeResult?: boolean;
  /** In the background audit, whose reports are where an Audit guardrail speaks up. */
  readonly audit?: boolean;
  /** Whether something that the fact rests on is in doubt. */
  readonly inDoubt?: boolean;
  /** The guardrails that select this change, whose `severities` and `failurePolicy` apply to the checks' facts too. */
  readonly guardrails?: readonly (Omit<Enforcement, "name"> & { readonly profile?: string })[];
}

interface Grade {
  readonly severity: Severity | "ignore";
  readonly reason: Reason;
}

const ranks = { ignore: 0, info: 1, warning: 2, error: 3 };

const stricter = (a: Grade, b: Grade): Grade => (ranks[b.severity] > ranks[a.severity] ? b : a);

const atMost = (wanted: Grade, ceiling: Grade | undefined): Grade =>
  ceiling && ranks[ceiling.severity] < ranks[wanted.severity] ? ceiling : wanted;

const warningFor = (reason: Reason | undefined): Grade | undefined => reason && { severity: "warning", reason };

/** Why this kind of request is not denied for the fact. Denying it could strand an object, and with it a namespace. */
function exemption({ deniesDelete }: Fact, { operation = "write" }: Circumstances): Reason | undefined {
  if (operation === "write" || (operation === "delete" && deniesDelete)) return undefined;
  return operation === "unchanged" ? "unchanged" : "delete";
}

/** Why the fact is not held against the change. */
function excuseFor(fact: Fact, { mayWait, inDoubt, gitOpsDryRun }: Circumstances): Reason | undefined {
  if (fact.excuse) return fact.excuse;
  if (fact.targetMayCome && mayWait) return "awaits-target";
  if (inDoubt && fact.code.category !== "unverified" && !fact.guardrail?.strict) return "in-doubt";
  return fact.commitMayFix && gitOpsDryRun ? "gitops-dry-run" : undefined;
}

function ceilingOf({ action = "Deny" }: Pick<Enforcement, "action">, audit?: boolean): Grade {
  const severity = action === "Deny" ? "error" : action === "Warn" || audit ? "warning" : "info";
  return { severity, reason: "guardrail-action" };
}

const failedClosed: Grade = { severity: "error", reason: "fail-closed" };

const isUnverified = ({ code }: Fact): boolean => code.category === "unverified" && code.severity !== "info";

function chosenBy({ severities }: Pick<Enforcement, "severities">, { code }: Fact): Grade | undefined {
  const severity = severities?.[code.id];
  return severity && { severity, reason: "guardrail-severity" };
}

/** A guardrail's own fact is as severe as the guardrail says, within its action and what may be held against the change. */
function gradeViolation(fact: Fact, guardrail: Enforcement, circumstances: Circumstances): Grade {
  const closed = guardrail.failurePolicy ? guardrail.failurePolicy === "Fail" : circumstances.failClosed;
  const wanted =
    chosenBy(guardrail, fact) ??
    (closed && isUnverified(fact) ? failedClosed : { severity: fact.code.severity, reason: "default" });
  const excused = warningFor(excuseFor(fact, circumstances) ?? exemption(fact, circumstances));
  return atMost(atMost(wanted, ceilingOf(guardrail, circumstances.audit)), excused);
}

/** Where nothing is yet to come, what a cluster lets pass for now is final. A policy may still say that it waits. */
function isFinal({ code, excuse, targetMayCome }: Fact, { wholeResult, mayWait, inDoubt }: Circumstances): boolean {
  const waits = mayWait && (targetMayCome ?? excuse === "awaits-target");
  return Boolean(wholeResult && code.failsWholeResult) && excuse !== "already-stored" && !waits && !inDoubt;
}

/** A check's fact has its code's severity unless it is excused. Guardrails have the last word, and the strictest wins. */
function gradeCheck(fact: Fact, circumstances: Circumstances): Grade {
  const { severity } = fact.code;
  const exempt = warningFor(exemption(fact, circumstances));
  const excused = warningFor(excuseFor(fact, circumstances)) ?? exempt;
  const usual = atMost({ severity, reason: fact.excuse ?? "default" }, excused);
  const own = isFinal(fact, circumstances) ? stricter(usual, { severity: "error", reason: "whole-result" }) : usual;
  const mayFailClosed = isUnverified(fact) && !excused;
  const wishes = (circumstances.guardrails ?? []).flatMap((guardrail) => {
    const byFailurePolicy = guardrail.failurePolicy === "Fail" ? failedClosed : own;
    const wanted = chosenBy(guardrail, fact) ?? (mayFailClosed && guardrail.failurePolicy && byFailurePolicy);
    // Only a Deny guardrail can make an error, and none lowers a fact by its action alone.
    return wanted ? atMost(wanted, stricter(own, atMost(ceilingOf(guardrail), exempt))) : [];
  });
  if (wishes.length > 0) return wishes.reduce(stricter);
  return mayFailClosed && circumstances.failClosed ? failedClosed : own;
}

/** Gives a fact its severity, and says why. Undefined where a guardrail has it ignored. */
export function grade(fact: Fact, circumstances: Circumstances): Finding | undefined {
  const { severity, reason } = fact.guardrail
    ? gradeViolation(fact, fact.guardrail, circumstances)
    : gradeCheck(fact, circumstances);
  if (severity === "ignore") return undefined;
  const { code, gateway, owner, place, cause, restsOn } = fact;
  const isTenant = circumstances.guardrails?.some(({ profile }) => profile === "restricted") === true;
  const fix = (isTenant ? fact.tenantFix : undefined) ?? fact.fix;
  return {
    code: code.id,
    category: code.category,
    severity,
    reason,
    gateway,
    policy: owner,
    ...(fact.guardrail && { guardrail: fact.guardrail.name }),
    place,
    cause,
    fix,
    restsOn,
  };
}

/** For facts that share their circumstances, such as the mutator's and the audit's. */
export const gradeAll = (facts: readonly Fact[], circumstances: Circumstances = {}): Finding[] =>
  facts.flatMap((fact) => grade(fact, circumstances) ?? []);
