import type { ReviewRequest } from "../../checks/context.js";
import { writeCodes, type Write } from "../../checks/writes.js";
import type { Fact } from "../../findings/fact.js";
import { objectAlone } from "../../findings/premises.js";
import { targetOfGateway } from "../../kube/gateway-id.js";
import { nameOf } from "../../kube/object.js";
import { withChanges } from "../../kube/store.js";
import { mapConcurrently } from "../../lib/concurrency.js";
import { within } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import { clip } from "../../lib/text.js";
import { policyKind, policyOf } from "../../patch/policy.js";
import { gradeAll } from "../../review/grade.js";
import type { World } from "../../review/ports.js";
import { operationOf, review, verdictOf, type Verdict } from "../../review/review.js";
import { follow, supply, suspend, type WriterApi } from "./writer.js";

const parallelWrites = 8;

function failure({ kind, policy }: Write, reason: string): Fact {
  const about = { place: "spec", restsOn: objectAlone, owner: nameOf(policy) };
  if (kind === "follow") {
    const cause = `policy ${about.owner} could not be given its listener's new name, and will stop applying: ${reason}`;
    return { ...about, code: writeCodes.PW434, cause, fix: "tell its owner or the cluster's operator" };
  }
  const [code, what] =
    kind === "suspend"
      ? [writeCodes.PW436, `policy ${about.owner}, with which Envoy would refuse this change, could not be suspended`]
      : [writeCodes.PW637, "the policy with a required setting could not be stored"];
  const fix = "try again, or tell the cluster's operator";
  return { ...about, code, cause: `${what}: ${reason}`, fix, deniesDelete: true };
}

/** The webhook's review. What an admitted change counts on is stored before the answer, and never on a dry run. */
export async function admit(
  request: ReviewRequest,
  world: World,
  api: WriterApi,
  signal: AbortSignal,
): Promise<Verdict> {
  const { writes = [], ...verdict } = await review({ ...request, listsWrites: true }, world, signal);
  if (!verdict.allowed || request.dryRun || writes.length === 0) return verdict;
  const objects = withChanges(world.objects, [request.change]);
  const store = (write: Write): Promise<void> => {
    if (write.kind === "follow") return follow(api, write.policy, write.renames, { at: world.now, pending: true });
    if (write.kind === "suspend") return suspend(api, write.policy, write.digests, world.now);
    const { kind, namespace, name } = targetOfGateway(policyOf(write.policy).gateway);
    return supply(api, write.policy, world.now, objects.get(kind, namespace, name)?.metadata.uid);
  };
  const failures = await mapConcurrently(writes, parallelWrites, async (write) => {
    const reason = await within(
      store(write).then(() => "", messageOf),
      signal,
    );
    return reason === "" ? [] : [failure(write, clip(reason ?? "the API server did not answer in time", 300))];
  });
  // Envoy Gateway watches policies apart from the changed kind. Once our watch has them, its watch has been sent them too.
  await world.catchUp?.([policyKind], signal);
  const findings = gradeAll(failures.flat(), { operation: operationOf(request, world) });
  return verdictOf([...findings, ...verdict.findings], verdict.drains);
}
