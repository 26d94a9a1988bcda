import { objectAlone } from "../findings/premises.js";
import { defineCodes } from "../lib/code.js";
import { minorsBetween } from "../release/version.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Impact } from "./impact.js";

const codes = defineCodes({
  PW807: {
    severity: "info",
    category: "advice",
    title: "controller is older than the schema",
    detail: "It may refuse fields and types that the schema allows.",
  },
  PW823: {
    severity: "warning",
    category: "unverified",
    title: "controller is newer than the schema",
    detail:
      "What it adds to the config in fields that the schema lacks is left out of the simulation. Failing closed does not deny a policy for this alone.",
  },
});

function schemaGap({ submitted }: Impact, { release: { version }, schema }: Context): Report[] {
  const gap = schema.version === version ? 0 : minorsBetween(schema.version, version);
  if (!submitted || gap === 0) return [];
  const report = { owner: submitted.id, place: "spec" };
  const load = `load the descriptors of ${version} with --descriptors`;
  if (gap < 0) {
    const cause = `the controller is ${version}, and may refuse fields that this schema (${schema.version}) allows`;
    return [{ ...report, code: codes.PW807, cause, fix: load }];
  }
  const cause = `the controller is ${version}, and what it has added since ${schema.version} was not simulated`;
  return [{ ...report, code: codes.PW823, excuse: "not-own", cause, fix: `upgrade patchwarden, or ${load}` }];
}

/** Says when a policy was judged by the schema of another release than the controller's. */
export const releaseCheck: Check = { codes, restsOn: objectAlone, gateway: schemaGap };
