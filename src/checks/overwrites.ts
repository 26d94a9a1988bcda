import { locationOf } from "../findings/blame.js";
import { wholeConfig } from "../findings/premises.js";
import { Redactor } from "../findings/redactor.js";
import { defineCodes } from "../lib/code.js";
import { lackIn } from "../patch/effects.js";
import { isApplied, type Run, type Step } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import type { Check, Report } from "./check.js";
import type { Simulated } from "./impact.js";

const codes = defineCodes({
  PW403: {
    severity: "warning",
    category: "conflict",
    title: "one policy overwrites another",
    detail: "Both set the same thing, and the later in apply order wins.",
  },
});

/** Where the submitted policy undoes what a stored one set, or the other way round. */
function overwrites({ simulation, redactor }: Simulated): Report[] {
  const { runs } = simulation.after;
  const position = runs.findIndex((run) => run.policy === simulation.submitted);
  const own = runs[position];
  if (!own) return [];
  const edited = new Set(own.steps.filter(isApplied).flatMap(({ patch, outcome }) => [patch.name, outcome.name]));
  const meets = (step: Step): boolean =>
    isApplied(step) && (edited.has(step.outcome.name) || edited.has(step.patch.name));
  const reports: Report[] = [];
  for (const [index, other] of runs.entries()) {
    if (other === own || !other.steps.some(meets)) continue;
    const report =
      index < position ? overwrite(other, own, simulation, redactor) : overwrite(own, other, simulation, redactor);
    if (report) reports.push(report);
  }
  return reports;
}

function overwrite(earlier: Run, later: Run, simulation: Simulation, redactor: Redactor): Report | undefined {
  for (const step of earlier.steps) {
    if (!isApplied(step)) continue;
    const { type, name } = step.outcome;
    const [held, result] = [later.input.get(type, name), later.output.get(type, name)];
    const lack = held === result ? undefined : lackIn(result, step.outcome, held);
    if (!lack) continue;
    const spot = { type, name, address: lack.address };
    const culprit = later.steps
      .filter(isApplied)
      .find(
        ({ outcome }) => outcome.type === type && outcome.before && lackIn(outcome.after, step.outcome, outcome.before),
      );
    const [wanted, found] = [redactor.value(lack.wanted, spot, held), redactor.value(lack.found, spot, result)];
    const setting = `${redactor.setting(spot)} of ${redactor.resource(type, name)}`;
    const wins = later.policy === simulation.submitted;
    return {
      code: codes.PW403,
      place: locationOf(wins ? culprit : step, simulation).place,
      owner: (wins ? earlier : later).policy.id,
      cause: wins
        ? `policy ${earlier.policy.id} sets ${setting} to ${wanted}, and this one runs later and makes it ${found}`
        : `this sets ${setting} to ${wanted}, but policy ${later.policy.id} runs later and makes it ${found}`,
      fix: "keep the setting in one policy, or choose the winner with spec.priority (the higher runs later)",
    };
  }
  return undefined;
}

export const overwritesCheck: Check = { codes, restsOn: wholeConfig, simulated: overwrites };
