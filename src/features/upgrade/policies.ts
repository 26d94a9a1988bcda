import { upgradeCodes } from "../../checks/upgrade.js";
import type { Fact } from "../../findings/fact.js";
import { isError, type Finding } from "../../findings/finding.js";
import { wholeConfig } from "../../findings/premises.js";
import { deadline } from "../../lib/deadline.js";
import { isObject, type Json } from "../../lib/json.js";
import { clip, listed } from "../../lib/text.js";
import { placeOf, type Policy } from "../../patch/policy.js";
import { isApplied, type Step } from "../../patch/replay.js";
import { catalogue } from "../../review/catalogue.js";
import { gradeAll } from "../../review/grade.js";
import type { World } from "../../review/ports.js";
import { reviewStored } from "../../review/review.js";
import { differencesOf, type Difference, type Effects, type Side } from "./effect.js";
import type { GatewayComparison } from "./gateways.js";

type Report = Pick<Fact, "code" | "place" | "cause" | "fix">;

/** Other text could be a credential. */
const isShowable = (value: Json): boolean =>
  typeof value !== "string" || /^(\d+(\.\d+)?s|[A-Z]+(_[A-Z]+)+)$/.test(value);

function outcomeOf({ before, after }: Difference): string {
  const text = (value: Json | undefined): string | undefined =>
    value === undefined ? "unset" : isObject(value) ? "set" : isShowable(value) ? JSON.stringify(value) : undefined;
  const [was, now] = [text(before), text(after)];
  return was || now ? `goes from ${was ?? "a value"} to ${now ?? "a value"}` : "gets another value";
}

function describe(difference: Difference): Report {
  const { step, setting, labels, decided, isGone } = difference;
  const [where, what] = [listed(labels, 3), clip(setting, 200)];
  const causes = {
    before: `it no longer decides ${what} of ${where}, which ${outcomeOf(difference)}`,
    after: `it now also decides ${what} of ${where}, which ${outcomeOf(difference)}`,
    both: `${what} of ${where} ${outcomeOf(difference)}`,
  };
  return {
    code: upgradeCodes.PW951,
    place: step ? placeOf(step.patch) : "spec.jsonPatches",
    cause: `after the upgrade the operation still applies, but ${isGone ? `no request meets ${where}` : causes[decided]}`,
    fix: "write the operation for the new config, which `patchwarden render` prints when given the new binary and settings",
  };
}

function sideOf(effects: Effects | undefined, { id }: Policy): Side | undefined {
  const run = effects?.replay.runs.find(({ policy }) => policy.id === id);
  return effects && run && { effects, run };
}

const appliedIn = (side: Side | undefined): Step[] => side?.run.steps.filter(isApplied) ?? [];

const missingFrom = (steps: readonly Step[], others: readonly Step[]): Step | undefined =>
  steps.find(({ patch }) => !others.some((other) => other.patch.index === patch.index));

/** What the two replays say. `explained` means that the review on the new release already gives a cause. */
function compareRuns(policy: Policy, comparison: GatewayComparison, explained: boolean): Report[] {
  const [old, next] = [sideOf(comparison.before, policy), sideOf(comparison.after, policy)];
  const stopped = missingFrom(appliedIn(old), appliedIn(next));
  if (stopped) {
    const why = comparison.after ? "" : `, as gateway ${policy.gateway} gets no config`;
    const cause = `the operation applies today, and no longer does after the upgrade${why}`;
    return explained ? [] : [{ code: upgradeCodes.PW950, place: placeOf(stopped.patch), cause }];
  }
  const started = missingFrom(appliedIn(next), appliedIn(old));
  if (started) {
    const cause = "the operation does not apply today, and takes effect with the upgrade";
    return [{ code: upgradeCodes.PW952, place: placeOf(started.patch), cause, fix: "delete it if it is a leftover" }];
  }
  return old && next ? differencesOf(old, next).map(describe) : [];
}

function asAlreadyStored({ code, gateway, policy, place, cause, fix, restsOn }: Finding): Finding[] {
  const known = catalogue[code];
  return known
    ? gradeAll([{ code: known, gateway, owner: policy, place, cause, fix, restsOn, excuse: "already-stored" }])
    : [];
}

/** What the upgrade does to one stored policy. A fault that it has today is not held against the upgrade. */
export async function policyFindings(
  policy: Policy,
  comparison: GatewayComparison,
  from: World,
  to: World,
): Promise<Finding[]> {
  const [today, upgraded] = await Promise.all([
    reviewStored(policy.object, from, deadline()),
    reviewStored(policy.object, to, deadline()),
  ]);
  const reviewed = upgraded.findings.flatMap((finding) => {
    const earlier = today.findings.find(({ code, place }) => code === finding.code && place === finding.place);
    if (!earlier || finding.category === "unverified") return finding;
    if (finding.category === "advice") return [];
    return isError(finding) && isError(earlier) ? asAlreadyStored(finding) : finding;
  });
  const facts = comparison.unverified
    ? [comparison.unverified]
    : compareRuns(policy, comparison, reviewed.some(isError)).map((report) => ({ ...report, restsOn: wholeConfig }));
  const own = facts.map((fact) => ({ ...fact, gateway: policy.gateway, owner: policy.id }));
  const compared = gradeAll(own, { failClosed: to.options.failClosed });
  const all = [...compared.filter(({ code }) => !reviewed.some((other) => other.code === code)), ...reviewed];
  return [...all.filter(isError), ...all.filter((finding) => !isError(finding))];
}
