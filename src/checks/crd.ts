import type { Fact } from "../findings/fact.js";
import { objectAlone } from "../findings/premises.js";
import { defineCodes } from "../lib/code.js";

export const crdCodes = defineCodes({
  PW100: {
    severity: "error",
    category: "gateway",
    title: "object does not fit its CRD",
    detail: "The API server would refuse it before any webhook saw it. Only `check` reports this.",
  },
});

/** For an object from a file that the API server would refuse, so that no other check sees it. */
export const invalidObjectFact = (cause: string): Fact => ({
  code: crdCodes.PW100,
  place: "spec",
  cause,
  restsOn: objectAlone,
});
