import { withAwaitHint, type Fact } from "../findings/fact.js";
import { objectAlone, wholeConfig } from "../findings/premises.js";
import { Redactor } from "../findings/redactor.js";
import { alreadyStored } from "../findings/stored.js";
import { annotation, apiGroup, subjectOf, type KubeObject } from "../kube/object.js";
import { withChanges } from "../kube/store.js";
import { defineCodes } from "../lib/code.js";
import { equal } from "../lib/json.js";
import { listed, nearest, quoted } from "../lib/text.js";
import { policyKind, policyOf, type Policy } from "../patch/policy.js";
import { earlierRun, submittedRun, type Simulation } from "../patch/simulation.js";
import {
  annotationPlace,
  asksForExpansion,
  expansionPlace,
  followsListeners,
  rewriteModes,
  wordsOf,
} from "../rewrite/annotations.js";
import { planOf } from "../rewrite/expand.js";
import { shortfallOf, type Shortfall } from "../rewrite/outgrown.js";
import { rewriteCodes } from "../rewrite/policy.js";
import { ExpansionError, MissingTarget, orProblem } from "../rewrite/problem.js";
import { isExpanded, sourceDigest } from "../rewrite/record.js";
import { isSuspendedName } from "../rewrite/suspended.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import { isInDoubt, simulationOf, type Impact } from "./impact.js";

const codes = defineCodes({
  PW730: {
    severity: "error",
    category: "gateway",
    title: "merge or template cannot be expanded",
    detail: "A merge is malformed, or a template's parameters do not fit it.",
  },
  PW731: {
    severity: "error",
    category: "gateway",
    title: "merge or template left unexpanded",
    detail:
      "The mutating webhook did not run, or could not read the gateway's config. Envoy Gateway ignores annotations, so the policy would not do what it says.",
  },
  PW732: {
    failsWholeResult: true,
    severity: "error",
    category: "reference",
    title: "merge or template lacks its target",
    detail:
      "The template does not exist, or a merge selects nothing. This is a warning while the Gateway does not exist, and for a policy or requester that may wait for its target.",
  },
  PW734: {
    severity: "warning",
    category: "conflict",
    title: "expansion out of date",
    detail:
      "A stored merge or template would now expand differently, such as to reach a new listener, and the policy has not opted in to being expanded again.",
  },
});

const follow = `${apiGroup}/follow-listeners: "true"`;

const applyAgain = `apply the policy again with --server-side, or annotate it with ${follow}`;

function missed({ changes }: Shortfall, simulation: Simulation): string {
  const redactor = new Redactor(simulation);
  const names = [...new Set(changes.map(({ type, name }) => redactor.resource(type, name)))];
  return names.length > 0
    ? `its operations no longer do what it says on ${listed(names, 3)}`
    : "it now expands to less";
}

/** Why a merge or template cannot be expanded. A target that is missing now may yet come. */
export const expansionErrorFact = (error: ExpansionError): Fact & { readonly fix: string } => ({
  place: error.place,
  cause: error.message,
  fix: error.fix,
  ...(error instanceof MissingTarget
    ? { code: codes.PW732, restsOn: [...wholeConfig, "rules"], targetMayCome: true }
    : { code: codes.PW730, restsOn: objectAlone }),
});

/** For a policy whose config is unknown where it should have been expanded. */
export const unexpandableFact = (policy: KubeObject, reason: string): Fact => ({
  code: codes.PW731,
  place: expansionPlace(policy),
  cause: `it cannot be expanded: ${reason}`,
  restsOn: objectAlone,
});

function cannotExpand(error: ExpansionError, impact: Impact, { mayWait }: Context): Report {
  const fact = expansionErrorFact(error);
  if (!fact.targetMayCome) return fact;
  const waits = mayWait || impact.kind === "absent" || isInDoubt(impact, fact.restsOn);
  return {
    ...fact,
    excuse: impact.kind === "absent" ? "awaits-target" : undefined,
    ...(waits ? { fix: `${fact.fix}; once it is there, ${applyAgain}` } : withAwaitHint(fact.fix)),
  };
}

function unexpanded(policy: KubeObject, { kind }: Impact): Report {
  const place = expansionPlace(policy);
  if (kind === "absent" || kind === "unpatchable") {
    const cause = "it does nothing yet, as it cannot be expanded without its target";
    return { code: codes.PW732, excuse: "awaits-target", place, cause, fix: `once that is served, ${applyAgain}` };
  }
  const cause = "it was not expanded into spec.jsonPatches, and Envoy Gateway ignores annotations";
  const fix =
    kind === "simulated"
      ? 'check that the mutating webhook is registered and apply again, or run "patchwarden fix" on the file'
      : "apply again when the unpatched config is known, from a twin or --base";
  return { code: codes.PW731, restsOn: objectAlone, place, cause, fix };
}

/** Whether the operations of a policy with a merge or template are what those stand for. */
function expansionReport(policy: KubeObject, impact: Impact, context: Context): Report | undefined {
  const simulation = simulationOf(impact);
  const run = simulation && submittedRun(simulation);
  const outcome = run ? shortfallOf(run, context) : orProblem(() => planOf(policy, context));
  if (outcome instanceof ExpansionError) return cannotExpand(outcome, impact, context);
  if (!outcome) return undefined;
  if (!isExpanded(policy)) return unexpanded(policy, impact);
  if (!simulation || isInDoubt(impact, wholeConfig) || !("changes" in outcome)) return undefined;
  const fix = followsListeners(policy) ? "wait for the background audit, which expands it again" : applyAgain;
  return { code: codes.PW734, place: expansionPlace(policy), cause: missed(outcome, simulation), fix };
}

/** What an expansion starts from, and whether it was made. */
const sourceOf = (policy: KubeObject): string =>
  `${policyOf(policy).gateway} ${sourceDigest(policy)} ${isExpanded(policy)}`;

function submittedExpansion({ object, id }: Policy, impact: Impact, context: Context): Report[] {
  const report = expansionReport(object, impact, context);
  if (!report) return [];
  const { before } = context.change;
  const wasStored = alreadyStored(before ? [before] : [], sourceOf)(object);
  return [{ ...report, owner: id, excuse: wasStored ? "already-stored" : report.excuse }];
}

function unknownModes({ object, id }: Policy): Report[] {
  const word = wordsOf(annotation(object, "rewrite")).find((each) => !rewriteModes.some((mode) => mode === each));
  if (word === undefined) return [];
  const fix = `write ${nearest(word, rewriteModes) ?? "any of repair, pin and confine, with commas"}`;
  return [
    {
      code: rewriteCodes.PW722,
      owner: id,
      place: annotationPlace("rewrite"),
      cause: `${quoted(word)} is not a rewrite`,
      fix,
      restsOn: objectAlone,
    },
  ];
}

/** The stored merges and templates that a change to another kind leaves behind, such as by adding a listener. */
function outdatedExpansions(simulation: Simulation, context: Context): Report[] {
  const changed = { ...context, objects: withChanges(context.objects, [context.change]) };
  const reports: Report[] = [];
  for (const run of simulation.after.runs) {
    const { object, id } = run.policy;
    if (!asksForExpansion(object) || followsListeners(object)) continue;
    // A suspension has its own finding, and applying the policy again would be denied.
    if (run.policy.patches.some(({ name }) => isSuspendedName(name))) continue;
    const shortfall = shortfallOf(run, changed);
    // Operations that lose their target are reported like anybody's.
    if (!shortfall || shortfall instanceof ExpansionError || shortfall.changes.length === 0) continue;
    const earlier = earlierRun(simulation, run);
    const known = earlier && shortfallOf(earlier, context);
    if (known && "entries" in known && equal(known.entries, shortfall.entries)) continue;
    const place = `EnvoyPatchPolicy ${id} ${expansionPlace(object)}`;
    reports.push({ code: codes.PW734, owner: id, place, cause: missed(shortfall, simulation), fix: applyAgain });
  }
  return reports;
}

/** Merges, templates and the annotations that ask for a rewrite. */
export const expansionCheck: Check = {
  codes: { ...codes, ...rewriteCodes },
  restsOn: wholeConfig,
  gateway(impact, context) {
    const { submitted } = impact;
    if (submitted) {
      const unknown = unknownModes(submitted);
      return asksForExpansion(submitted.object)
        ? [...unknown, ...submittedExpansion(submitted, impact, context)]
        : unknown;
    }
    const simulation = subjectOf(context.change).kind === policyKind ? undefined : simulationOf(impact);
    return simulation ? outdatedExpansions(simulation, context) : [];
  },
};
