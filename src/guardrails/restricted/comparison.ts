import { comparisonSteps } from "../../checks/affected-routes.js";
import type { Context } from "../../checks/context.js";
import { subjectOf } from "../../kube/object.js";
import { Budget } from "../../lib/budget.js";
import { equal, without } from "../../lib/json.js";
import { inApplyOrder, policyKind, policyOf, type Policy } from "../../patch/policy.js";
import { replay, type Replay } from "../../patch/replay.js";
import type { Simulation } from "../../patch/simulation.js";
import { shiftsBetween, type Shift } from "../../traffic/compare/shifts.js";
import type { Alike } from "../../traffic/compare/sites.js";
import { sideOf } from "../../traffic/compare/summary.js";
import { entryText, matchText } from "../../traffic/table/text.js";
import { routesOf } from "../../traffic/walk.js";
import { parseClusterName } from "../../xds/names.js";
import { ownerOf } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";

/** Two configs whose tables of effective routes are compared. */
export interface Configs {
  readonly before: Snapshot;
  readonly after: Snapshot;
  readonly schema: Schema;
}

/** Whether a namespace is one of those that are being judged. */
export type IsTenant = (namespace: string | undefined) => boolean;

const sameSurroundings: Alike = (old, now) =>
  old.entry === now.entry &&
  equal(without(old.table ?? {}, "virtual_hosts"), without(now.table ?? {}, "virtual_hosts")) &&
  equal(without(old.host ?? {}, "routes"), without(now.host ?? {}, "routes"));

/** Every pair of routes that may take the same requests and may differ. Throws LimitExceeded. */
export function shiftsOf({ before, after, schema }: Configs, isTenant: IsTenant): Iterable<Shift> {
  const changes = after.changesSince(before);
  if (changes.length === 0) return [];
  // An unchanged route behaves alike only while the clusters behind it and behind its filters do.
  const keepsSharedClusters = changes.every(({ type, name, before: old }) => {
    const made = parseClusterName(name);
    return !old || !type.startsWith("Cluster") || (made?.for === "rule" && isTenant(made.route.namespace));
  });
  return shiftsBetween({
    before: sideOf(before, schema),
    after: sideOf(after, schema),
    alike: keepsSharedClusters ? sameSurroundings : () => false,
    budget: new Budget(comparisonSteps),
    cautious: true,
  });
}

/** The same for the same requests in two comparisons. */
export function keyOfShift({ site, match }: Shift): string {
  const entry = site.after.entry ?? site.before.entry;
  return `${entry ? entryText(entry) : ""} ${site.name} ${matchText(match)}`;
}

/** Whether a tenant's route now takes the requests. One that a patch adds has no owner, and goes with those around it. */
export function goesToTenant({ site, after }: Shift, isTenant: IsTenant): boolean {
  const hosts = [site.before.host, site.after.host];
  const owners = after?.owner ? [after.owner] : [...hosts, ...hosts.flatMap(routesOf)].map(ownerOf);
  return owners.some((owner) => owner && isTenant(owner.namespace));
}

export const policiesOf = ({ runs }: Replay): Policy[] => runs.map(({ policy }) => policy);

/** What the config would be without these patch policies. */
export function withoutPatches(
  replayed: Replay,
  isLeftOut: (namespace: string, policy: Policy) => boolean,
  schema: Schema,
): Snapshot {
  const others = policiesOf(replayed).filter((policy) => !isLeftOut(policy.namespace, policy));
  return others.length === replayed.runs.length ? replayed.config : replay(replayed.base, others, schema).config;
}

/**
 * The final config without the change to a patch policy, and without its namespace's other ones in the same commit, any
 * two of which would otherwise excuse each other.
 */
export function configAsStored({ before, gateway, namespace, schema }: Simulation, { alongside }: Context): Snapshot {
  const siblings = (alongside ?? []).filter((change) => {
    const { kind, metadata } = subjectOf(change);
    return kind === policyKind && metadata.namespace === namespace;
  });
  if (siblings.length === 0) return before.config;
  const ids = new Set(siblings.map((change) => policyOf(subjectOf(change)).id));
  const stored = siblings.flatMap((change) => (change.before ? policyOf(change.before) : []));
  const policies = [
    ...policiesOf(before).filter(({ id }) => !ids.has(id)),
    ...stored.filter((policy) => policy.gateway === gateway),
  ];
  return replay(before.base, policies.sort(inApplyOrder), schema).config;
}
