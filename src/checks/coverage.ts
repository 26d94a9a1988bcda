import type { Fact } from "../findings/fact.js";
import { objectAlone } from "../findings/premises.js";
import { groupOf, isSimulated, kindInfo } from "../kube/kinds.js";
import { apiGroup, nameOf, subjectOf } from "../kube/object.js";
import { altersTranslation } from "../kube/reach.js";
import { isWatched } from "../kube/watched.js";
import { defineCodes } from "../lib/code.js";
import { clip } from "../lib/text.js";
import { policyKind } from "../patch/policy.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Doubt, Impact } from "./impact.js";
import { failureCodes } from "./operations/failure.js";

export const coverageCodes = defineCodes({
  PW801: {
    severity: "warning",
    category: "unverified",
    title: "config is not available",
    detail: "The gateway's unpatched config could not be had in time, or the files given do not determine it.",
  },
  PW802: {
    severity: "warning",
    category: "unverified",
    title: "config may be out of date",
    detail: "The change was judged against an old or lagging copy, so what depends on it is not denied.",
  },
  PW803: {
    severity: "warning",
    category: "unverified",
    title: "simulation is incomplete",
    detail: "A stored policy, or the checks of a change to another kind, went past a limit.",
  },
  PW820: {
    severity: "warning",
    category: "unverified",
    title: "policy is another controller's",
    detail:
      "Its target belongs to another Envoy Gateway, or its namespace is not watched by this one, so nothing was checked. Failing closed does not deny it.",
  },
  PW821: {
    severity: "info",
    category: "unverified",
    title: "object was not reviewed",
    detail:
      "Its kind is not one that patchwarden reviews, or it has no part in any gateway that this Envoy Gateway serves.",
  },
});

function unsimulated(impact: Impact): Report[] {
  const { gateway, submitted } = impact;
  const owner = submitted?.id;
  if (impact.kind === "unknown") {
    const cause = `its effect on ${gateway} could not be simulated: ${impact.reason}`;
    return [{ code: coverageCodes.PW801, owner, place: "spec", cause, fix: impact.fix }];
  }
  if (impact.kind !== "over-limit") return [];
  const report = { cause: `its result is past patchwarden's limits: ${impact.reason}`, fix: "split the change" };
  return [
    submitted
      ? { ...report, code: failureCodes.PW111, owner, place: "spec.jsonPatches" }
      : { ...report, code: coverageCodes.PW803, place: "spec" },
  ];
}

/** Says what a verdict was reached on, where that may be out of date. */
export const doubtFact = ({ source }: Doubt, { gateway, submitted }: Impact): Fact => ({
  code: coverageCodes.PW802,
  gateway,
  owner: submitted?.id,
  place: submitted ? "spec.jsonPatches" : "spec",
  cause: `this was judged against ${source}`,
  restsOn: objectAlone,
});

/** An object that was checked against no gateway must not pass for one that was. */
function unreviewed({ change, objects, controller }: Context, impacts: readonly Impact[]): Report[] {
  const subject = subjectOf(change);
  const { kind, apiVersion, metadata } = subject;
  const isOurKind = kindInfo(subject) !== undefined;
  if (impacts.length > 0 || (isOurKind && groupOf(apiVersion) === apiGroup)) return [];
  const note = (cause: string): Report[] => [{ code: coverageCodes.PW821, place: "kind", cause }];
  if (!isSimulated(subject) && !(isOurKind && kind === policyKind))
    return note(`patchwarden does not review the kind ${clip(kind)} of ${clip(apiVersion)}`);
  const unwatched = isWatched(subject, objects, controller)
    ? undefined
    : `this Envoy Gateway does not watch the namespace ${metadata.namespace}`;
  if (kind !== policyKind)
    return altersTranslation(change)
      ? note(`it was not reviewed, as ${unwatched ?? "it has no part in any gateway that this Envoy Gateway serves"}`)
      : [];
  if (!change.after) return [];
  return [
    {
      code: coverageCodes.PW820,
      excuse: "not-own",
      owner: nameOf(subject),
      place: unwatched ? "metadata.namespace" : "spec.targetRef",
      cause: `it was not reviewed, as ${unwatched ?? `its target's class names another controller than ${controller.name}`}`,
      fix: "review it with the settings of the Envoy Gateway that serves it",
    },
  ];
}

/** What was not checked, and why. */
export const coverageCheck: Check = {
  codes: coverageCodes,
  restsOn: objectAlone,
  gateway: unsimulated,
  object: unreviewed,
};
