import { keyOf, type Change, type KubeObject } from "../../kube/object.js";
import { withChanges } from "../../kube/store.js";
import { equal, stringAt, valueAt, type Path } from "../../lib/json.js";
import type { Applied } from "../../patch/operation.js";
import { isApplied, type Run, type Step } from "../../patch/replay.js";
import { followsListeners } from "../../rewrite/annotations.js";
import { withValueAt } from "../../rewrite/entries.js";
import { nativeChanges, nativeField, type SettingChange } from "../../rewrite/native/changes.js";
import type { Reference } from "../../rewrite/native/homes.js";
import { overlay } from "../../rewrite/native/setting.js";
import { ownEntries } from "../../rewrite/record.js";
import type { Cluster } from "../../rewrite/trial.js";
import { declaredSections, listenerServes, managerServes, type Section } from "../../traffic/sections.js";
import { chainAt, managersOf } from "../../traffic/walk.js";
import { parseSectionName } from "../../xds/names.js";
import { policyFor } from "./attach.js";
import { differingPaths } from "./difference.js";
import { reachOf, type Reach } from "./reach.js";

/** What becomes of one operation: the native fields that replace it, or why it stays. */
export type OperationResult = { readonly fields: readonly string[] } | { readonly stays: string };

export interface Migration {
  /** One for each operation. */
  readonly results: readonly OperationResult[];
  /** The native objects to create or update. */
  readonly changes: readonly Change[];
  /** How later objects would fare otherwise with these than with the operations. */
  readonly limits: readonly string[];
}

/** Why an operation cannot be moved. */
class CannotMigrate extends Error {}

/** The Gateway listeners whose settings end up in this part of an xDS listener. */
function sectionsBehind(
  { path }: SettingChange,
  { input, outcome, policy }: Step<Applied>,
  cluster: Cluster,
): Section[] {
  const listener = outcome.before ?? {};
  const chain = chainAt(listener, path)?.node;
  const manager = managersOf(listener).find((candidate) => candidate.chain.node === chain);
  const declared = declaredSections(policy.gateway, cluster);
  if (declared.length === 0) return [{ id: stringAt(chain ?? listener, "name") ?? "" }];
  return declared.filter((section) =>
    manager ? managerServes(manager, section, input) : listenerServes(listener, section, input),
  );
}

/** Envoy Gateway refuses a policy on one of several plain HTTP listeners that share a port, so theirs goes on the Gateway. */
function clientTargets(sections: readonly Section[]): Reference[] {
  const isShared = sections.filter(({ protocol }) => protocol === "HTTP").length > 1;
  return sections.map(({ id }) => {
    const parsed = parseSectionName(id);
    if (!parsed) throw new CannotMigrate("its Gateway is not among the stored objects");
    const { gateway, listenerSet, section } = parsed;
    return {
      kind: listenerSet ? "ListenerSet" : "Gateway",
      ...(listenerSet ?? gateway),
      sectionName: isShared ? undefined : section,
    };
  });
}

const fieldText = (change: SettingChange): string =>
  nativeField(change) + (change.setting.besides ? `, which also ${change.setting.besides}` : "");

const startsWith = (path: Path, prefix: Path): boolean => prefix.every((key, depth) => path[depth] === key);

/** The changes of an operation that does nothing else. */
function exactChanges({ outcome }: Step<Applied>, cluster: Cluster): readonly SettingChange[] {
  const { settings, filters } = nativeChanges(outcome, cluster);
  const alike = [...settings.filter(({ setting }) => !setting.convert).map(nativeField), ...filters];
  if (alike[0]) throw new CannotMigrate(`${alike[0]} is only similar, so move it by hand`);
  if (equal(outcome.before, outcome.after)) throw new CannotMigrate("it changes nothing");
  if (settings.length === 0) throw new CannotMigrate("Envoy Gateway has no field for it");
  const covered = settings.map(({ path, setting }) => [...path, ...setting.xds]);
  const other = differingPaths(outcome.before, outcome.after).find(
    (path) => !covered.some((prefix) => startsWith(path, prefix)),
  );
  if (other) throw new CannotMigrate(`it also sets ${other.join(".")}, which has no native field`);
  return settings;
}

function withSetting(object: KubeObject, change: SettingChange): KubeObject {
  const { setting, home, element } = change;
  const value = setting.convert?.(valueAt(element, ...setting.xds), element);
  if (value === undefined) throw new CannotMigrate(`${nativeField(change)} cannot take this value`);
  const at = ["spec", ...home.path];
  const settings = withValueAt(overlay(valueAt(object, ...at), setting.also), setting.native.split("."), value);
  return withValueAt(object, at, settings) as KubeObject;
}

function storedOwner({ kind, namespace, name }: Reference, { objects }: Cluster): KubeObject {
  const owner = objects.get(kind, namespace, name);
  if (!owner) throw new CannotMigrate(`${kind} ${namespace}/${name} is not among the stored objects`);
  return owner;
}

/** `cluster` as it would be with these native objects. */
const withObjects = (cluster: Cluster, objects: Iterable<KubeObject>): Cluster => ({
  ...cluster,
  objects: withChanges(
    cluster.objects,
    [...objects].map((after) => ({ after })),
  ),
});

const everyRoute =
  "it also selects routes that come later, which a policy on today's routes would miss. A BackendTrafficPolicy on the " +
  "Gateway reaches them, but not a route whose own policy lacks mergeType, so move it by hand";

/** Where the setting of a route or a route's cluster goes, so that it reaches what the operation will. */
function routeTarget(owner: Reference, reach: Reach, limits: Set<string>): Reference {
  if (reach === "other-routes") throw new CannotMigrate(everyRoute);
  if (reach === "more-rules") return { ...owner, sectionName: undefined };
  if (!owner.sectionName)
    limits.add(`A rule that is added to ${targetText(owner)} gets the setting too, which the patch would not give it.`);
  return owner;
}

function targetText({ kind, namespace, name, sectionName }: Reference): string {
  const part = sectionName ? `the ${kind.endsWith("Route") ? "rule" : "listener"} ${sectionName} of ` : "";
  return `${part}${kind} ${namespace}/${name}`;
}

/** A patch adds to whatever policies come later, while a new native policy may take their place. */
function limitOfNew(kind: string, target: Reference): string | undefined {
  if (target.sectionName)
    return `A later ${kind} on the whole ${target.kind} will not reach ${targetText(target)}: repeat its settings in this one.`;
  return target.kind.endsWith("Route")
    ? undefined
    : `A later ${kind} on a listener of ${targetText(target)} takes this one's place there, and a new listener gets the setting.`;
}

/** Writes the native fields for one operation, and gives their limits. */
function move(
  step: Step<Applied>,
  changes: readonly SettingChange[],
  written: Map<string, KubeObject>,
  cluster: Cluster,
): Set<string> {
  const limits = new Set<string>();
  for (const change of changes) {
    const { kind, owner } = change.home;
    const targets = !owner
      ? clientTargets(sectionsBehind(change, step, cluster))
      : [owner.kind === kind ? owner : routeTarget(owner, reachOf(step, change.path, cluster.schema), limits)];
    if (targets.length === 0) throw new CannotMigrate("no Gateway listener leads to it");
    for (const target of targets) {
      const now = withObjects(cluster, written.values());
      const holder = target.kind === kind ? storedOwner(target, now) : policyFor(target, kind, now.objects);
      const isNew = !now.objects.get(kind, holder.metadata.namespace, holder.metadata.name);
      const limit = isNew ? limitOfNew(kind, target) : undefined;
      if (limit) limits.add(limit);
      written.set(keyOf(holder), withSetting(holder, change));
    }
  }
  return limits;
}

/** Moves each operation whose whole effect native fields can have. The objects in `earlier` are built on. */
export function migrationOf({ steps, policy }: Run, cluster: Cluster, earlier: readonly Change[] = []): Migration {
  let written = new Map(earlier.flatMap(({ after }) => (after ? [[keyOf(after), after] as const] : [])));
  const limits: string[] = [];
  const results = steps.map((step): OperationResult => {
    if (!isApplied(step)) return { stays: "it does not apply" };
    if (step.patch.draft) return { stays: "it is part of an edit that is made whole or not at all" };
    try {
      const changes = exactChanges(step, cluster);
      const draft = new Map(written);
      limits.push(...move(step, changes, draft, cluster));
      if (followsListeners(policy.object) && step.patch.index >= ownEntries(policy.object).length)
        limits.push(`${policy.id} follows new listeners and clusters, and its native policies will not.`);
      written = draft;
      return { fields: [...new Set(changes.map(fieldText))] };
    } catch (error) {
      if (error instanceof CannotMigrate) return { stays: error.message };
      throw error;
    }
  });
  const stored = ({ kind, metadata }: KubeObject): KubeObject | undefined =>
    cluster.objects.get(kind, metadata.namespace, metadata.name);
  return { results, limits, changes: [...written.values()].map((after) => ({ before: stored(after), after })) };
}
