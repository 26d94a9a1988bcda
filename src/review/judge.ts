import { checkOverwrites, checkStoredTargets } from "../checks/conflicts.js";
import { checkDrainingCopies, describeDrain, drainsOf } from "../checks/drains.js";
import { checkHarm } from "../checks/harm.js";
import { checkIdle } from "../checks/no-effect.js";
import { checkOperations } from "../checks/operations.js";
import { checkReferences } from "../checks/references.js";
import { checkRefusals } from "../checks/refusals.js";
import { locationOf } from "../findings/blame.js";
import { categoryOf, isError, type Finding } from "../findings/finding.js";
import { Redactor } from "../findings/redactor.js";
import { Budget, LimitExceeded } from "../lib/budget.js";
import { listed } from "../lib/text.js";
import { limits } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import type { Proxies } from "../xds/proxy.js";
import { checkLive, doubtAbout, proxiesMayLag } from "./doubts.js";
import type { Judgement } from "./judgement.js";
import type { Base, World } from "./ports.js";
import { bootstrapOf } from "./simulate.js";

/** One gateway, replayed without and with a change. */
export interface Case extends Pick<
  Simulation,
  "gateway" | "before" | "after" | "settled" | "running" | "submitted" | "namespace"
> {
  readonly base: Base;
  readonly live: Proxies;
  readonly awaitsTarget: boolean;
}

const runsNowhere = ({ readAt, proxies, problems }: Proxies): boolean =>
  readAt !== undefined && proxies.length === 0 && problems.length === 0;

/** Runs every check on one gateway. */
export function judge(replays: Case, current: World): Judgement {
  const { gateway, before, after, settled, running, submitted, namespace, base, live, awaitsTarget } = replays;
  // Whether the proxies had caught up is a question about the moment at which they were read.
  const world = live.readAt !== undefined && live.readAt < current.now ? { ...current, now: live.readAt } : current;
  const { proxies } = live;
  const simulation: Simulation = {
    gateway,
    before,
    after,
    settled,
    running,
    submitted,
    namespace,
    changes: after.config.changesSince(before.config),
    unlisted: base.unlisted ?? [],
    schema: world.schema,
    bootstrap: bootstrapOf(base, proxies),
    budget: new Budget(limits.stepsPerPolicy),
  };
  const redactor = new Redactor(simulation);
  const findings = checkOperations(simulation, redactor, {
    awaitsTarget,
    doubt: doubtAbout(simulation, base, proxies, world),
  });
  try {
    const refusals = checkRefusals(simulation, redactor);
    const drains = runsNowhere(live)
      ? []
      : drainsOf(simulation, proxies).filter(({ listener }) => !refusals.refusedListeners.has(listener));
    findings.push(
      ...refusals.findings,
      ...checkReferences(simulation, redactor),
      ...checkStoredTargets(simulation, redactor),
      ...checkOverwrites(simulation, redactor),
      ...checkIdle(simulation),
      ...checkHarm(simulation, redactor),
      ...checkDrainingCopies(simulation, redactor, proxies),
      ...drains.map((drain) => describeDrain(drain, proxies, simulation, redactor)),
      ...checkLive(simulation, redactor, proxies, world),
    );
    if (live.problems.length > 0)
      findings.push({
        code: "PW808",
        place: "spec",
        cause: `the proxies of ${gateway} could not all be read: ${listed(live.problems, 2)}`,
      });
    return { gateway, simulation, proxies, drains, findings: qualified(findings, simulation, base, world) };
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    const cause = `its result is past patchwarden's limits: ${error.message}`;
    const past: Finding = {
      code: simulation.submitted ? "PW111" : "PW803",
      ...locationOf(undefined, simulation),
      cause,
      fix: "split the change",
    };
    return { gateway, proxies, drains: [], findings: [...findings, past] };
  }
}

/** Never deny on a guess: an error that rests on old or drifted config is a warning. */
function qualified(findings: Finding[], simulation: Simulation, base: Base, world: World): Finding[] {
  const lagging =
    base.origin === "dump" && proxiesMayLag(world)
      ? "a proxy's config, which may not show the latest changes yet"
      : undefined;
  const caveat =
    base.caveat ?? lagging ?? (world.staleness && `stored objects that may be out of date (${world.staleness})`);
  const drifted = findings.filter(({ code }) => code === "PW804").map(({ place }) => place);
  if (!caveat && drifted.length === 0) return findings;
  const isDoubted = (finding: Finding): boolean =>
    caveat ? finding.code !== "PW111" : categoryOf(finding) !== "gateway" && drifted.includes(finding.place);
  const kept = findings.map((finding): Finding =>
    isError(finding) && isDoubted(finding) ? { ...finding, severity: "warning" } : finding,
  );
  return caveat
    ? [{ code: "PW802", ...locationOf(undefined, simulation), cause: `this was judged against ${caveat}` }, ...kept]
    : kept;
}
