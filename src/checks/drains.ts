import { drainsOf, type Drain, type LiveListeners } from "../envoy/drains.js";
import { locationOf, type Location } from "../findings/blame.js";
import { wholeConfig } from "../findings/premises.js";
import { Redactor } from "../findings/redactor.js";
import { defineCodes } from "../lib/code.js";
import { equal, type JsonObject } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { counted, listed, quoted } from "../lib/text.js";
import { lackIn } from "../patch/effects.js";
import { isApplied } from "../patch/replay.js";
import { submittedSteps, type Simulation } from "../patch/simulation.js";
import type { Check, Report } from "./check.js";
import type { Simulated } from "./impact.js";
import { refusesListener } from "./refusals/faults.js";

export const drainCodes = defineCodes({
  PW501: {
    severity: "warning",
    category: "drain",
    title: "listener or filter chains will drain",
    detail: "Open connections keep the old config until they close or the drain time ends. Never a fault by itself.",
    admissionOnly: true,
    shownOnlyIf: "admitted",
  },
  PW502: {
    severity: "warning",
    category: "drain",
    title: "a draining copy lacks the patch",
    detail:
      "A copy of the listener from before the patch still serves its open connections, and nothing can change it.",
  },
});

const prevention =
  "so that no copy of the listener ever lacks it, store the policy before the Gateway, or require the setting in a PatchGuardrail";

/** Envoy Gateway's default `shutdown.drainTimeout`. */
const drainTime = (proxies: readonly LiveListeners[]): number =>
  Math.max(0, ...proxies.map(({ drainSeconds }) => drainSeconds ?? 60)) || 60;

/** The first thing that the submitted policy sets on a listener and that `copy` of it lacks. */
function gap(
  listener: string,
  copy: JsonObject | undefined,
  simulation: Simulation,
  redactor: Redactor,
): (Location & Record<"setting" | "wanted" | "found", string>) | undefined {
  const final = simulation.after.config.get("Listener", listener);
  for (const step of submittedSteps(simulation).filter(isApplied)) {
    const lack =
      step.outcome.type === "Listener" && step.outcome.name === listener
        ? lackIn(copy, step.outcome, final)
        : undefined;
    if (!lack) continue;
    const spot = { type: "Listener", name: listener, address: lack.address } as const;
    return {
      ...locationOf(step, simulation),
      setting: redactor.setting(spot),
      wanted: redactor.value(lack.wanted, spot, final),
      found: redactor.value(lack.found, spot, copy),
    };
  }
  return undefined;
}

function shortOf({ setting, wanted, found }: Record<"setting" | "wanted" | "found", string>): string {
  if (found === "unset") return `lacks ${setting}${wanted === "present" ? "" : ` (${wanted})`}`;
  return wanted === "unset" ? `still has ${setting}` : `has ${setting} ${found}, not ${wanted}`;
}

function describeDrain(
  drain: Drain,
  proxies: readonly LiveListeners[],
  simulation: Simulation,
  redactor: Redactor,
): Report {
  const { listener, scope, chains, connections } = drain;
  const whole = redactor.resource("Listener", listener);
  const named = redactor.seesAll ? ` (${listed(chains.map(quoted), 3)})` : "";
  const what = scope === "listener" ? whole : `${counted(chains.length, "filter chain")}${named} of ${whole}`;
  const open =
    connections === null
      ? "open connections"
      : `${scope === "listener" ? "" : "up to "}${counted(connections, "open connection")}`;
  const lacking = gap(listener, simulation.before.config.get("Listener", listener), simulation, redactor);
  const keeps = lacking ? `, and until then the draining copy ${shortOf(lacking)}` : "";
  return {
    code: drainCodes.PW501,
    identity: listener,
    drain,
    place: (lacking ?? locationOf(undefined, simulation)).place,
    owner: simulation.submitted?.id,
    ...(connections === 0
      ? { cause: `${what} will drain, and has 0 open connections now` }
      : {
          cause: `${what} will drain: ${open} will be closed within ${drainTime(proxies)} s${keeps}`,
          fix: lacking && prevention,
        }),
  };
}

/** Copies that are draining now and lack what the submitted policy sets. */
function staleCopies(simulation: Simulation, redactor: Redactor, proxies: readonly LiveListeners[]): Report[] {
  const edited = new Set(
    submittedSteps(simulation).flatMap(({ outcome }) =>
      outcome.kind === "applied" && outcome.type === "Listener" ? outcome.name : [],
    ),
  );
  return [...edited].flatMap((listener) => {
    const stale = proxies.flatMap(({ dump }) => {
      const { active, draining } = dump.listeners.get(listener) ?? {};
      const lacking = draining && gap(listener, draining, simulation, redactor);
      return lacking
        ? [{ ...lacking, active: gap(listener, active, simulation, redactor)?.found ?? lacking.wanted }]
        : [];
    });
    if (!stale[0]) return [];
    const { place, owner, setting, active, found } = stale[0];
    const where = proxies.length > 1 ? `on ${stale.length} of ${proxies.length} proxies, ` : "";
    return {
      code: drainCodes.PW502,
      place,
      owner,
      cause:
        `${where}the active copy of ${redactor.resource("Listener", listener)} has ${setting} ${active}, but the draining copy has ${found}. ` +
        `No patch can reach a draining copy: its open connections keep the old behaviour until they close, and are cut after ${drainTime(proxies)} s`,
      fix: prevention,
    };
  });
}

/** What would drain. Nothing does where no proxy runs, or where Envoy refuses the update. Throws LimitExceeded. */
export const drainsIn = memoised(({ simulation, live, beforeCommit }: Simulated): readonly Drain[] => {
  const { readAt, proxies, problems } = live;
  const isNew = (listener: string): boolean => beforeCommit?.config.count("Listener", listener) === 0;
  // One object of a commit can take over what another gives up.
  const held = beforeCommit?.config ?? simulation.settled;
  const staysAsItIs = (listener: string): boolean =>
    held !== simulation.after.config &&
    held?.get("Listener", listener) !== undefined &&
    equal(held.get("Listener", listener), simulation.after.config.get("Listener", listener));
  const runsNowhere = readAt !== undefined && proxies.length === 0 && problems.length === 0;
  return runsNowhere
    ? []
    : drainsOf(simulation, proxies).filter(
        ({ listener }) => !isNew(listener) && !staysAsItIs(listener) && !refusesListener(listener, simulation),
      );
});

export const drainsCheck: Check = {
  codes: drainCodes,
  restsOn: wholeConfig,
  simulated(impact) {
    const { simulation, redactor, live } = impact;
    return [
      ...staleCopies(simulation, redactor, live.proxies),
      ...drainsIn(impact).map((drain) => describeDrain(drain, live.proxies, simulation, redactor)),
    ];
  },
};
