import type { Drain } from "../checks/drains.js";
import type { Finding } from "../findings/finding.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { Simulation } from "../patch/simulation.js";
import type { Proxy } from "../xds/proxy.js";

/** What a change does to one gateway, before guardrails have their say. */
export interface Judgement {
  readonly gateway: GatewayId;
  /** Absent when the effect could not be computed. */
  readonly simulation?: Simulation;
  readonly proxies: readonly Proxy[];
  readonly findings: readonly Finding[];
  readonly drains: readonly Drain[];
}
