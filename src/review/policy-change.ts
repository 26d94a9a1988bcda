import { checkAgainstSchema } from "../checks/schema-only.js";
import { isError, type Finding } from "../findings/finding.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { annotation, apiGroup, subjectOf } from "../kube/object.js";
import { isAmong } from "../kube/requester.js";
import { equal } from "../lib/json.js";
import { inApplyOrder, policyOf, type Policy } from "../patch/policy.js";
import { policiesOn, targetingOf, type Targeting } from "../patch/targets.js";
import { isUnknownName, newerSchema, versionGap } from "./doubts.js";
import { judge } from "./judge.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import { patchedAhead, replayOn, replayOnce } from "./simulate.js";
import type { ReviewRequest } from "./verdict.js";

/** A policy's review: on the gateway that it names, and on the one that it leaves, if that is another. */
export async function judgePolicyChange(
  request: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<Judgement[]> {
  const { before, after } = request.change;
  const [old, submitted] = [before && policyOf(before), after && policyOf(after)];
  const left =
    old && old.gateway !== submitted?.gateway && targetingOf(old, world.objects, world.controller).kind === "attached"
      ? old
      : undefined;
  const judgements = submitted ? await judgeSubmitted(submitted, request, world, signal) : [];
  return left ? [...judgements, await judgeOn(left, undefined, request, world, signal)] : judgements;
}

const awaitsTarget = (policy: Policy, { requester }: ReviewRequest, world: World): boolean =>
  annotation(policy.object, "await-target") === "true" || isAmong(requester, world.options.anyOrderRequesters ?? []);

async function judgeSubmitted(
  policy: Policy,
  request: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<Judgement[]> {
  const targeting = targetingOf(policy, world.objects, world.controller);
  if (targeting.kind === "foreign") return [];
  const judgement =
    targeting.kind === "attached"
      ? await judgeOn(policy, policy, request, world, signal)
      : {
          gateway: policy.gateway,
          proxies: [],
          drains: [],
          findings: [wrongTarget(policy, targeting, awaitsTarget(policy, request, world))],
        };
  // What is wrong on any config stays an error when the config is missing or in doubt.
  const certain =
    !judgement.simulation || judgement.findings.some(({ code }) => code === "PW802")
      ? ownFaults(policy, request, world)
      : [];
  const rest = judgement.findings.filter(
    (finding) => !certain.some(({ code, place }) => code === finding.code && place === finding.place),
  );
  return [{ ...judgement, findings: [...certain, ...rest, ...controllerNotes(policy, world)] }];
}

function ownFaults(policy: Policy, { change }: ReviewRequest, world: World): Finding[] {
  const check = (subject: Policy): Finding[] =>
    checkAgainstSchema(subject, world.schema, (failure) =>
      versionGap(world) > 0 && isUnknownName(failure) ? newerSchema(world) : undefined,
    );
  const faults = check(policy);
  const stored = faults.length > 0 && change.before ? check(policyOf(change.before)) : [];
  const wasStored = (fault: Finding): boolean =>
    stored.some(({ code, cause }) => code === fault.code && cause === fault.cause);
  return faults.map((fault) => (isError(fault) && wasStored(fault) ? { ...fault, severity: "warning" } : fault));
}

function wrongTarget({ id, target }: Policy, targeting: Targeting, awaits: boolean): Finding {
  const finding = { code: "PW114", policy: id, place: "spec.targetRef" } as const;
  if (targeting.kind !== "wrong-mode") {
    return {
      ...finding,
      cause: "Envoy Gateway patches only a Gateway, or a GatewayClass under mergeGateways",
      fix: "set group to gateway.networking.k8s.io and kind to Gateway",
    };
  }
  const severity = awaits ? "warning" : undefined;
  const later = awaits
    ? ""
    : `. If the setting is about to change, set the annotation ${apiGroup}/await-target: "true"`;
  return target.kind === "Gateway"
    ? {
        ...finding,
        severity,
        cause: `the class ${targeting.gatewayClass} has mergeGateways, so a policy on one Gateway is never applied`,
        fix: `target the GatewayClass ${targeting.gatewayClass}${later}`,
      }
    : {
        ...finding,
        severity,
        cause: `the class ${targeting.gatewayClass} does not have mergeGateways, so a policy on it is never applied`,
        fix: `target a Gateway${later}`,
      };
}

function controllerNotes({ id: policy }: Policy, world: World): Finding[] {
  const { patchPoliciesEnabled, version } = world.controller;
  const notes: Finding[] = [];
  if (!patchPoliciesEnabled) {
    notes.push({
      code: "PW115",
      policy,
      place: "spec",
      cause: "patch policies are disabled, so Envoy Gateway will ignore this one",
      fix: "set extensionApis.enableEnvoyPatchPolicy in the controller's settings",
    });
  }
  if (versionGap(world) < 0) {
    const cause = `the controller is ${version}, and may refuse fields that this schema (${world.schema.version}) allows`;
    notes.push({
      code: "PW807",
      policy,
      place: "spec",
      cause,
      fix: `load the descriptors of ${version} with --descriptors`,
    });
  }
  return notes;
}

/** The request's old object is the truth, even where our cache is behind or ahead of it. */
function storedBefore(gateway: GatewayId, { change }: ReviewRequest, world: World): readonly Policy[] {
  const stored = policiesOn(gateway, world.objects);
  const { id } = policyOf(subjectOf(change));
  const old = change.before && policyOf(change.before).gateway === gateway ? policyOf(change.before) : undefined;
  const cached = stored.find((policy) => policy.id === id);
  if (equal(cached?.object.spec, old?.object.spec)) return stored;
  return [...stored.filter((policy) => policy !== cached), ...(old ? [old] : [])].sort(inApplyOrder);
}

/** `policy` is the version that names this gateway; without `submitted`, it is leaving. */
async function judgeOn(
  policy: Policy,
  submitted: Policy | undefined,
  request: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<Judgement> {
  const { gateway, id, namespace, target } = policy;
  const [lookup, live] = await Promise.all([
    world.bases.current(gateway, signal),
    world.proxies.current(gateway, signal),
  ]);
  const unjudged = (...findings: Finding[]): Judgement => ({ gateway, proxies: live.proxies, drains: [], findings });
  const unverified = (reason: string, fix?: string): Judgement =>
    unjudged({
      code: "PW801",
      policy: id,
      place: "spec",
      cause: `its effect on ${gateway} could not be simulated: ${reason}`,
      fix,
    });
  if ("reason" in lookup) return unverified(lookup.reason);
  if (lookup.kind === "absent") {
    const cause = `Envoy Gateway serves no ${target.kind} ${gateway} yet, so the patches were checked against the schema only`;
    return submitted
      ? unjudged({
          code: "PW800",
          severity: "warning",
          policy: id,
          place: "spec.targetRef",
          cause,
          fix: "check the name; the policy is judged again when its Gateway arrives",
        })
      : unjudged();
  }

  const { base } = lookup;
  const stored = storedBefore(gateway, request, world);
  const ahead = patchedAhead(
    base,
    policy,
    request.stored ? [policy] : stored.filter(({ object }) => !world.pending?.has(object)),
  );
  if (ahead)
    return unverified(
      `the config dump already holds the stored policy ${ahead.id}`,
      "give the unpatched config with --base, or run a twin with --envoy-gateway",
    );
  const before = await (request.stored ? replayOnce : replayOn)(base, stored, world);
  const after = await (submitted
    ? replayOn(base, stored, world, submitted)
    : replayOnce(
        base,
        stored.filter((other) => other.id !== id),
        world,
      ));
  const settled = request.settled && (await replayOn(base, policiesOn(gateway, request.settled), world)).config;
  const running = request.stored ? after.config : settled;
  return judge(
    {
      gateway,
      base,
      live,
      before,
      after,
      settled,
      running,
      submitted,
      namespace,
      awaitsTarget: awaitsTarget(policy, request, world),
    },
    world,
  );
}
