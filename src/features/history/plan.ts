import { apiGroup, nameOf, type KubeObject, type Labels } from "../../kube/object.js";
import { equal } from "../../lib/json.js";
import { inApplyOrder, policyOf } from "../../patch/policy.js";
import { isSupplied } from "../../patch/supplied.js";
import type { State } from "./record.js";
import { manifestOf, versionOf } from "./state.js";

export type Action =
  | { readonly verb: "delete"; readonly stored: KubeObject; readonly wanted?: undefined }
  | { readonly verb: "update"; readonly stored: KubeObject; readonly wanted: KubeObject }
  | { readonly verb: "create"; readonly stored?: undefined; readonly wanted: KubeObject };

export interface Plan {
  /** Deletes first, since they fix the most and are always admitted, then the rest in apply order. */
  readonly actions: readonly Action[];
  /** Policies that differ from the record, which lacks their secret values. */
  readonly unrestorable: readonly string[];
  /** Set when a policy that is created again will apply later than it did: the order that will result. */
  readonly reordered?: readonly string[];
}

export const policyNameOf = (action: Action): string =>
  nameOf(action.verb === "create" ? action.wanted : action.stored);

const annotationsOf = ({ metadata }: KubeObject, ours: boolean): Labels =>
  Object.fromEntries(
    Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith(`${apiGroup}/`) === ours),
  );

/** Our annotations go with the spec, which they can generate. Labels and other annotations belong to other tools. */
export function restored(stored: KubeObject, wanted: KubeObject): KubeObject {
  const annotations = { ...annotationsOf(stored, false), ...annotationsOf(wanted, true) };
  return { ...stored, metadata: { ...stored.metadata, annotations }, spec: wanted.spec ?? {} };
}

const farFuture = Date.parse("9000-01-01T00:00:00Z");

/** Policies of one priority apply oldest first, and a creation time cannot be restored. */
function resultingOrder({ policies }: State, stored: ReadonlyMap<string, KubeObject>): string[] {
  const dated = policies.map(({ manifest }, index) => {
    const creationTimestamp =
      stored.get(nameOf(manifest))?.metadata.creationTimestamp ?? new Date(farFuture + index).toISOString();
    return policyOf({ ...manifest, metadata: { ...manifest.metadata, creationTimestamp } });
  });
  return dated.sort(inApplyOrder).map(({ id }) => id);
}

/**
 * What it takes to get from the policies in a cluster, those of every gateway, to the ones in `state`. With `only`, the
 * policies of other names are left as they are.
 */
export function planRollback(state: State, policies: readonly KubeObject[], only?: readonly string[]): Plan {
  const isChosen = (name: string): boolean => only?.includes(name) ?? true;
  const byName = new Map(policies.map((policy) => [nameOf(policy), policy]));
  const recorded = state.policies.map(({ manifest }) => nameOf(manifest));
  const actions = policies
    .map(policyOf)
    .filter(
      ({ gateway, id, object }) =>
        gateway === state.gateway && !isSupplied(object) && !recorded.includes(id) && isChosen(id),
    )
    .sort((a, b) => inApplyOrder(b, a))
    .map(({ object }): Action => ({ verb: "delete", stored: object }));
  const unrestorable: string[] = [];
  for (const { manifest: wanted, withheld } of state.policies) {
    if (!isChosen(nameOf(wanted))) continue;
    const stored = byName.get(nameOf(wanted));
    if (withheld) {
      if (!stored || !equal(versionOf(stored), withheld)) unrestorable.push(nameOf(wanted));
    } else if (!stored) actions.push({ verb: "create", wanted });
    else if (!equal(manifestOf(stored), manifestOf(restored(stored, wanted))))
      actions.push({ verb: "update", stored, wanted });
  }
  const willExist = (name: string): boolean => byName.has(name) || isChosen(name);
  const order = resultingOrder(state, byName).filter(willExist);
  return { actions, unrestorable, reordered: equal(order, recorded.filter(willExist)) ? undefined : order };
}
