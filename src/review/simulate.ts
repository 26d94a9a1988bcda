import type { ReviewRequest } from "../checks/context.js";
import type { Impact, Simulated } from "../checks/impact.js";
import { Redactor } from "../findings/redactor.js";
import { targetOfGateway, type GatewayId } from "../kube/gateway-id.js";
import { isSimulated, kindInfo } from "../kube/kinds.js";
import { subjectOf, type Change } from "../kube/object.js";
import { bootstrapPorts } from "../kube/proxy-settings.js";
import { withChanges } from "../kube/store.js";
import { isWatched } from "../kube/watched.js";
import { Budget } from "../lib/budget.js";
import { equal } from "../lib/json.js";
import { gatewayBuild } from "../patch/environment.js";
import { inApplyOrder, policyKind, policyOf, proposedPolicy, type Policy } from "../patch/policy.js";
import { limits, type Replay } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import { appliedPoliciesOn, policiesOn, targetingOf, type Targeting } from "../patch/targets.js";
import type { Proxies } from "../xds/proxy.js";
import { Snapshot } from "../xds/snapshot.js";
import { doubtsAbout } from "./doubts.js";
import { influenceOf } from "./influence.js";
import type { Base, BaseLookup, WhatIf, World } from "./ports.js";
import { proxiesMayLag } from "./recent-changes.js";
import { bootstrapOf, patchedAhead, replayOn, replayOnce } from "./replay.js";
import { withWrites } from "./writes.js";

type Replays = Pick<Simulation, "gateway" | "before" | "after" | "settled" | "running" | "submitted" | "namespace">;

const noProxies: Proxies = { proxies: [], problems: [] };

/** `objects` holds the gateway's settings, which the change itself may bring or edit. */
export function simulated(
  replays: Replays,
  base: Base,
  live: Proxies,
  world: World,
  objects = world.objects,
): Simulated {
  const { gateway, before, after, settled, running, submitted, namespace } = replays;
  const bootstrap = bootstrapOf(base, live.proxies);
  const simulation: Simulation = {
    gateway,
    before,
    after,
    settled,
    running,
    submitted,
    namespace,
    changes: after.config.changesSince(before.config),
    unlisted: base.unlisted ?? [],
    schema: world.schema,
    build: gatewayBuild(gateway, { release: world.release, controller: world.controller, objects }, bootstrap),
    bootstrap,
    ports: bootstrap ? undefined : bootstrapPorts(gateway, objects, world.controller),
    budget: new Budget(limits.stepsPerPolicy),
  };
  const now = Math.min(world.now, live.readAt ?? world.now);
  return {
    kind: "simulated",
    gateway,
    submitted,
    live,
    doubts: doubtsAbout(gateway, base, world, now),
    simulation,
    redactor: new Redactor(simulation),
    realEndpoints: base.origin === "dump" || base.origin === "file",
    proxiesMayLag: proxiesMayLag(gateway, { now, changedAt: world.changedAt }),
  };
}

/** Few enough to be checked in the moment that a server allows after the deadline. */
const gatewaysPerBatch = 32;

/**
 * What a change does to each gateway that it reaches. A batch is translated only when it is asked for, so the checks
 * keep pace with the twin, and at the deadline only the batches that are left are unknown.
 */
export function* simulate(request: ReviewRequest, world: World, signal: AbortSignal): Generator<Promise<Impact[]>> {
  const subject = subjectOf(request.change);
  if (subject.kind === policyKind) {
    if (kindInfo(subject) && isWatched(subject, world.objects, world.controller))
      yield simulatePolicy(request, world, signal);
    return;
  }
  const gateways = gatewaysToSimulate(request.change, world);
  for (let start = 0; start < gateways.length; start += gatewaysPerBatch)
    yield simulateTranslated(request, gateways.slice(start, start + gatewaysPerBatch), world, signal);
}

/** For a change to any kind but a patch policy. A status or an unchanged spec reaches none. */
export function gatewaysToSimulate(change: Change, world: World): GatewayId[] {
  const subject = subjectOf(change);
  // In a cluster these come and go on their own. In a pull request a patch can lose its target to one.
  const isPartOfResult = world.options.wholeResult && ["Service", "Namespace"].includes(kindInfo(subject)?.kind ?? "");
  return (isSimulated(subject) || isPartOfResult) && isWatched(subject, world.objects, world.controller)
    ? [...influenceOf(change, world).keys()]
    : [];
}

/** No proxy runs yet for a gateway that the same commit creates, so nothing drains there. */
function proxiesOf(gateway: GatewayId, world: World, signal: AbortSignal): Promise<Proxies> {
  const { kind, namespace, name } = targetOfGateway(gateway);
  const object = world.objects.get(kind, namespace, name);
  return object && world.pending?.has(object)
    ? Promise.resolve({ ...noProxies, readAt: world.now })
    : world.proxies.current(gateway, signal);
}

/** On the gateway that the policy names, and on the one that it leaves, if that is another. */
async function simulatePolicy(request: ReviewRequest, world: World, signal: AbortSignal): Promise<Impact[]> {
  const { before, after } = request.change;
  const old = before && policyOf(before);
  const submitted = after && (request.audit ? policyOf(after) : proposedPolicy(after, before));
  const targetingFor = (policy: Policy): Targeting => targetingOf(policy, world.objects, world.controller);
  const impacts: Impact[] = [];
  if (submitted) {
    const { gateway } = submitted;
    const targeting = targetingFor(submitted);
    if (targeting.kind === "attached") impacts.push(await replayPolicy(submitted, submitted, request, world, signal));
    else if (targeting.kind !== "foreign")
      impacts.push({
        kind: "unpatchable",
        targeting,
        gateway,
        submitted,
        live: noProxies,
        doubts: doubtsAbout(gateway, undefined, world),
      });
  }
  if (old && old.gateway !== submitted?.gateway && targetingFor(old).kind === "attached")
    impacts.push(await replayPolicy(old, undefined, request, world, signal));
  return impacts;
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
async function replayPolicy(
  policy: Policy,
  submitted: Policy | undefined,
  request: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<Impact> {
  const { gateway, id, namespace } = policy;
  const [lookup, live] = await Promise.all([world.bases.current(gateway, signal), proxiesOf(gateway, world, signal)]);
  const unsimulated = { gateway, submitted, live, doubts: [] };
  if (lookup.kind === "absent") return { ...unsimulated, kind: "absent" };
  if (lookup.kind === "stopped") return { ...unsimulated, ...lookup, wasStopped: true };
  if (lookup.kind === "unknown") return { ...unsimulated, kind: "unknown", reason: lookup.reason };

  const { base } = lookup;
  const stored = storedBefore(gateway, request, world);
  const ahead = patchedAhead(
    base,
    policy,
    request.audit ? [policy] : stored.filter(({ object }) => !world.pending?.has(object)),
  );
  if (ahead) {
    const reason = `the config dump already holds the stored policy ${ahead.id}`;
    return {
      ...unsimulated,
      kind: "unknown",
      reason,
      fix: "give the unpatched config with --base, or run a twin with --envoy-gateway",
    };
  }
  // In a commit or an audit, each policy has a list of others that no later review shares.
  const asStored = await (request.settled ? replayOnce : replayOn)(base, stored, world);
  const unwritten = await (submitted
    ? replayOn(base, stored, world, submitted)
    : replayOnce(
        base,
        stored.filter((other) => other.id !== id),
        world,
      ));
  const sides = { before: asStored, after: unwritten };
  const { before, after, writes } = await withWrites(gateway, sides, base.origin, request.change, world);
  const settled = request.settled && (await replayOn(base, policiesOn(gateway, request.settled), world)).config;
  const running = request.audit ? after.config : settled;
  const replays = { gateway, before, after, settled, running, submitted, namespace };
  const impact = { writes, ...simulated(replays, base, live, world) };
  const earlier = request.settled && !request.audit ? await world.storedBases?.current(gateway, signal) : undefined;
  if (!request.settled || !earlier || (earlier.kind !== "found" && earlier.kind !== "absent")) return impact;
  const held = earlier.kind === "found" ? policiesOn(gateway, request.settled) : [];
  return { ...impact, beforeCommit: await replayOn(baseOf(earlier), held, world) };
}

/** A Gateway, a route or another object that Envoy Gateway translates. */
export async function simulateTranslated(
  request: ReviewRequest,
  gateways: readonly GatewayId[],
  world: World,
  signal: AbortSignal,
): Promise<Impact[]> {
  if (gateways.length === 0) return [];
  const answers = await world.bases.whatIf([request.change], gateways, signal);
  const settled = world.alongside?.some((other) => subjectOf(other).kind === policyKind) ? request.settled : undefined;
  const impacts = gateways.map(async (gateway): Promise<Impact> => {
    const answer = answers.get(gateway) ?? { before: unanswered, after: unanswered };
    const isBystander = request.share?.hasPartIn(gateway) === false && answer.before.kind !== "unknown";
    const sides = isBystander ? { before: answer.after, after: answer.after } : answer;
    const impact = await replayOnBoth(gateway, sides, request.change, world, signal);
    if (!settled || impact.kind !== "simulated" || answer.before.kind !== "found") return impact;
    return { ...impact, beforeCommit: await replayOn(answer.before.base, policiesOn(gateway, settled), world) };
  });
  return Promise.all(impacts);
}

const unanswered: BaseLookup = { kind: "unknown", reason: "there was no answer" };
const nothing: Base = { config: Snapshot.of({}), origin: "twin" };
const baseOf = (lookup: BaseLookup): Base => (lookup.kind === "found" ? lookup.base : nothing);

/** The same stored policies, on the base without and with the change. */
export async function replayOnBoth(
  gateway: GatewayId,
  answer: WhatIf,
  change: Change,
  world: World,
  signal: AbortSignal,
): Promise<Impact> {
  const { namespace } = subjectOf(change).metadata;
  const unsimulated = { gateway, live: noProxies, doubts: [] };
  for (const lookup of [answer.before, answer.after])
    if (lookup.kind === "unknown") return { ...unsimulated, ...lookup };
  // A gateway that only waits for its EnvoyProxy has yet to be judged, so what that brings is new.
  const wasBroken = answer.before.kind === "stopped" && answer.before.missing === undefined;
  if (answer.after.kind === "stopped") {
    const wasStopped = wasBroken || (answer.before.kind === "stopped" && answer.after.missing !== undefined);
    const running = answer.before.kind === "found" ? answer.before.base.config : undefined;
    return { ...unsimulated, ...answer.after, wasStopped, running, doubts: doubtsAbout(gateway, undefined, world) };
  }
  const live = await proxiesOf(gateway, world, signal);
  const replayed = (lookup: BaseLookup): Promise<Replay> =>
    replayOn(baseOf(lookup), lookup.kind === "found" ? appliedPoliciesOn(gateway, world) : [], world);
  const sides = { before: await replayed(answer.before), after: await replayed(answer.after) };
  const { before, after, writes } = await withWrites(gateway, sides, baseOf(answer.after).origin, change, world);
  // Faults that gathered while nothing was published must not hold up the cure.
  const settled = wasBroken ? after.config : undefined;
  return {
    ...simulated(
      { gateway, before, after, settled, namespace },
      baseOf(answer.after),
      live,
      world,
      withChanges(world.objects, [change]),
    ),
    writes,
    removed: answer.after.kind === "absent",
    conditions: answer.conditions,
  };
}
