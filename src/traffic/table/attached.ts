import type { KubeObject } from "../../kube/object.js";
import { targetSelectorsOf, upwardRefsOf } from "../../kube/references.js";
import { selects } from "../../kube/selector.js";
import type { ObjectStore } from "../../kube/store.js";
import { valueAt } from "../../lib/json.js";
import { ownerOf, type Owner } from "../../xds/resource.js";
import { protectionSources } from "./sources.js";
import type { EffectiveRoute, Protection } from "./types.js";

function attachesTo(policy: KubeObject, target: Owner, objects: ObjectStore): boolean {
  const { kind, namespace, name, sectionName } = target;
  if (policy.metadata.namespace !== namespace) return false;
  const labels = objects.get(kind, namespace, name)?.metadata.labels;
  return (
    upwardRefsOf(policy).some((ref) => ref.kind === kind && ref.name === name && ref.sectionName === sectionName) ||
    (sectionName === undefined && targetSelectorsOf(policy).some((each) => each.kind === kind && selects(each, labels)))
  );
}

const targetsOf = (policy: KubeObject): { kind?: string }[] => [...upwardRefsOf(policy), ...targetSelectorsOf(policy)];

/** Whether all that a policy targets is routes. */
export const isForRoutes = (policy: KubeObject): boolean =>
  targetsOf(policy).every(({ kind }) => kind?.endsWith("Route"));

export const targetsSomeRoute = (policy: KubeObject): boolean =>
  targetsOf(policy).some(({ kind }) => kind?.endsWith("Route"));

const andWhole = (owner: Owner | undefined): Owner[] => (owner ? [owner, { ...owner, sectionName: undefined }] : []);

/** Whether a policy targets the route's object, or its rule. */
export const attachesToRoute = (policy: KubeObject, { owner }: EffectiveRoute, objects: ObjectStore): boolean =>
  andWhole(owner).some((target) => attachesTo(policy, target, objects));

/** Whether a policy targets that listener of a Gateway, or all of it. */
export const attachesToListener = (
  policy: KubeObject,
  { kind, metadata: { namespace = "", name } }: KubeObject,
  sectionName: string | undefined,
  objects: ObjectStore,
): boolean => andWhole({ kind, namespace, name, sectionName }).some((target) => attachesTo(policy, target, objects));

/** Whether a policy targets the route's listener, or its Gateway. */
export const attachesToGateway = (policy: KubeObject, { scope }: EffectiveRoute, objects: ObjectStore): boolean =>
  andWhole(ownerOf(scope.host)).some((target) => attachesTo(policy, target, objects));

/**
 * The object that asks for a protection. Where the config does not say, it is the policy with that field which is attached
 * nearest to the route. Undefined where there is none, or several are as near.
 */
export function ownerOfProtection(
  { kind, owner }: Protection,
  route: EffectiveRoute,
  objects: ObjectStore,
): Owner | undefined {
  const listener = ownerOf(route.scope.host);
  if (owner ?? kind === "tls") return owner ?? listener;
  const source = protectionSources[kind];
  const asking = objects.list(source.kind).filter((policy) => valueAt(policy, "spec", ...source.field) !== undefined);
  const targets = [route.owner, listener].flatMap(andWhole);
  for (const target of targets) {
    const [policy, other] = asking.filter((each) => attachesTo(each, target, objects));
    if (policy)
      return other ? undefined : { kind: policy.kind, namespace: target.namespace, name: policy.metadata.name };
  }
  return undefined;
}
