import type { KubeApi } from "../../adapters/cluster/api.js";
import { hasStatus } from "../../adapters/cluster/errors.js";
import { withEntriesOf } from "../../guardrails/require/supply.js";
import { apiGroup, type KubeObject } from "../../kube/object.js";
import { policyOf } from "../../patch/policy.js";
import { digestOf, entriesOf } from "../../rewrite/entries.js";
import { recordsWith, renamedKey, renamedText, type Renamed } from "../../rewrite/renamed.js";
import { suspendedKey, suspensionText } from "../../rewrite/suspended.js";
import type { Rename } from "../../traffic/renames.js";
import { patchPolicies } from "../history/rollback.js";

export type WriterApi = Pick<KubeApi, "get" | "create" | "update" | "patch" | "call">;

/** When a supplied policy was last stored for a change that may be yet to happen, and the uid of its Gateway. */
export const suppliedKeys = { at: `${apiGroup}/supplied-at`, for: `${apiGroup}/supplied-for` };

const mostTries = 5;

/** Envoy Gateway writes a policy's status at any time, and other replicas admit other changes. */
async function despiteConflicts(write: () => Promise<unknown>): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return void (await write());
    } catch (error) {
      if (tries === mostTries || !(hasStatus(error, 409) || hasStatus(error, 404))) throw error;
    }
  }
}

/** Creates the policy, or adds its operations to the stored one. */
export function supply(api: WriterApi, policy: KubeObject, now: number, uid?: string): Promise<void> {
  const { namespace, name } = policy.metadata;
  const marked = (object: KubeObject): KubeObject => {
    const marks = { [suppliedKeys.at]: new Date(now).toISOString(), [suppliedKeys.for]: uid ?? "" };
    const annotations = { ...object.metadata.annotations, ...marks };
    return { ...object, metadata: { ...object.metadata, annotations } };
  };
  return despiteConflicts(async () => {
    const stored = await api.get(patchPolicies, namespace, name);
    if (stored) return api.update(patchPolicies, marked(withEntriesOf(stored, policy)));
    const { apiVersion, kind, spec = {} } = policy;
    const labels = { "app.kubernetes.io/managed-by": "patchwarden" };
    const annotations = policy.metadata.annotations ?? {};
    return api.create(
      patchPolicies,
      marked({ apiVersion, kind, metadata: { namespace: namespace ?? "", name, labels, annotations }, spec }),
    );
  });
}

/**
 * Only the annotation is written, and the mutating webhook does the rest: a client that wrote `spec.jsonPatches` itself
 * would own the list, and its author's next server-side apply would conflict.
 */
export function recordRenames(api: WriterApi, policy: KubeObject, records: readonly Renamed[]): Promise<KubeObject> {
  const { namespace, name, resourceVersion = "" } = policy.metadata;
  const metadata = { resourceVersion, annotations: { [renamedKey]: renamedText(records) } };
  return api.patch(patchPolicies, namespace, name, { metadata });
}

/** A policy that is gone needs nothing. */
export function follow(
  api: WriterApi,
  policy: KubeObject,
  renames: readonly Rename[],
  when: Pick<Renamed, "at" | "pending">,
): Promise<void> {
  return despiteConflicts(async () => {
    const stored = await api.get(patchPolicies, policy.metadata.namespace, policy.metadata.name);
    if (!stored) return;
    const { patches } = policyOf(await recordRenames(api, stored, recordsWith(stored, renames, when)));
    const names = (type: string, name: string): boolean =>
      patches.some((patch) => patch.type === type && patch.name === name);
    if (renames.some(({ type, from, to }) => names(type, from) && !names(type, to)))
      throw new Error("the mutating webhook left the policy as it was");
  });
}

/** As with a rename, the mutating webhook edits the operations. */
export function suspend(api: WriterApi, policy: KubeObject, digests: readonly string[], now: number): Promise<void> {
  const { namespace, name } = policy.metadata;
  return despiteConflicts(async () => {
    if (!(await api.get(patchPolicies, namespace, name))) return;
    const metadata = { annotations: { [suspendedKey]: suspensionText(digests, now) } };
    const stored = await api.patch(patchPolicies, namespace, name, { metadata });
    if (entriesOf(stored).some((entry) => digests.includes(digestOf(entry))))
      throw new Error("the mutating webhook left the policy as it was");
  });
}
