import { locationOf } from "../findings/blame.js";
import { wholeConfig } from "../findings/premises.js";
import { annotation } from "../kube/object.js";
import { defineCodes } from "../lib/code.js";
import { equal } from "../lib/json.js";
import { quoted } from "../lib/text.js";
import { createsResource } from "../patch/policy.js";
import { isApplied } from "../patch/replay.js";
import { withSecretCopies } from "../patch/secret-copies.js";
import { staticNames } from "../xds/bootstrap.js";
import type { Check, Report } from "./check.js";
import type { Simulated } from "./impact.js";
import { isRequested } from "./references.js";

const codes = defineCodes({
  PW112: {
    severity: "warning",
    category: "gateway",
    title: "policy changes nothing",
    detail: "All its operations apply and leave the config as it was.",
  },
  PW304: {
    severity: "warning",
    category: "reference",
    title: "resource name is taken",
    detail:
      "Of two resources with one name Envoy gets the last, while patches edit the first. A bootstrap resource always wins.",
  },
  PW305: {
    severity: "warning",
    category: "reference",
    title: "nothing uses the new resource",
    detail: "Envoy asks for route tables, endpoints and secrets by name, and never sees the others.",
  },
});

/** A submitted policy, or a resource that it makes, that has no effect or not the one it seems to have. */
function ineffective({ simulation }: Simulated): Report[] {
  const { after, submitted, bootstrap, schema } = simulation;
  const run = after.runs.find(({ policy }) => policy === submitted);
  if (!run?.steps.every(isApplied)) return [];
  // A merge or template that is not expanded has a finding of its own.
  if (run.steps.length === 0 && ["merge", "template"].some((name) => annotation(run.policy.object, name))) return [];
  const reports: Report[] = [];
  for (const step of run.steps) {
    const { type, name } = step.outcome;
    const location = locationOf(step, simulation);
    const isNewName = createsResource(step.patch) || name !== step.patch.name;
    const subject = `${type} ${quoted(name)}`;
    if (isNewName && staticNames(bootstrap, type).includes(name)) {
      reports.push({
        code: codes.PW304,
        ...location,
        cause: `the bootstrap already has a ${subject}, and Envoy ignores a second`,
        fix: "give it another name",
      });
    } else if (!isNewName && withSecretCopies(after.base).count(type, name) > 1) {
      reports.push({
        code: codes.PW304,
        ...location,
        cause: `Envoy Gateway lists ${subject} once for each listener or backend that uses it: this edits the first copy, while Envoy gets the last`,
        fix: "give each user a Secret of its own, or add a new one and point the users at it",
      });
    } else if (run.output.count(type, name) > 1) {
      const cause = isNewName
        ? `there is already a ${subject}: Envoy gets the last of the two, while later patches edit the first`
        : `there are two of ${subject}: this edits the first, while Envoy gets the last`;
      reports.push({
        code: codes.PW304,
        ...location,
        cause,
        fix: 'give the added one another name, or swap the whole resource with op: replace and path: ""',
      });
    } else if (isNewName && run.output.count(type, name) > 0 && !isRequested(type, name, after.config, schema)) {
      reports.push({
        code: codes.PW305,
        ...location,
        cause: `nothing refers to ${subject}, so Envoy never asks for it`,
        fix: "refer to it from a listener or cluster",
      });
    }
  }
  const unchanged = run.steps.every(({ outcome: { type, name } }) =>
    equal(run.input.get(type, name), run.output.get(type, name)),
  );
  if (reports.length > 0 || !unchanged) return reports.slice(0, 20);
  const cause =
    run.steps.length === 0
      ? "the policy has no operations"
      : "the policy changes nothing: the config already is as it asks";
  return [
    { code: codes.PW112, ...locationOf(undefined, simulation), cause, fix: "check the values, or delete the policy" },
  ];
}

export const noEffectCheck: Check = { codes, restsOn: wholeConfig, simulated: ineffective };
