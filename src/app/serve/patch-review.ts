import { InputError } from "../../adapters/files/text.js";
import type { ReviewRequest } from "../../checks/context.js";
import { commitConfigs } from "../../features/diff/configs.js";
import { diffReport } from "../../features/diff/report.js";
import type { Access, MayDo } from "../../kube/access.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { groupOf, isSecret, kindInfo } from "../../kube/kinds.js";
import { keyOf, nameOf, subjectOf } from "../../kube/object.js";
import { objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import type { ReleaseChoice } from "../../release/choose-release.js";
import { changesStoredBy } from "../../review/commit/index.js";
import type { World } from "../../review/ports.js";
import { isWellFormed } from "../../server/request.js";
import type { ReviewStatus } from "../remote.js";
import { reviewProposals, type Proposal } from "../submissions.js";

export interface ReviewSetting {
  readonly world: World;
  readonly release: ReleaseChoice;
  readonly mayDo: MayDo;
  readonly signal: AbortSignal;
}

/** Each is judged with all the others in place, and costs a call to the authoriser. */
const maxObjects = 100;

function proposalOf({ object, deleted }: JsonObject): Proposal {
  if (!isWellFormed(object) || isSecret(object))
    throw new InputError("each change must have an object that is no Secret");
  const namespaced = kindInfo(object)?.namespaced;
  // An empty namespace would be authorised as all of them, and reviewed as another.
  if (namespaced !== undefined && namespaced !== Boolean(object.metadata.namespace))
    throw new InputError(`${object.kind} ${nameOf(object)} must have ${namespaced ? "a" : "no"} namespace`);
  return { object, deleted: deleted === true };
}

/** What a dry run of the change would need. A kind that no review reads needs nothing. */
function accessFor({ object, deleted }: Proposal, { objects }: World): Access[] {
  const known = kindInfo(object);
  if (!known) return [];
  const { namespace, name } = object.metadata;
  const target = { group: groupOf(known.apiVersion), resource: known.plural, namespace };
  if (deleted) return [{ ...target, verb: "delete", name }];
  return [
    objects.get(object.kind, namespace, name) ? { ...target, verb: "patch", name } : { ...target, verb: "create" },
  ];
}

async function answer(
  { change, requester }: ReviewRequest,
  { world, release, mayDo, signal }: ReviewSetting,
): Promise<ReviewStatus> {
  const spec = objectAt(subjectOf(change), "spec");
  const proposals = objectsAt(spec, "changes").map(proposalOf);
  const keys = proposals.flatMap(({ object }) => (kindInfo(object) ? keyOf(object) : []));
  if (keys.length > maxObjects) throw new InputError(`it reviews at most ${maxObjects} objects at once`);
  if (new Set(keys).size < keys.length) throw new InputError("an object is given twice");
  if (!requester) throw new InputError("the request names no user");
  for (const proposal of proposals) {
    for (const access of accessFor(proposal, world))
      if (!(await mayDo(requester, access)))
        throw new InputError(
          `you may not write ${proposal.object.kind} ${nameOf(proposal.object)}, so not ask about it`,
        );
  }

  const { namespace } = world.controller;
  const seesConfig = await mayDo(requester, {
    verb: "create",
    group: "",
    resource: "pods",
    subresource: "portforward",
    namespace,
  });
  const reviewed = await reviewProposals(proposals, requester, world, () => signal);
  const { version, source, note } = release;
  const status = {
    release: { version, source, note },
    // The findings say what drains as a dry run would. The list can name other tenants' listeners.
    verdicts: reviewed.map(({ verdict }) => (seesConfig ? verdict : { ...verdict, drains: [] })),
  };
  if (!objectAt(spec, "diff")) return status;
  if (!seesConfig)
    return { ...status, problem: `a diff shows Envoy's config, which takes the right to port-forward in ${namespace}` };
  const changes = changesStoredBy(reviewed);
  const gateway = stringAt(spec, "diff", "gateway") as GatewayId | undefined;
  return commitConfigs(changes, gateway, world, signal).then(
    (compared) => ({ ...status, ...diffReport(compared, world.schema) }),
    (error: unknown) => ({ ...status, ...problemOf(error) }),
  );
}

function problemOf(error: unknown): ReviewStatus {
  if (error instanceof InputError) return { problem: error.message };
  throw error;
}

/** Reviews a commit for `check` or `diff`, if its sender may make every change in it. */
export const answerPatchReview = (request: ReviewRequest, setting: ReviewSetting): Promise<ReviewStatus> =>
  answer(request, setting).catch(problemOf);
