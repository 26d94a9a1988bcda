import type { Fact } from "../findings/fact.js";
import { objectAlone } from "../findings/premises.js";
import type { Change, KubeObject } from "../kube/object.js";
import { defineCodes } from "../lib/code.js";
import { clip, fieldPath, listed } from "../lib/text.js";
import { isNewerThanBundled, type Release } from "../release/release.js";
import { refusalsOf } from "../release/validation/index.js";
import type { Refusal } from "../release/validation/refusal.js";
import { newerSchemaCodes } from "./operations/newer-schema.js";

export const crdCodes = defineCodes({
  PW100: {
    severity: "error",
    category: "gateway",
    title: "object does not fit its CRD",
    detail:
      "The API server would refuse its kind, version, metadata or a value before any webhook saw it. Only the commands report this.",
  },
  PW117: {
    severity: "error",
    category: "gateway",
    title: "field is not in the CRD",
    detail:
      "kubectl refuses the object, and for some other clients the API server drops the field. Only the commands report this.",
  },
  PW829: {
    severity: "info",
    category: "unverified",
    title: "rule of the CRD was not checked",
    detail: "The value holds a placeholder such as `${DOMAIN}`, or the rule calls a function that patchwarden lacks.",
  },
});

/** Enough to show that a manifest is for another release. */
const mostRefusals = 20;

const placeOf = ({ path }: Refusal): string =>
  fieldPath(path.map((key) => (typeof key === "string" ? clip(key) : key)));

function factOf(refusal: Refusal, release: Release, accepting: Release | undefined): Fact {
  const { sort, cause, fix, isTypo } = refusal;
  const fact = { place: placeOf(refusal), restsOn: objectAlone };
  if (accepting) {
    const doubt = `Envoy Gateway ${release.bundled}, which was assumed, refuses this and ${accepting.bundled} does not`;
    return { ...fact, code: newerSchemaCodes.PW805, cause: `${doubt}: ${cause}`, fix: "give --release" };
  }
  if (isNewerThanBundled(release) && !isTypo && sort !== "always") {
    const doubt = `Envoy Gateway ${release.bundled} refuses this, but ${release.version} may not`;
    return { ...fact, code: newerSchemaCodes.PW805, cause: `${doubt}: ${cause}`, fix: "upgrade patchwarden" };
  }
  const by = sort === "always" ? "" : `, by the CRDs of Envoy Gateway ${release.bundled}`;
  const code = refusal.isUnknownField ? crdCodes.PW117 : crdCodes.PW100;
  return { ...fact, code, cause: `${cause}, so the API server would refuse the object${by}`, fix };
}

/**
 * For a manifest as it is written, which no API server has seen. `others` are the releases that it may be for, where
 * `release` is only assumed.
 */
export function crdFacts(
  { before, after }: Change & { readonly after: KubeObject },
  release: Release,
  others: readonly Release[] = [],
): Fact[] {
  const all = refusalsOf(after, before, release.crds);
  const refusals = all.filter(({ sort }) => sort !== "unchecked");
  const accepting =
    refusals.length === 0
      ? undefined
      : others.findLast(({ crds }) => refusalsOf(after, before, crds).every(({ sort }) => sort === "unchecked"));
  const facts = refusals.slice(0, mostRefusals).map((refusal) => factOf(refusal, release, accepting));
  const [unchecked, ...more] = all.filter(({ sort }) => sort === "unchecked");
  if (!unchecked) return facts;
  const place = placeOf(unchecked);
  const rest = [...new Set(more.map(placeOf))].filter((other) => other !== place);
  const cause = unchecked.cause + (rest.length > 0 ? `; nor was one for ${listed(rest, 3)}` : "");
  return [...facts, { code: crdCodes.PW829, place, cause, restsOn: objectAlone }];
}
