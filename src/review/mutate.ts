import type { Finding } from "../checks/finding.js";
import { subjectOf, type KubeObject } from "../kube/object.js";
import type { World } from "./ports.js";
import type { ReviewRequest } from "./verdict.js";

export interface Mutation {
  /** The request's own object when there is nothing to change. */
  readonly object: KubeObject;
  /** Never errors: the review that follows denies what could not be rewritten. */
  readonly findings: Finding[];
}

export function mutate(request: ReviewRequest, _world: World, _signal: AbortSignal): Promise<Mutation> {
  return Promise.resolve({ object: subjectOf(request.change), findings: [] });
}
