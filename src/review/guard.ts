import type { Finding } from "../checks/finding.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

/** The findings once the guardrails have had their say. */
export const guard = (
  _request: ReviewRequest,
  _judgements: readonly Judgement[],
  findings: readonly Finding[],
  _world: World,
): Promise<Finding[]> => Promise.resolve([...findings]);

/** Whether a change to this gateway must be simulated even when it has no patch policy. */
export const isGuarded = (_gateway: string, _world: World): boolean => false;
