import type { ReviewRequest } from "../checks/context.js";
import { simulationOf } from "../checks/impact.js";
import { wholeConfig } from "../findings/premises.js";
import { guardrailsIn } from "../guardrails/guardrail.js";
import { guardsGateway } from "../guardrails/index.js";
import { requireCodes } from "../guardrails/require/codes.js";
import { requireViolations } from "../guardrails/rules/require.js";
import { equal } from "../lib/json.js";
import { counted } from "../lib/text.js";
import { policyKind, policyOf, type Patch } from "../patch/policy.js";
import { isApplied } from "../patch/replay.js";
import { asksForExpansion } from "../rewrite/annotations.js";
import { entriesOf, withEntries } from "../rewrite/entries.js";
import type { Mutation } from "../rewrite/policy.js";
import type { World } from "./ports.js";
import { isGitOps } from "./review.js";
import { simulate } from "./simulate.js";

/** The same edit, aimed elsewhere. */
const succeeds = (next: Patch, old: Patch): boolean =>
  next.type === old.type &&
  next.op === old.op &&
  equal(next.value, old.value) &&
  next.path?.split("/").at(-1) === old.path?.split("/").at(-1);

/**
 * A commit that renames a listener and its patch together has no safe order: whichever is applied first leaves a
 * listener without the setting. So the old operation stays in the policy for as long as it applies and its successor does
 * not. The controller's next pass, after the Gateway has changed, stores the policy as written.
 */
export async function handover(
  request: ReviewRequest,
  world: World,
  signal: AbortSignal,
): Promise<Mutation | undefined> {
  const { before, after } = request.change;
  if (!before || after?.kind !== policyKind || !isGitOps(request, world)) return undefined;
  const { id, gateway } = policyOf(after);
  if (gateway !== policyOf(before).gateway || equal(before.spec, after.spec) || asksForExpansion(after))
    return undefined;
  const guardrails = guardrailsIn(world.objects).filter(
    (guardrail) =>
      guardrail.spec.require &&
      (guardrail.spec.action ?? "Deny") === "Deny" &&
      guardsGateway(guardrail, gateway, request, world.objects),
  );
  if (guardrails.length === 0) return undefined;
  const [batch] = simulate(request, world, signal);
  const [impact] = (await batch) ?? [];
  const simulation = impact && simulationOf(impact);
  const needing = guardrails.find(
    (guardrail) => simulation && requireViolations(guardrail.spec, simulation, [], world).some(({ excuse }) => !excuse),
  );
  if (!simulation || !needing) return undefined;
  const [old = [], next = []] = [simulation.before, simulation.after].map(
    ({ runs }) => runs.find(({ policy }) => policy.id === id)?.steps,
  );
  const waiting = next.filter((step) => !isApplied(step));
  const written = entriesOf(after);
  const kept = entriesOf(before).filter((entry, index) => {
    const step = old[index];
    return (
      step &&
      isApplied(step) &&
      waiting.some(({ patch }) => succeeds(patch, step.patch)) &&
      !written.some((other) => equal(other, entry))
    );
  });
  if (kept.length === 0) return undefined;
  const cause = `guardrail ${needing.name}, rule require: ${counted(kept.length, "operation")} of the stored version will stay until the new target exists`;
  return {
    object: withEntries(after, [...written, ...kept]),
    facts: [{ code: requireCodes.PW634, gateway, owner: id, restsOn: wholeConfig, place: "spec.jsonPatches", cause }],
  };
}
