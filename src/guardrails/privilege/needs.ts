import { isMergedClass } from "../../kube/gateway-id.js";
import type { Budget } from "../../lib/budget.js";
import type { Applied } from "../../patch/operation.js";
import { createsResource, placeOf, type Patch } from "../../patch/policy.js";
import { isApplied, type Step } from "../../patch/replay.js";
import { Snapshot } from "../../xds/snapshot.js";
import { editOf, effectBudget } from "../edit.js";
import { withinLimits } from "../operations.js";
import type { PolicyRun } from "../rule.js";
import { codeRule } from "../rules/code.js";
import { filesRule } from "../rules/files.js";
import { secretsRule } from "../rules/secrets.js";
import { namesCluster, upstreamsRule } from "../rules/upstreams.js";
import { diverted, namedIn, ownersOfCluster, reachedBy, servedBy } from "./reach.js";
import { keyOfSubject, type Subject } from "./rights.js";
import { presumedOutcome } from "./unapplied.js";

/** A right that a policy takes, beyond that to write it. */
export interface Need {
  /** The guardrail rule that is about the same, and by whose name an exception grants it. */
  readonly rule: string;
  readonly place: string;
  /** The operations that take it. */
  readonly patches: readonly Patch[];
  /** The objects of other namespaces that it reaches. Without any, it takes the right to change the GatewayClass. */
  readonly others: readonly Subject[];
  /** A clause, which `others` completes. */
  readonly cause: string;
  /** The operation does not apply now. */
  readonly presumed?: boolean;
}

type Claim = Pick<Need, "rule" | "others" | "cause">;

/** What the proxy can reach and the policy's author cannot. */
const proxyRules = [codeRule, filesRule, secretsRule, upstreamsRule];

const nothing = Snapshot.of({});

const onClass = (rule: string, cause: string): Claim[] => [{ rule, cause, others: [] }];

function onOthers(subjects: readonly Subject[], cause: string, { run }: PolicyRun): Claim[] {
  const others = subjects.filter(({ namespace }) => namespace && namespace !== run.policy.namespace);
  return others.length > 0 ? [{ rule: "ownership", cause, others }] : [];
}

/** Throws LimitExceeded. */
function claimsOfValue(step: Step<Applied>, policyRun: PolicyRun, budget: Budget): Claim[] {
  const edit = step.patch.type === "Secret" ? undefined : editOf(step, policyRun, budget);
  const violations = proxyRules.flatMap((rule) =>
    [...(rule.step?.(step, policyRun) ?? []), ...((edit && rule.edit?.(edit, policyRun, {})) ?? [])].slice(0, 1),
  );
  const clusters = (edit?.differences ?? []).flatMap((difference) =>
    typeof difference.after === "string" && namesCluster(difference) ? difference.after : [],
  );
  const used = [...new Set(clusters)]
    .map((name) => ownersOfCluster(name, policyRun.replay.base))
    .flatMap((owners) => (owners.some(({ namespace }) => namespace === step.policy.namespace) ? [] : owners));
  return [
    ...violations.flatMap(({ code, cause }) => onClass(code.rule ?? "", cause)),
    ...onOthers(used, "it sends traffic to a cluster of", policyRun),
  ];
}

function claimsOfApplied(step: Step<Applied>, policyRun: PolicyRun, budget: Budget): Claim[] {
  const { type, name } = step.outcome;
  const { gateway, replay } = policyRun;
  const isShared =
    (type === "Cluster" || type === "ClusterLoadAssignment") &&
    isMergedClass(gateway) &&
    replay.base.get("Cluster", name) &&
    ownersOfCluster(name, replay.base).length === 0;
  return [
    ...claimsOfValue(step, policyRun, budget),
    ...onOthers(reachedBy(step, policyRun), "it reaches the config of", policyRun),
    ...(isShared ? onClass("ownership", "it changes a cluster that all Gateways of the class share") : []),
  ];
}

function claimsOfUnapplied(patch: Patch, policyRun: PolicyRun, budget: Budget): Claim[] {
  const { gateway, run, schema } = policyRun;
  const outcome = presumedOutcome(patch, schema);
  if (!outcome) return onClass("code", "it does not apply now, and its text does not tell what it will write later");
  const named = namedIn(patch);
  const mayReachAny =
    isMergedClass(gateway) &&
    named.length === 0 &&
    patch.op !== "test" &&
    !(createsResource(patch) && patch.type === "Cluster");
  return [
    ...claimsOfValue({ policy: run.policy, patch, input: nothing, outcome }, policyRun, budget),
    ...onOthers(named, "it names the config of", policyRun),
    ...(mayReachAny
      ? onClass("ownership", "it does not apply now, and may later reach any namespace of the class")
      : []),
  ];
}

/** The rights that some operations of a policy take. Those that have no step in its run were not simulated. */
export function needsOf(patches: readonly Patch[], policyRun: PolicyRun): Need[] {
  const budget = effectBudget();
  const tooLarge = onClass("code", "its effect is too large to judge");
  const needs = patches.flatMap((patch) => {
    const step = policyRun.run.steps[patch.index];
    const applied = step && isApplied(step) ? step : undefined;
    const claims = withinLimits(() =>
      applied ? claimsOfApplied(applied, policyRun, budget) : claimsOfUnapplied(patch, policyRun, budget),
    );
    const about = { place: placeOf(patch), patches: [patch], presumed: applied ? undefined : true };
    return (claims ?? tooLarge).map((claim): Need => ({ ...claim, ...about }));
  });
  if (patches.length === 0) return needs;
  const told = new Set(needs.flatMap(({ others }) => others.map(keyOfSubject)));
  const moved = withinLimits(() => diverted(policyRun)) ?? servedBy(policyRun.replay.base);
  const untold = moved.filter((subject) => !told.has(keyOfSubject(subject)));
  const about = { place: "spec.jsonPatches", patches };
  const claims = onOthers(untold, "it takes requests or a protection from", policyRun);
  return [...needs, ...claims.map((claim) => ({ ...claim, ...about }))];
}
