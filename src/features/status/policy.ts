import { briefly, predictedRefusals, rejectionOf, type Named } from "../../envoy/rejections.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { numberAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { createsResource, type Policy } from "../../patch/policy.js";
import { isApplied, type Replay, type Step } from "../../patch/replay.js";
import { targetingOf } from "../../patch/targets.js";
import type { BaseLookup, World } from "../../review/ports.js";
import { staticNames } from "../../xds/bootstrap.js";
import { countersOf, countsDrains, hasRejected, hiddenDrains, type Counters } from "../../xds/counters.js";
import type { Proxies, Proxy } from "../../xds/proxy.js";
import { inferredPresence, presenceOf, type Presence } from "./presence.js";

/** Worst first. docs/audit.md says what each means. */
export const states = [
  "rejected",
  "failed",
  "waiting",
  "pending",
  "warming",
  "unknown",
  "draining",
  "probable",
  "applied",
] as const;

export type State = (typeof states)[number];

export interface ResourceStatus extends Named, Counters {
  readonly state: State;
  /** Each is left out where the proxy has no such copy. Only a listener has the last two. */
  readonly active?: Presence;
  readonly warming?: Presence;
  readonly draining?: Presence;
  /** Why the proxy refuses the resource, whichever policy is to blame. Not fit to show to a tenant. */
  readonly rejection?: string;
}

export interface PodStatus {
  readonly pod: string;
  readonly terminating: boolean;
  readonly state: State;
  /** Draining listeners and filter chains whose config the proxy does not show. */
  readonly hiddenDrains: number;
  readonly resources: readonly ResourceStatus[];
}

export interface PolicyStatus {
  readonly policy: string;
  readonly gateway: GatewayId;
  readonly state: State;
  /** What stands in the way, apart from what `pods` shows. */
  readonly notes: readonly string[];
  readonly pods: readonly PodStatus[];
}

/** One gateway as it should be and as it is. */
export interface Observation extends Proxies {
  readonly gateway: GatewayId;
  readonly lookup: BaseLookup;
  /** The stored policies that name it, in apply order. */
  readonly policies: readonly Policy[];
  /** Of those policies, where there is a base. */
  readonly replay?: Replay;
}

type Setting = Pick<World, "release" | "schema" | "objects" | "controller">;

/** The operations of one policy on one resource. */
interface Target extends Named {
  readonly steps: Step[];
}

interface Context extends Setting {
  readonly replay: Replay;
  readonly exact: boolean;
  readonly programmed: Programmed;
}

const worst = (found: readonly State[]): State => states.find((state) => found.includes(state)) ?? "applied";

/** Whether the base is known to be the current config before any patch. */
export const isExact = (lookup: BaseLookup): boolean =>
  lookup.kind === "found" && (lookup.base.origin === "twin" || lookup.base.origin === "file");

type Programmed = { readonly kind: "yes" | "not-yet" } | { readonly kind: "no"; readonly reason: string };

/**
 * What Envoy Gateway says of this generation of the policy, less its message, which can quote secrets. One that was
 * never stored has nothing to wait for.
 */
export function programmedOf({ object }: Policy): Programmed {
  const generation = numberAt(object, "metadata", "generation");
  const conditions = objectsAt(object, "status", "ancestors")
    .flatMap((ancestor) => objectsAt(ancestor, "conditions"))
    .filter((condition) => (numberAt(condition, "observedGeneration") ?? generation) === generation);
  const refusal = conditions.find(({ status }) => status === "False");
  if (refusal) return { kind: "no", reason: stringAt(refusal, "reason") ?? "no reason" };
  return { kind: generation === undefined || conditions.length > 0 ? "yes" : "not-yet" };
}

function targetsOf(steps: readonly Step[], exact: boolean): Target[] {
  const targets = new Map<string, Target>();
  for (const step of steps) {
    const { type, op } = step.patch;
    if (!type || op === "test" || (exact && !isApplied(step))) continue;
    const name = isApplied(step) && (exact || createsResource(step.patch)) ? step.outcome.name : step.patch.name;
    const target = targets.get(`${type} ${name}`) ?? { type, name, steps: [] };
    targets.set(`${type} ${name}`, target);
    target.steps.push(step);
  }
  return [...targets.values()];
}

function presenceIn(
  copy: JsonObject | undefined,
  { type, name, steps }: Target,
  context: Context,
  refused: boolean,
): Presence | undefined {
  if (!copy) return undefined;
  const { replay, exact, schema, controller } = context;
  const final = replay.config.get(type, name);
  // Envoy dumps endpoints from its own state, not as they were sent.
  const strict = type !== "ClusterLoadAssignment" && controller.extensionServers.length === 0;
  const found = steps.map((step) =>
    exact && final && isApplied(step)
      ? presenceOf(step.outcome, copy, final, schema, strict)
      : inferredPresence(step.patch, copy, final, schema, refused),
  );
  return found.includes("absent") ? "absent" : found.includes("unknown") ? "unknown" : "present";
}

type Copies = Pick<ResourceStatus, "active" | "warming" | "draining">;

/** `refused` is whether the proxy has refused an update that may have been this one. */
function stateOf({ active, warming, draining }: Copies, refused: boolean, programmed: Programmed): State {
  if (programmed.kind === "not-yet") return "pending";
  const newest = warming ?? active ?? "absent";
  if (newest === "absent") return refused && programmed.kind === "yes" ? "rejected" : "pending";
  if (warming && active !== "present") return "warming";
  if (newest === "unknown" && refused) return "unknown";
  if (draining && draining !== "present") return "draining";
  return newest === "unknown" ? "probable" : "applied";
}

function resourceStatus(target: Target, proxy: Proxy, context: Context): ResourceStatus {
  const { type, name } = target;
  const held = type === "Listener" ? proxy.dump.listeners.get(name) : { active: proxy.dump.config.get(type, name) };
  const details = rejectionOf(proxy, target);
  const refused = details !== undefined;
  const copies: Copies = {
    active: presenceIn(held?.active, target, context, refused),
    warming: presenceIn(held?.warming, target, context, refused),
    draining: presenceIn(held?.draining, target, context, refused),
  };
  const displaced = type === "Cluster" && staticNames(proxy.dump.bootstrap, type).includes(name);
  const state = displaced ? "failed" : stateOf(copies, refused || hasRejected(proxy, type, name), context.programmed);
  const inferred = (): string =>
    predictedRefusals(proxy, target, context.replay.config, context.release)[0]?.cause ??
    "the proxy does not keep the reason, but Envoy Gateway logs it";
  const rejection = details === undefined ? (state === "rejected" ? inferred() : undefined) : briefly(details);
  return { type, name, state, ...copies, rejection, ...countersOf(proxy, type, name) };
}

function podStatus(targets: readonly Target[], proxy: Proxy, context: Context): PodStatus {
  const resources = targets.map((target) => resourceStatus(target, proxy, context));
  const onListener = targets.some(({ type }) => type === "Listener");
  const hidden = onListener ? hiddenDrains(proxy) : 0;
  const uncounted = onListener && proxy.stats !== undefined && !countsDrains(proxy);
  const state = worst([
    ...resources.map(({ state }) => state),
    hidden > 0 ? "draining" : uncounted ? "probable" : "applied",
  ]);
  return { pod: proxy.name, terminating: proxy.terminating === true, state, hiddenDrains: hidden, resources };
}

type Obstacle = readonly [State, string];

function obstaclesTo(policy: Policy, observation: Observation, { objects, controller }: Setting): Obstacle[] {
  const { gateway, lookup, proxies, problems } = observation;
  const targeting = targetingOf(policy, objects, controller);
  if (!controller.patchPoliciesEnabled) return [["failed", "patch policies are disabled in Envoy Gateway"]];
  if (targeting.kind !== "attached") return [["failed", "Envoy Gateway applies no patches to this policy's target"]];
  if (lookup.kind === "absent" || (!targeting.stored && "reason" in lookup))
    return [["waiting", `Envoy Gateway serves no gateway ${gateway}`]];
  const obstacles = problems.map((problem): Obstacle => ["unknown", problem]);
  if (obstacles.length === 0 && proxies.length === 0) obstacles.push(["unknown", `no proxy of ${gateway} can be read`]);
  if (obstacles.length === 0 && "reason" in lookup) obstacles.push(["unknown", lookup.reason]);
  return obstacles;
}

function failuresOf(steps: readonly Step[], programmed: Programmed, exact: boolean): Obstacle[] {
  if (programmed.kind === "no") return [["failed", `Envoy Gateway reports it as ${programmed.reason}: see its status`]];
  if (programmed.kind === "not-yet") return [["pending", "Envoy Gateway has not reported on this generation yet"]];
  const failed = exact ? steps.find((step) => !isApplied(step)) : undefined;
  if (failed?.outcome.kind === "limit") return [["unknown", failed.outcome.reason]];
  return failed ? [["failed", `spec.jsonPatches[${failed.patch.index}] does not apply`]] : [];
}

/** Where a stored policy has got to in each proxy of its gateway. */
export function policyStatus(policy: Policy, observation: Observation, setting: Setting): PolicyStatus {
  const { gateway, replay, lookup, proxies } = observation;
  const [exact, programmed] = [isExact(lookup), programmedOf(policy)];
  const steps = replay?.runs.find((run) => run.policy.id === policy.id)?.steps;
  const obstacles = obstaclesTo(policy, observation, setting);
  if (obstacles.every(([state]) => state === "unknown")) obstacles.push(...failuresOf(steps ?? [], programmed, exact));
  const targets = targetsOf(steps ?? [], exact);
  const pods =
    replay && steps ? proxies.map((proxy) => podStatus(targets, proxy, { ...setting, replay, exact, programmed })) : [];
  const state = worst([...obstacles.map(([state]) => state), ...pods.map(({ state }) => state)]);
  return { policy: policy.id, gateway, state, notes: obstacles.map(([, note]) => note), pods };
}
