import type { Drain } from "../checks/drains.js";
import type { Finding } from "../checks/finding.js";
import type { Simulation } from "../checks/simulation.js";
import type { Proxy } from "./ports.js";

/** What a change does to one gateway, before guardrails have their say. */
export interface Judgement {
  readonly gateway: string;
  /** Absent when the effect could not be computed. */
  readonly simulation?: Simulation;
  readonly proxies: readonly Proxy[];
  readonly findings: readonly Finding[];
  readonly drains: readonly Drain[];
}
