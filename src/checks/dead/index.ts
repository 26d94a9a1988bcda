import { locationOf } from "../../findings/blame.js";
import type { Remark } from "../../findings/fact.js";
import { wholeConfig } from "../../findings/premises.js";
import { Budget, LimitExceeded } from "../../lib/budget.js";
import { eachFreshItem } from "../../lib/lists.js";
import { memoised } from "../../lib/memo.js";
import type { Applied } from "../../patch/operation.js";
import { isApplied, limits, type Run, type Step } from "../../patch/replay.js";
import { earlierRun } from "../../patch/simulation.js";
import { matchesDiffer } from "../../traffic/shadowing.js";
import { hostsOf, routesOf } from "../../traffic/walk.js";
import type { Schema } from "../../xds/schema.js";
import type { ResourceChange } from "../../xds/snapshot.js";
import type { Check, Report } from "../check.js";
import type { Simulated } from "../impact.js";
import { filterWrites } from "./filters.js";
import { listWrites } from "./lists.js";
import { routeWrites } from "./routes.js";
import { codes, type View, type Write } from "./write.js";

const writesOf = memoised((applied: Applied, schema: Schema): readonly Write[] => {
  if (applied.type === "RouteConfiguration") return routeWrites(applied, schema);
  if (applied.type === "Listener") return [...filterWrites(applied, schema), ...listWrites(applied, schema)];
  return applied.type === "Cluster" ? listWrites(applied, schema) : [];
});

/** A policy's writes of one key, and the operation that makes the first. */
interface Group {
  readonly step: Step<Applied>;
  readonly writes: [Write, ...Write[]];
}

const groupsOf = memoised(({ steps }: Run, schema: Schema): readonly Group[] => {
  const groups = new Map<string, Group>();
  for (const step of steps.filter(isApplied)) {
    for (const write of writesOf(step.outcome, schema)) {
      const group = groups.get(write.key);
      if (group) group.writes.push(write);
      else groups.set(write.key, { step, writes: [write] });
    }
  }
  return [...groups.values()];
});

/** It stops at the first write that works, so a patch that works costs little. */
function whyDead({ writes: [first, ...others] }: Group, view: View): Remark | undefined {
  const remark = first.whyDead(view);
  return remark && others.every((write) => write.whyDead(view)) ? remark : undefined;
}

function altersMatches({ type, before, after }: ResourceChange): boolean {
  let differ = false;
  if (type === "RouteConfiguration")
    eachFreshItem(hostsOf(after), hostsOf(before), (host, _index, old) => {
      differ ||= matchesDiffer(routesOf(host), routesOf(old));
    });
  return differ;
}

/** Tells the writes of stored policies that these changes could make dead. */
function atStakeIn(changes: readonly ResourceChange[]): (write: Write) => boolean {
  const names = new Set(changes.map(({ name }) => name));
  const filters = changes.some(({ type }) => type === "Listener" || type === "RouteConfiguration");
  let matches: boolean | undefined;
  return ({ reads, spot }) =>
    reads === "resource"
      ? names.has(spot.name)
      : reads === "filters"
        ? filters
        : (matches ??= changes.some(altersMatches));
}

const mostPerPolicy = 5;

function reportsOn(
  run: Run,
  groups: readonly Group[],
  { simulation, redactor }: Simulated,
  now: View,
  then: View,
): Report[] {
  const isSubmitted = run.policy === simulation.submitted;
  const reports = new Map<Step, Report>();
  for (const group of groups) {
    const remark = reports.has(group.step) || reports.size === mostPerPolicy ? undefined : whyDead(group, now);
    if (!remark) continue;
    const cause = `${redactor.spot(group.writes[0].spot)}: ${remark.cause}`;
    const location = locationOf(group.step, simulation);
    if (isSubmitted) {
      reports.set(group.step, { ...remark, ...location, cause });
      continue;
    }
    const earlier = earlierRun(simulation, run);
    const old = earlier && groupsOf(earlier, now.schema).find(({ writes }) => writes[0].key === group.writes[0].key);
    if (!old || whyDead(old, then)) continue;
    reports.set(group.step, {
      code: codes.PW421,
      ...location,
      cause: `policy ${run.policy.id} stays Programmed but no longer has an effect: ${cause}`,
      fix: `in that policy, ${remark.fix}`,
    });
  }
  return [...reports.values()];
}

/** What the submitted policy writes in vain, and what the change makes a stored one write in vain. */
function deadPatches(impact: Simulated): Report[] {
  const { before, after, changes, submitted, schema, bootstrap } = impact.simulation;
  // A budget of its own, so that a large stored policy cannot put another's change past the limits.
  const budget = new Budget(limits.stepsPerPolicy);
  const then = { config: before.config, similar: before.config, schema, bootstrap, budget };
  const now = { ...then, config: after.config };
  const own = after.runs.filter(({ policy }) => policy === submitted);
  const stored = changes.length > 0 ? after.runs.filter(({ policy }) => policy !== submitted) : [];
  const reports: Report[] = [];
  const isAtStake = atStakeIn(changes);
  try {
    for (const run of [...own, ...stored]) {
      const groups = groupsOf(run, schema).filter(({ writes }) => run.policy === submitted || isAtStake(writes[0]));
      if (groups.length > 0) reports.push(...reportsOn(run, groups, impact, now, then));
    }
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    reports.push({
      code: codes.PW314,
      place: submitted ? "spec.jsonPatches" : "spec",
      cause: `the search for patches without effect was cut short: ${error.message}`,
    });
  }
  return reports;
}

export const deadPatchesCheck: Check = { codes, restsOn: wholeConfig, simulated: deadPatches };
