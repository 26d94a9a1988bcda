import type { Fact } from "../findings/fact.js";
import { wholeConfig } from "../findings/premises.js";
import type { KubeObject } from "../kube/object.js";
import { LimitExceeded } from "../lib/budget.js";
import { defineCodes } from "../lib/code.js";
import { equal, stringAt, type Json } from "../lib/json.js";
import { counted, listed } from "../lib/text.js";
import { policyOf } from "../patch/policy.js";
import { limits } from "../patch/replay.js";
import type { Snapshot } from "../xds/snapshot.js";
import { annotationPlace, asksForExpansion, expansionPlace, modesAmong, type Mode } from "./annotations.js";
import { digestOf, entriesOf, patchesIn, withEntries } from "./entries.js";
import { expansionOn } from "./expand.js";
import { lineagesOf } from "./history.js";
import { carriedOver, reviseEntries, type Revised } from "./operations.js";
import { ExpansionError } from "./problem.js";
import {
  annotationsFit,
  hasNewerRecord,
  isExpanded,
  ownEntries,
  recordOf,
  sourceDigest,
  splitEntries,
  withRecord,
  type Expanded,
} from "./record.js";
import { benchFor, type Cluster } from "./trial.js";

export const rewriteCodes = defineCodes({
  PW720: {
    severity: "warning",
    category: "advice",
    title: "operation rewritten",
    detail:
      "The policy or a guardrail opted in to a rewrite, and an operation is stored in another form than it was written in. The original is kept in the patchwarden.dev/original annotation.",
  },
  PW721: {
    severity: "warning",
    category: "advice",
    title: "merge or template expanded",
    detail: "Operations were generated from the policy's merges or template, or removed along with them.",
  },
  PW722: {
    severity: "warning",
    category: "advice",
    title: "rewrite not made",
    detail:
      "The policy asks for a rewrite that could not be made, such as when the gateway's config is unknown. Its operations stay as written.",
  },
});

export interface RewriteRequest {
  readonly object: KubeObject;
  /** The version that an update replaces. */
  readonly stored?: KubeObject;
  readonly modes: readonly Mode[];
  /** What the policies before this one leave, or why that is unknown. */
  readonly input: Snapshot | string;
  /** Says what `input` is, when it may be out of date. */
  readonly caveat?: string;
  /** For a file, whose history is kept elsewhere. */
  readonly dropsOriginals?: boolean;
}

export interface Mutation {
  /** The request's own object when there is nothing to change. */
  readonly object: KubeObject;
  /** Never errors: the review that follows denies what could not be expanded. */
  readonly facts: Fact[];
}

interface Generated {
  readonly entries: readonly Json[];
  readonly expansion?: Expanded;
}

const notMade = (cause: string, fix: string): Fact => ({
  code: rewriteCodes.PW722,
  restsOn: wholeConfig,
  place: "spec.jsonPatches",
  cause,
  fix,
});

function reviseOwn(
  request: RewriteRequest,
  own: readonly Json[],
  cluster: Cluster,
): { revised: Revised[]; skipped?: string } {
  const { object, stored, modes, input, caveat } = request;
  const lineages = lineagesOf(own, object, stored, modes);
  const unchanged = lineages.map(carriedOver);
  if (modes.length === 0 || own.length === 0) return { revised: unchanged };
  // What needed confining and did not get it is denied, which says enough.
  const isAsked = modes.some((mode) => mode !== "confine");
  if (typeof input === "string")
    return { revised: unchanged, skipped: isAsked ? `nothing new was repaired or pinned: ${input}` : undefined };
  // A pin lasts, so it is never made on positions that may have shifted since.
  const safe = caveat ? modes.filter((mode) => mode !== "pin") : modes;
  try {
    const revised = reviseEntries(
      object,
      lineages,
      { modes: safe, earlier: ownEntries(stored) },
      benchFor(object, input, cluster),
    );
    const isUnpinned = safe.length < modes.length && lineages.some((lineage) => !lineage.stored);
    return { revised, skipped: isUnpinned ? `nothing new was pinned, as all that is known is ${caveat}` : undefined };
  } catch (error) {
    if (error instanceof LimitExceeded)
      return { revised: unchanged, skipped: `nothing new was repaired or pinned: ${error.message}` };
    throw error;
  }
}

/** While a merge cannot be expanded, or only on old config, what it gave before stays in force. */
function generate(
  { object, stored, modes, input, caveat }: RewriteRequest,
  own: readonly Json[],
  cluster: Cluster,
): Generated {
  if (!asksForExpansion(object)) return { entries: [] };
  const source = sourceDigest(object);
  // A file that `fix` has expanded brings its own entries.
  const earlier = isExpanded(object) ? object : (stored ?? object);
  const { expansion } = recordOf(earlier);
  const isHeld = typeof input === "string" || (caveat !== undefined && expansion?.source === source);
  const entries = isHeld ? undefined : expansionOn(object, own, input, cluster, modes.includes("confine"));
  if (entries && !(entries instanceof ExpansionError))
    return { entries, expansion: { source, digests: entries.map(digestOf) } };
  return { entries: splitEntries(entriesOf(earlier), expansion).generated, expansion };
}

/** The resources that entries name, as far as the author may know of them. */
function targetsIn(entries: readonly Json[], { object, input }: RewriteRequest, cluster: Cluster): string {
  const redactor = typeof input === "string" ? undefined : benchFor(object, input, cluster).redactor;
  const targets = patchesIn(object, entries).map(({ type, name }) => (type && redactor?.resource(type, name)) ?? name);
  return listed([...new Set(targets)], 3);
}

/** The one list that a merge does not append to without being asked. */
const thresholdNote = (entries: readonly Json[]): string =>
  entries.some((entry) => /thresholds\/\d+\//.test(stringAt(entry, "operation", "path") ?? ""))
    ? "; they edit the threshold that is there, as Envoy reads only the first of each priority"
    : "";

function expansionFacts(
  request: RewriteRequest,
  before: readonly Json[],
  after: readonly Json[],
  cluster: Cluster,
): Fact[] {
  if (equal(before, after)) return [];
  if (!asksForExpansion(request.object)) {
    const cause = `removed ${counted(before.length, "operation")} that came from a merge or template that is gone`;
    return [{ code: rewriteCodes.PW721, restsOn: wholeConfig, place: "spec.jsonPatches", cause }];
  }
  const targets = after.length > 0 ? ` on ${targetsIn(after, request, cluster)}` : "";
  const cause = `expanded to ${counted(after.length, "operation")}${targets}${thresholdNote(after)}`;
  return [{ code: rewriteCodes.PW721, restsOn: wholeConfig, place: expansionPlace(request.object), cause }];
}

const revisionFacts = (revised: readonly Revised[]): Fact[] =>
  revised.flatMap(({ reasons }, index): Fact[] =>
    reasons.length > 0
      ? [
          {
            code: rewriteCodes.PW720,
            restsOn: wholeConfig,
            place: `spec.jsonPatches[${index}]`,
            cause: reasons.join("; "),
          },
        ]
      : [],
  );

function rewrite(request: RewriteRequest, cluster: Cluster): Mutation {
  const { object, stored, modes } = request;
  // `kubectl replace` drops the record. Without a merge either, the entries have been adopted by the author.
  const earlier = recordOf(object).expansion ?? (asksForExpansion(object) ? recordOf(stored).expansion : undefined);
  const { own, generated } = splitEntries(entriesOf(object), earlier);
  const { revised, skipped } = reviseOwn(request, own, cluster);
  const revisedEntries = revised.map(({ entry }) => entry);
  const { entries, expansion } = generate(request, revisedEntries, cluster);
  const rewritten = revised.flatMap(({ original, entry }, index) =>
    request.dropsOriginals || equal(original, entry) ? [] : [{ index, original, digest: digestOf(entry) }],
  );
  // A guardrail can opt in one requester alone, and another's update must not lose what was rewritten for the first.
  const carriedModes = rewritten.some(({ index, original }) => !equal(original, own[index]))
    ? recordOf(object).modes
    : [];
  const all = [...revisedEntries, ...entries];
  const result = withRecord(equal(all, entriesOf(object)) ? object : withEntries(object, all), {
    modes: rewritten.length > 0 ? modesAmong([...modes, ...carriedModes]) : modes.filter((mode) => mode === "confine"),
    rewritten,
    expansion,
  });
  return {
    object: equal(result, object) ? object : result,
    facts: [
      ...revisionFacts(revised),
      ...expansionFacts(request, generated, entries, cluster),
      ...(skipped ? [notMade(skipped, "apply the policy again later")] : []),
    ],
  };
}

function rewriteWithinLimits(request: RewriteRequest, cluster: Cluster): Mutation {
  const { object, modes } = request;
  if (entriesOf(object).length > limits.operations) return { object, facts: [] };
  if (hasNewerRecord(object)) {
    const fact = notMade("a later release of patchwarden rewrote this policy", "upgrade patchwarden");
    return { object, facts: [{ ...fact, place: annotationPlace("original") }] };
  }
  const mutation = rewrite(request, cluster);
  if (annotationsFit(mutation.object)) return mutation;
  const plain = modes.length > 0 ? rewrite({ ...request, modes: [] }, cluster) : undefined;
  const fallback = plain && annotationsFit(plain.object) ? plain : { object, facts: [] };
  const fact = notMade(
    "the original would not fit in the 256 KiB allowed for annotations",
    'run "patchwarden fix" on the file',
  );
  return { object: fallback.object, facts: [...fallback.facts, fact] };
}

/** A policy with the author's entries repaired and pinned, followed by those that its merges and template stand for. */
export function rewritePolicy(request: RewriteRequest, cluster: Cluster): Mutation {
  const { object, facts } = rewriteWithinLimits(request, cluster);
  const { id, gateway } = policyOf(object);
  return { object, facts: facts.map((fact) => ({ ...fact, gateway, owner: id })) };
}
