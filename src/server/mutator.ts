import jsonPatch from "fast-json-patch";
import type { ReviewRequest } from "../checks/context.js";
import { explain, type Finding } from "../findings/finding.js";
import { attachedPolicyKinds } from "../kube/kinds.js";
import type { KubeObject } from "../kube/object.js";
import { isPatchReview } from "../kube/patch-review.js";
import { nestsDeeperThan } from "../lib/json.js";
import { policyKind } from "../patch/policy.js";
import { admitted, skipped, type Webhook } from "./answer.js";
import { fitLines, warningRoom } from "./warnings.js";

export type Mutate = (
  request: ReviewRequest,
  signal: AbortSignal,
) => Promise<{ readonly object: KubeObject; readonly findings: readonly Finding[] }>;

/** Gives the status of a PatchReview. */
export type AnswerReview = (request: ReviewRequest, signal: AbortSignal) => Promise<object>;

const patching = (operations: readonly object[]) =>
  ({ patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(operations)).toString("base64") }) as const;

/** Never denies: only the validator sees the final object. Every finding is shown, as the author did not write the result. */
export const mutator = (mutate: Mutate, maxDepth: number, answerReview?: AnswerReview): Webhook => ({
  name: "mutate",
  failsOpen: true,
  async answer(request, signal) {
    const submitted = request.change.after;
    if (!submitted || nestsDeeperThan(submitted, maxDepth)) return skipped;
    if (isPatchReview(submitted) && request.dryRun && answerReview) {
      const status = { op: "add", path: "/status", value: await answerReview(request, signal) };
      return { outcome: "mutated", findings: [], response: { ...admitted([]), ...patching([status]) } };
    }
    if (submitted.kind !== policyKind && !attachedPolicyKinds.includes(submitted.kind)) return skipped;
    const { object, findings } = await mutate(request, signal);
    const response = admitted(fitLines(findings.map(explain), warningRoom.mutate));
    const operations = object === submitted ? [] : jsonPatch.compare(submitted, object);
    if (operations.length === 0) return { outcome: "allowed", findings, response };
    return { outcome: "mutated", findings, response: { ...response, ...patching(operations) } };
  },
});
