import type { Fact } from "../findings/fact.js";
import { objectAlone } from "../findings/premises.js";
import type { KubeObject } from "../kube/object.js";
import { defineCodes } from "../lib/code.js";
import { clip, fieldPath, quoted } from "../lib/text.js";
import { isMisspeltName } from "../lib/typo.js";
import { unknownFields } from "../release/crds.js";
import { isNewerThanBundled, type Release } from "../release/release.js";
import { newerSchemaCodes } from "./operations/newer-schema.js";

export const crdCodes = defineCodes({
  PW100: {
    severity: "error",
    category: "gateway",
    title: "object does not fit its CRD",
    detail: "The API server would refuse it before any webhook saw it. Only `check` reports this.",
  },
  PW117: {
    severity: "warning",
    category: "gateway",
    title: "field is not in the CRD",
    detail:
      "kubectl refuses the object, and for other clients the API server drops the field. Only `check` reports this.",
  },
});

/** For an object from a file that the API server would refuse, so that no other check sees it. */
export const invalidObjectFact = (cause: string): Fact => ({
  code: crdCodes.PW100,
  place: "spec",
  cause,
  restsOn: objectAlone,
});

/** Enough to show that a manifest is for another release. */
const mostFields = 20;

/** For the fields of an object from a file that the release's CRD lacks. A release newer than ours may have them. */
export const unknownFieldFacts = (object: KubeObject, release: Release): Fact[] =>
  unknownFields(object, release.crds)
    .slice(0, mostFields)
    .map(({ path, known }) => {
      const name = String(path.at(-1));
      const meant = known.find((field) => isMisspeltName(name, field));
      const fact = {
        place: fieldPath(path.map((key) => (typeof key === "string" ? clip(key) : key))),
        restsOn: objectAlone,
      };
      const lacks = `the ${object.kind} of Envoy Gateway ${release.bundled} has no field ${quoted(name)} here`;
      if (meant || !isNewerThanBundled(release)) {
        const fix = meant ? `write ${meant}` : "remove it, or give --release if the manifest is for another release";
        return { ...fact, code: crdCodes.PW117, cause: `${lacks}, so it has no effect`, fix };
      }
      const cause = `${lacks}, but ${release.version} may; it was kept, and not checked`;
      return { ...fact, code: newerSchemaCodes.PW805, cause, fix: "upgrade patchwarden" };
    });
