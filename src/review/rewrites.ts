import type { Finding } from "../checks/finding.js";
import type { Judgement } from "./judgement.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

/** What there is to say of merges, templates and native settings. */
export const rewriteFindings = (
  _request: ReviewRequest,
  _judgements: readonly Judgement[],
  _world: World,
): Promise<Finding[]> => Promise.resolve([]);
