import type { GatewayId } from "../../kube/gateway-id.js";
import { deadline } from "../../lib/deadline.js";
import type { World } from "../../review/ports.js";
import type { Proxies, Proxy } from "../../xds/proxy.js";
import { observe, ownPolicies } from "./gateway.js";
import { policyStatus, type PolicyStatus } from "./policy.js";
import { rejectionsOn, withRejections, type Hints, type Rejection } from "./rejections.js";

export interface StatusSources {
  world(): World;
  freshProxies(gateway: GatewayId, signal: AbortSignal): Promise<Proxies>;
}

export interface GatewayReading extends Proxies {
  readonly gateway: GatewayId;
  readonly policies: readonly PolicyStatus[];
  readonly rejections: readonly Rejection[];
}

const hasEverRefused = ({ dump, stats = new Map<string, number>() }: Proxy): boolean =>
  dump.rejections.length > 0 || [...stats].some(([name, count]) => count > 0 && name.endsWith(".update_rejected"));

/** Reads a gateway's proxies now, and says where each policy has got to and what they refuse. */
export async function readGateway(gateway: GatewayId, sources: StatusSources, hints: Hints): Promise<GatewayReading> {
  const live = await sources.freshProxies(gateway, deadline());
  const world = sources.world();
  // Spares a twin the translation.
  if (!live.proxies.some(hasEverRefused) && !ownPolicies(world).some((policy) => policy.gateway === gateway))
    return { ...live, gateway, policies: [], rejections: [] };
  const observation = await observe(gateway, live, world, deadline());
  const statuses = observation.policies.map((policy) => policyStatus(policy, observation, world));
  const rejections = await rejectionsOn(observation, statuses, world, hints);
  return { ...live, gateway, rejections, policies: statuses.map((status) => withRejections(status, rejections)) };
}
