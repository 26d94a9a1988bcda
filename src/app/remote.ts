import type { KubeApi } from "../adapters/cluster/api.js";
import { hasStatus } from "../adapters/cluster/errors.js";
import type { DiffReport } from "../features/diff/report.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { isReadFromFiles, isSecret } from "../kube/kinds.js";
import type { KubeObject } from "../kube/object.js";
import { patchReviews } from "../kube/patch-review.js";
import { messageOf } from "../lib/errors.js";
import type { JsonObject } from "../lib/json.js";
import type { ReleaseChoice } from "../release/choose-release.js";
import type { Verdict } from "../review/review.js";
import type { ChangeFlags, SourceFlags } from "./flags.js";
import { tell, tellCluster } from "./notes.js";
import type { Result, Submission } from "./submissions.js";

/** The status of a PatchReview. One that was refused has only the `problem`. */
export interface ReviewStatus extends Partial<DiffReport> {
  readonly release?: ReleaseChoice;
  /** One for each change. */
  readonly verdicts?: readonly Verdict[];
  /** Why there are no verdicts, or no diff. */
  readonly problem?: string;
}

export interface RemoteReview extends Pick<ReviewStatus, "diff" | "gateways" | "stopped" | "problem"> {
  readonly release: ReleaseChoice;
  readonly results: readonly Result[];
}

/** The cluster's patchwarden has its own sources, strictness and idea of who asks. */
const localFlags = [
  ...[
    "offline",
    "from",
    "configDump",
    "stats",
    "base",
    "resources",
    "envoyGateway",
    "envoyGatewayConfig",
    "twinDir",
    "adminUrl",
  ],
  ...["controllerNamespace", "historyDir", "historyNamespace", "release", "descriptors"],
  ...["failClosed", "freezeRejected", "anyOrderRequester", "as", "asGroup"],
];

const asksForLocalReview = (flags: SourceFlags & ChangeFlags): boolean =>
  flags.portForward === false ||
  Object.entries(flags).some(([name, value]) => value !== undefined && localFlags.includes(name));

function fallBack(reason: string): undefined {
  tell(`judging this here, without the cluster's twin: ${reason}`);
  return undefined;
}

/** A Secret's values stay on this machine, and a kind that no review reads is sent by its name alone. */
const toSend = (object: KubeObject): KubeObject =>
  isReadFromFiles(object)
    ? object
    : { apiVersion: object.apiVersion, kind: object.kind, metadata: { name: object.metadata.name } };

/**
 * Has the cluster's patchwarden review a commit with its twin, and with `diff` also compare the configs. Absent if the
 * flags ask for something else, or the cluster cannot answer.
 */
export async function askCluster(
  submissions: readonly Submission[],
  flags: SourceFlags & ChangeFlags,
  connect: () => Promise<KubeApi>,
  diff?: { readonly gateway?: GatewayId },
): Promise<RemoteReview | undefined> {
  if (asksForLocalReview(flags)) return undefined;
  if (submissions.some(({ object }) => isSecret(object))) return fallBack("Secrets are never sent to the webhook");
  const api = await connect();
  tellCluster(api);
  const changes = submissions.map(({ object, deleted }) => ({ object: toSend(object), deleted }));
  const { apiVersion, kind, plural } = patchReviews;
  const spec: JsonObject = { changes, ...(diff && { diff: diff.gateway ? { gateway: diff.gateway } : {} }) };
  const body = { apiVersion, kind, metadata: { name: "review" }, spec };
  const status = await api.call("POST", `/apis/${apiVersion}/${plural}?dryRun=All`, { body }).then(
    (answer) => (answer.status ?? { problem: "its patchwarden did not answer" }) as ReviewStatus,
    (error: unknown) => (hasStatus(error, 404) ? undefined : { problem: messageOf(error) }),
  );
  if (!status) return undefined;
  const { release, verdicts, problem = "its answer is not complete" }: ReviewStatus = status;
  const results = submissions.flatMap((manifest, index): Result | [] => {
    const change = manifest.deleted ? { before: manifest.object } : { after: manifest.object };
    return verdicts?.[index] ? { change, manifest, verdict: verdicts[index] } : [];
  });
  return release && results.length === submissions.length ? { ...status, release, results } : fallBack(problem);
}
