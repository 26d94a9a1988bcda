import { distinct, provenRejections, type Named } from "../../envoy/rejections.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { objectAt } from "../../lib/json.js";
import { createsResource, inApplyOrder, policyKind, policyOf, type Policy } from "../../patch/policy.js";
import { isApplied, type Replay } from "../../patch/replay.js";
import { isSupplied } from "../../patch/supplied.js";
import { appliedPoliciesOn, targetingOf } from "../../patch/targets.js";
import type { World } from "../../review/ports.js";
import { proxiesMayLag } from "../../review/recent-changes.js";
import { replayOn } from "../../review/replay.js";
import { mayHaveRejected } from "../../xds/counters.js";
import { driftOf } from "../../xds/drift.js";
import type { Proxies, Proxy } from "../../xds/proxy.js";
import { resourceName } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { isExact, type Observation, type PolicyStatus, type State } from "./policy.js";

/** The stored policies, but for those on another controller's gateways. */
export const ownPolicies = ({ objects, controller }: World): Policy[] =>
  objects
    .list(policyKind)
    .map(policyOf)
    .filter((policy) => targetingOf(policy, objects, controller).kind !== "foreign");

/** A resource that is created again beside itself would miss the later operations on it. */
function withoutCreated(dump: Snapshot, policies: readonly Policy[]): Snapshot {
  const creations = policies.flatMap(({ patches }) => patches.filter(createsResource));
  return creations.reduce(
    (config, { type, value }) => (type ? config.remove(type, resourceName(type, objectAt(value) ?? {})) : config),
    dump,
  );
}

/** Sets a reading of a gateway's proxies beside what its stored objects make. */
export async function observe(
  gateway: GatewayId,
  live: Proxies,
  world: World,
  signal: AbortSignal,
): Promise<Observation> {
  const lookup = await world.bases.current(gateway, signal);
  const policies = ownPolicies(world)
    .filter((policy) => policy.gateway === gateway)
    .sort(inApplyOrder);
  if (lookup.kind !== "found") return { ...live, gateway, lookup, policies };
  // A review leaves out the policies that a dump holds already. Here each needs its steps, whatever the base.
  const applied = appliedPoliciesOn(gateway, world);
  const config = lookup.base.origin === "dump" ? withoutCreated(lookup.base.config, applied) : lookup.base.config;
  const replay = await replayOn({ ...lookup.base, config, origin: "file" }, applied, world);
  // A supplied policy may stand by for a name that its listener has yet to take.
  const idle = replay.runs.filter(({ policy, steps }) => isSupplied(policy.object) && !steps.some(isApplied));
  return {
    ...live,
    gateway,
    lookup,
    policies: policies.filter((one) => !idle.some(({ policy }) => policy === one)),
    replay,
  };
}

/** What a proxy is proven to refuse now. */
export const provenIn = (proxy: Proxy, { lookup, replay }: Observation, world: World): Named[] =>
  provenRejections(proxy, isExact(lookup) ? replay : undefined, world.release);

/** What a proxy refuses now, by proof or by the look of its config. */
export function rejectionsIn(
  proxy: Proxy,
  observation: Observation,
  statuses: readonly PolicyStatus[],
  world: World,
): Named[] {
  const seen = statuses
    .flatMap(({ pods }) => pods.filter(({ pod }) => pod === proxy.name))
    .flatMap(({ resources }) => resources.filter(({ state }) => state === "rejected"));
  return distinct([...provenIn(proxy, observation, world), ...seen]);
}

const differing = ({ dump }: Proxy, { config }: Replay): Named[] =>
  (["Listener", "RouteConfiguration", "Cluster"] as const).flatMap((type) =>
    config
      .names(type)
      .filter((name) => driftOf(type, config.get(type, name), dump.config.get(type, name)).length > 0)
      .map((name) => ({ type, name })),
  );

/** A difference that outlasts the lag, in a proxy that never refused an update of that kind, is drift and no fault. */
function hasCaughtUp(proxy: Proxy, { gateway, lookup }: Observation, replay: Replay, world: World): boolean {
  if ([...proxy.dump.listeners.values()].some(({ warming }) => warming)) return false;
  if (!isExact(lookup) || world.controller.extensionServers.length > 0) return !proxiesMayLag(gateway, world);
  return differing(proxy, replay).every(
    ({ type, name }) => !proxiesMayLag(gateway, world) && !mayHaveRejected(proxy, type, name),
  );
}

/** Not `failed`: the proxies accept a config that lacks an operation, but nobody should roll back to it. */
const finalStates: readonly State[] = ["applied", "probable", "draining"];

/** Whether every proxy that is staying is known to run the gateway's current config, with every patch. */
export function isAccepted(observation: Observation, statuses: readonly PolicyStatus[], world: World): boolean {
  const { lookup, replay, proxies, problems } = observation;
  const staying = proxies.filter(({ terminating }) => !terminating);
  if (!replay || lookup.kind !== "found" || lookup.base.caveat || world.staleness) return false;
  return (
    staying.length > 0 &&
    problems.length === 0 &&
    statuses.every(({ state }) => finalStates.includes(state)) &&
    staying.every(
      (proxy) => provenIn(proxy, observation, world).length === 0 && hasCaughtUp(proxy, observation, replay, world),
    )
  );
}

/** How many listeners, over all pods, drain without what a patch has set in their successors. */
export function staleDrains(statuses: readonly PolicyStatus[]): number {
  const stale = statuses
    .flatMap(({ pods }) => pods)
    .flatMap(({ pod, resources }) =>
      resources.filter(({ draining }) => draining === "absent").map(({ name }) => `${pod} ${name}`),
    );
  return new Set(stale).size;
}
