import type { Context } from "../checks/context.js";
import type { Fact } from "../findings/fact.js";
import { wholeConfig } from "../findings/premises.js";
import { nameOf, subjectOf } from "../kube/object.js";
import type { Requester } from "../kube/requester.js";
import { clip } from "../lib/text.js";
import { policyKind } from "../patch/policy.js";
import { commonCodes } from "./common.js";
import { fitsAny } from "./glob.js";
import type { Guardrail } from "./guardrail.js";
import type { Violation } from "./rule.js";
import { isNamed } from "./select.js";
import type { Exception } from "./spec.js";

/** Whom a violation is held against. */
export interface Party {
  readonly policy?: string;
  /** `unknown` for the author of a stored policy. */
  readonly requester: Requester | "unknown" | undefined;
  readonly now: number;
}

export function authorOf({ change, requester, audit, now }: Context): Party {
  const subject = subjectOf(change);
  return {
    policy: subject.kind === policyKind ? nameOf(subject) : undefined,
    requester: audit ? "unknown" : requester,
    now,
  };
}

/** Nothing trustworthy records who wrote a stored policy, so there the names of policies decide alone. */
function covers(exception: Exception, rules: readonly string[], { policy, requester }: Party): boolean {
  const { policies, users, groups } = exception;
  const byRequester = requester === "unknown" ? policies !== undefined : isNamed(exception, requester);
  return (
    (!exception.rules || exception.rules.some((rule) => rules.includes(rule))) &&
    (!policies || (policy !== undefined && fitsAny(policies, policy))) &&
    (users || groups ? byRequester : policies !== undefined)
  );
}

const isInForce = ({ expires }: Exception, { now }: Party): boolean =>
  expires === undefined || Date.parse(expires) > now;

export const isExcepted = ({ spec }: Guardrail, rule: string, party: Party): boolean =>
  (spec.exceptions ?? []).some((exception) => covers(exception, [rule], party) && isInForce(exception, party));

/** The fact that a violation comes to: itself under the guardrail's terms, or the note that an exception lifts it. */
export function factOf({ name, spec }: Guardrail, violation: Violation, party: Party, strict: boolean): Fact {
  const { code, place = "spec", restsOn = wholeConfig } = violation;
  const { rules = code.rule ? [code.rule] : [] } = violation;
  const rule = rules.at(-1);
  const label = `guardrail ${name}${rule ? `, rule ${rule}` : ""}`;
  const { action, severities, failurePolicy } = spec;
  const exceptions = rule ? (spec.exceptions ?? []).filter((exception) => covers(exception, rules, party)) : [];
  const granted = exceptions.find((exception) => isInForce(exception, party));
  if (granted) {
    const cause = `${label}: an exception applies${granted.expires ? ` until ${granted.expires}` : ""}: ${clip(granted.reason, 200)}`;
    return { code: commonCodes.PW650, owner: party.policy, place: "spec", cause, restsOn, guardrail: { name } };
  }
  const expired = exceptions[0] ? ` (its exception expired at ${exceptions[0].expires})` : "";
  const guardrail = { name, action, severities, failurePolicy, strict };
  return { ...violation, place, restsOn, cause: `${label}: ${violation.cause}${expired}`, guardrail };
}
