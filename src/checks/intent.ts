import { subjectOf, type Change, type KubeObject } from "../kube/object.js";
import { targetSelectorsOf, upwardRefsOf } from "../kube/references.js";
import type { ObjectStore } from "../kube/store.js";
import { canonicalText, equal, objectsAt, valueAt, type Json } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { policyKind, policyOf } from "../patch/policy.js";
import { isApplied } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import { attachesToRoute, isForRoutes } from "../traffic/table/attached.js";
import { credentialKinds } from "../traffic/table/protections.js";
import { protectionSources } from "../traffic/table/sources.js";
import type { EffectiveRoute, Protection, ProtectionKind } from "../traffic/table/types.js";
import { elementsOf } from "../xds/address.js";
import type { Context } from "./context.js";

/** Whether the author of a change means a route to lose a protection. */
export type Intent = (lost: Protection, before: EffectiveRoute, after: EffectiveRoute) => boolean;

/** What a patch that means to remove a protection has in a pointer, a JSONPath or a value. */
const patchWords: Readonly<Record<ProtectionKind, RegExp>> = {
  tls: /transport_?socket/i,
  "client-certificate": /validation_?context|transport_?socket/i,
  jwt: /jwt/i,
  oidc: /oauth2/i,
  "basic-auth": /basic_?auth/i,
  "api-key": /api_?key/i,
  "ext-auth": /ext_?auth/i,
  rbac: /rbac/i,
  "local-rate-limit": /rate_?limit/i,
  "global-rate-limit": /rate_?limit/i,
};

/** The old or the new form of the policy names the protection, or edits inside its filter. */
function intentOfPatch(change: Change, { before, after }: Simulation): Intent {
  const { id } = policyOf(subjectOf(change));
  const steps = [...before.runs, ...after.runs].flatMap((run) => (run.policy.id === id ? run.steps : []));
  const touches = steps.filter(isApplied).flatMap(({ outcome }) => outcome.touches);
  const edited = new Set(touches.flatMap(({ address }) => elementsOf(address.slice(0, -1)).map(({ name }) => name)));
  // Without the names of the resources, which may hold any word.
  const patches = [change.before, change.after].flatMap((policy) => objectsAt(policy, "spec", "jsonPatches"));
  const text = JSON.stringify(patches.map(({ operation }) => operation));
  return ({ kind, filter }) =>
    patchWords[kind].test(text) || (!!filter?.name && (edited.has(filter.name) || text.includes(filter.name)));
}

const targetsOf = memoised((policy: KubeObject) => [...upwardRefsOf(policy), ...targetSelectorsOf(policy)]);

/** What an object says of a protection, unless it is a policy for other routes alone. */
function settingIn(
  object: KubeObject | undefined,
  kind: ProtectionKind,
  route: EffectiveRoute,
  objects: ObjectStore,
): Json | undefined {
  const source = protectionSources[kind];
  if (!object || (object.kind !== source.kind && !(kind === "tls" && object.kind === "ListenerSet"))) return undefined;
  return kind !== "tls" && isForRoutes(object) && !attachesToRoute(object, route, objects)
    ? undefined
    : valueAt(object, "spec", ...source.field);
}

const authenticates = (kind: ProtectionKind): boolean => kind === "ext-auth" || credentialKinds.includes(kind);

/** The change removes or retargets the protection's own setting, or gives the route another way to sign in. */
const intentOfObject =
  ({ before: old, after: now }: Change, objects: ObjectStore): Intent =>
  ({ kind }, before, after) => {
    const [was, is] = [settingIn(old, kind, before, objects), settingIn(now, kind, after, objects)];
    const isRetargeted = (): boolean =>
      !!old && !!now && canonicalText(targetsOf(old)) !== canonicalText(targetsOf(now));
    if (was !== undefined && (is === undefined || isRetargeted())) return true;
    // Rules can be edited until they refuse nothing, but no value of these settings switches them off.
    if (!authenticates(kind)) return !equal(was, is);
    const replaces = (other: Protection): boolean =>
      credentialKinds.includes(other.kind) && settingIn(now, other.kind, after, objects) !== undefined;
    return credentialKinds.includes(kind) && after.protections.some(replaces);
  };

/** A commit's objects are translated together, so any of them may be the one that means it. */
export function intentOf({ change, alongside = [], objects }: Context, simulation: Simulation): Intent {
  if (subjectOf(change).kind === policyKind) return intentOfPatch(change, simulation);
  const kinds = new Set(["ListenerSet", ...Object.values(protectionSources).map(({ kind }) => kind)]);
  const intents = [change, ...alongside]
    .filter((each) => kinds.has(subjectOf(each).kind))
    .map((each) => intentOfObject(each, objects));
  return (...loss) => intents.some((intent) => intent(...loss));
}
