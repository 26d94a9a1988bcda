import { distance } from "fastest-levenshtein";
import { objectAlone } from "../findings/premises.js";
import { classOf, gatewaysOfClass } from "../kube/gateways.js";
import { attachedPolicyKinds, kindInfo, listenerRelatedKinds, routeKinds } from "../kube/kinds.js";
import { keyOf, nameOf, objectKey, subjectOf, type KubeObject } from "../kube/object.js";
import { attachmentsOf, upwardRefsOf } from "../kube/references.js";
import { isKind } from "../kube/types.js";
import { child, objectsAt, stringAt } from "../lib/json.js";
import { listed, quoted } from "../lib/text.js";
import { isTypoOf } from "../lib/typo.js";
import type { Check, Report } from "./check.js";
import { conditionCodes } from "./conditions.js";
import type { Context } from "./context.js";
import { coverageCodes } from "./coverage.js";
import { stoppedCodes } from "./stopped.js";
import { targetCodes } from "./target.js";

/** Names such as `eg` are too short for `isTypoOf`, so a doubled letter counts whatever the length. */
const isMisspelt = (name: string, known: string): boolean =>
  isTypoOf(name, known) || (distance(name, known) === 1 && !/\d/.test(name) && undoubled(name) === undoubled(known));

const undoubled = (name: string): string => name.replace(/(.)\1/g, "$1");

const lookElsewhere = "check the name, or give it with --resources";

/** The twin assumes a class that files lack. */
function missingClass({ change: { before, after }, objects }: Context): Report[] {
  if (!isKind(after, "Gateway") || classOf(after, objects)) return [];
  const written = after.spec?.gatewayClassName ?? "";
  const earlier = isKind(before, "Gateway") ? before.spec?.gatewayClassName : undefined;
  const known = [...objects.list("GatewayClass").map(({ metadata }) => metadata.name), ...(earlier ? [earlier] : [])];
  if (earlier === written || known.length === 0) return [];
  const meant = known.find((name) => isMisspelt(written, name));
  const place = "spec.gatewayClassName";
  const lacks = `there is no GatewayClass ${quoted(written)} after this change`;
  return [
    meant === undefined
      ? {
          code: coverageCodes.PW801,
          place,
          cause: `${lacks}, so one of this Envoy Gateway was assumed`,
          fix: lookElsewhere,
        }
      : {
          code: stoppedCodes.PW120,
          place,
          cause: `${lacks}, so this Gateway would get no config`,
          fix: `use ${quoted(meant)}`,
        },
  ];
}

const placeOfRefs = ({ spec }: KubeObject): string =>
  `spec.${["parentRefs", "parentRef", "targetRefs"].find((field) => child(spec, field)) ?? "targetRef"}`;

/** The parents and targets that the change newly names, and that are nowhere. */
function missingParents({ change: { before, after }, objects }: Context): Report[] {
  if (!after) return [];
  const named = before ? attachmentsOf(before) : [];
  const place = placeOfRefs(after);
  return upwardRefsOf(after).flatMap(({ kind = "Gateway", namespace = after.metadata.namespace, name = "" }) => {
    const key = objectKey(kind, namespace, name);
    if (!listenerRelatedKinds.includes(kind) || named.includes(key) || objects.get(kind, namespace, name)) return [];
    const meant = objects
      .list(kind)
      .find(({ metadata }) => metadata.namespace === namespace && isMisspelt(name, metadata.name));
    const lacks = `there is no ${key} after this change`;
    return meant
      ? {
          code: targetCodes.PW800,
          place,
          cause: `${lacks}, so this ${after.kind} does nothing there`,
          fix: `use ${quoted(meant.metadata.name)}`,
        }
      : {
          code: coverageCodes.PW801,
          place,
          cause: `${lacks}, so the effect there was not checked`,
          fix: lookElsewhere,
        };
  });
}

/** The listeners and rules that the change newly names, where the parent or target has one of nearly that name. */
function misspeltSections({ change: { before, after }, objects }: Context): Report[] {
  if (!after) return [];
  const named = before ? upwardRefsOf(before) : [];
  return upwardRefsOf(after).flatMap((ref) => {
    const { kind = "Gateway", namespace = after.metadata.namespace, name = "", sectionName } = ref;
    if (sectionName === undefined || named.some((old) => old.name === name && old.sectionName === sectionName))
      return [];
    const spec = objects.get(kind, namespace, name)?.spec;
    const known = ["listeners", "rules"].flatMap((list) =>
      objectsAt(spec, list).flatMap((each) => stringAt(each, "name") ?? []),
    );
    const meant = known.includes(sectionName) ? undefined : known.find((other) => isMisspelt(sectionName, other));
    if (meant === undefined) return [];
    const cause = `${objectKey(kind, namespace, name)} has no section ${quoted(sectionName)}, so this ${after.kind} does nothing there`;
    return { code: targetCodes.PW800, place: placeOfRefs(after), cause, fix: `use ${quoted(meant)}` };
  });
}

/** What still names a deleted object. */
function leftBehind(deleted: KubeObject, { objects }: Context): Report[] {
  const report = { place: "metadata.name", fix: "change or delete them too" };
  if (deleted.kind === "GatewayClass") {
    const users = gatewaysOfClass(deleted.metadata.name, objects).map(nameOf);
    const cause = `without their class, these Gateways would get no config: ${listed(users)}`;
    return users.length > 0 ? [{ ...report, code: stoppedCodes.PW120, cause }] : [];
  }
  const attached = ["ListenerSet", ...routeKinds, ...attachedPolicyKinds]
    .flatMap((kind) => objects.list(kind))
    .filter((object) => attachmentsOf(object).includes(keyOf(deleted)));
  const cause = `these still attach to it, and would do nothing there: ${listed(attached.map(keyOf))}`;
  return attached.length > 0 ? [{ ...report, code: conditionCodes.PW121, cause }] : [];
}

function looseEnds(context: Context): Report[] {
  const { change, options } = context;
  const subject = subjectOf(change);
  if (!options.wholeResult || !kindInfo(subject) || !listenerRelatedKinds.includes(subject.kind)) return [];
  return change.after
    ? [...missingClass(context), ...missingParents(context), ...misspeltSections(context)]
    : leftBehind(subject, context);
}

/** In a cluster, what an object attaches to may be yet to come. In a pull request it is missing, or lives elsewhere. */
export const parentsCheck: Check = { codes: {}, restsOn: objectAlone, object: looseEnds };
