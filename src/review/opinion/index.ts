import type { Context } from "../../checks/context.js";
import type { Impact, Simulated } from "../../checks/impact.js";
import { isRequested } from "../../checks/references.js";
import { faultyResources, keyOfFault, type Located } from "../../checks/refusals/faults.js";
import type { EnvoyCode } from "../../envoy/catalogue.js";
import { lastToChange } from "../../findings/blame.js";
import { isRulesRefusal, type Fact } from "../../findings/fact.js";
import { Budget } from "../../lib/budget.js";
import { equal } from "../../lib/json.js";
import { limits } from "../../patch/replay.js";
import { submittedSteps, type Simulation } from "../../patch/simulation.js";
import { minorOf, minorsBetween } from "../../release/version.js";
import type { RealEnvoy } from "../ports.js";
import { asker, type Ask } from "./ask.js";
import { opinionCodes } from "./codes.js";
import { overlookingDecoys } from "./decoys.js";
import { put, questionOn, type Question, type Subject } from "./question.js";
import { noOpinion, refusalFact } from "./report.js";
import { buildMismatch } from "./same-build.js";
import { Search, type Refusal } from "./search.js";

/** What the rules found. */
export interface FirstOpinion {
  readonly impacts: readonly Impact[];
  readonly facts: readonly Fact[];
  readonly denies: (fact: Fact, impact: Impact) => boolean;
}

/** What the real Envoy adds to the rules' facts on one gateway. */
export interface Opinion {
  /** The impact to check again, where Envoy has answered for what the rules faulted or were unsure of. */
  readonly revised?: Simulated;
  readonly fact?: Fact;
}

/** An object that many gateways use does much the same to each. */
const mostGateways = 16;

/** What the rules leave open, and Envoy decides as it loads a resource. */
const unmodelled: readonly EnvoyCode[] = ["PW832", "PW860"];

/** The refusals that validate mode meets too. The rest need a socket, an update, other resources or a config dump. */
export const metAtLoad: readonly EnvoyCode[] = [
  ...(["PW201", "PW203", "PW204", "PW205", "PW206", "PW207", "PW208", "PW209", "PW215", "PW216"] as const),
  ...(["PW217", "PW218", "PW219", "PW221", "PW224", "PW225", "PW250", "PW253", "PW254"] as const),
];

const areRulesProved = ({ build }: Simulation): boolean => build.version === minorOf(build.stock.version);

/** Secrets are never sent, and a proxy never sees what nothing refers to. */
const subjectsOf = ({ changes, after: { config }, schema }: Simulation): Subject[] =>
  changes.flatMap(({ type, name, before, after }) =>
    after && type !== "Secret" && isRequested(type, name, config, schema)
      ? { type, name, resource: after, other: before }
      : [],
  );

/** Whether Envoy has nothing to add: the facts already say what it would refuse, or deny a policy for another reason. */
function isDecided(impact: Simulated, { facts, denies }: FirstOpinion): boolean {
  const { gateway, submitted, simulation } = impact;
  return facts.some((fact) => {
    if ((fact.gateway ?? gateway) !== gateway) return false;
    if (!isRulesRefusal(fact)) return submitted !== undefined && denies(fact, impact);
    return areRulesProved(simulation) || !metAtLoad.some((id) => id === fact.code.id);
  });
}

function withoutFaults(faults: readonly Located[], impact: Simulated): Simulated | undefined {
  if (faults.length === 0) return undefined;
  const [budget, answered] = [new Budget(limits.stepsPerPolicy), new Set(faults.map(keyOfFault))];
  return { ...impact, simulation: { ...impact.simulation, budget, answered } };
}

/** What the rules left open in the operation that Envoy refuses. */
const openIn = ({ step }: Refusal, simulation: Simulation): Located[] =>
  faultyResources(simulation)
    .flatMap(({ faults }) => faults)
    .filter((fault) => step && fault.code === "PW832" && lastToChange(fault, submittedSteps(simulation)) === step);

/** The impact without the faults that Envoy has disproved by loading `question`, if there are any. */
function revisedBy({ sent }: Question, impact: Simulated): Simulated | undefined {
  const { simulation } = impact;
  const codes = areRulesProved(simulation) ? unmodelled : [...unmodelled, ...metAtLoad];
  const disproved = faultyResources(simulation).flatMap(({ type, name, faults }) => {
    const resource = sent.find((each) => each.type === type && each.name === name);
    // A fault with no depth was decided by several resources.
    return faults.filter(
      ({ code, path, depth }) => codes.includes(code) && depth !== undefined && resource?.settles(path),
    );
  });
  return withoutFaults(disproved, impact);
}

/** Why what Envoy was sent may lack something that makes it load on the proxies. */
function doubtOf({ bootstrap, ports, submitted, schema }: Simulation, { release }: Context): string | undefined {
  if (!bootstrap && !ports) return "it lacked the proxies' own bootstrap";
  return !submitted && minorsBetween(schema.version, release.version) > 0
    ? `it lacked the fields that are newer than ${schema.version}`
    : undefined;
}

async function opinionOn(
  impact: Simulated,
  subjects: Subject[],
  facts: readonly Fact[],
  context: Context,
  ask: Ask,
): Promise<Opinion> {
  const { simulation, gateway } = impact;
  const plain = questionOn(subjects, simulation.after.config, simulation);
  const first = await put(plain, ask);
  if (first.kind === "unavailable") return { fact: noOpinion(first.reason, impact) };
  const withDecoys = first.kind === "loads" && plain.hasDecoys;
  const question = withDecoys ? questionOn(subjects, simulation.after.config, simulation, { withDecoys }) : plain;
  const askAgain = withDecoys ? overlookingDecoys(ask) : ask;
  const answer = withDecoys ? await put(question, askAgain) : first;
  if (answer.kind === "loads" || answer.kind === "unavailable") return { revised: revisedBy(plain, impact) };
  const own = facts.filter((fact) => fact.gateway === gateway);
  if (own.some(isRulesRefusal)) return {};
  const refusal = await new Search(simulation, askAgain, withDecoys).narrow(subjects, question, answer);
  const isKnown = own.some(({ code, excuse }) => code.category === "envoy" && excuse === "already-stored");
  // What another change of the same commit brings is said in the review of that one.
  const { before } = simulation;
  const settled = impact.beforeCommit?.config ?? simulation.settled ?? before.config;
  const isOthers = refusal.question.sent.some(
    ({ type, name }) => !equal(settled.get(type, name), before.config.get(type, name)),
  );
  if (refusal.age === "stored" && (isKnown || isOthers)) return {};
  const open = openIn(refusal, simulation);
  const fact = refusalFact(refusal, impact, doubtOf(simulation, context), open[0]);
  return { fact, revised: fact.code === opinionCodes.PW240 ? withoutFaults(open, impact) : undefined };
}

/** Asks the real Envoy about each gateway on which the rules leave the verdict open. */
export async function secondOpinions(
  first: FirstOpinion,
  context: Context,
  envoy: RealEnvoy,
  signal: AbortSignal,
): Promise<Map<Impact, Opinion>> {
  const open = first.impacts.flatMap((impact) => {
    // While nothing was published, all that is there counts as stored.
    if (impact.kind !== "simulated" || impact.simulation.settled === impact.simulation.after.config) return [];
    const subjects = isDecided(impact, first) ? [] : subjectsOf(impact.simulation);
    return subjects.length > 0 ? { impact, subjects } : [];
  });
  if (open.length === 0) return new Map();
  const identity = await envoy.identify(signal);
  let asked = 0;
  const opinions = open.map(async ({ impact, subjects }): Promise<[Impact, Opinion]> => {
    if (identity.kind === "unavailable") return [impact, { fact: noOpinion(identity.reason, impact) }];
    const reason =
      buildMismatch(identity.build, impact) ??
      (asked++ < mostGateways ? undefined : `it is asked about ${mostGateways} gateways at most`);
    if (reason) return [impact, { fact: noOpinion(reason, impact) }];
    const ask = asker(envoy, {
      build: identity.build,
      tenant: impact.simulation.namespace ?? "",
      isPatch: Boolean(impact.submitted),
      signal,
    });
    return [impact, await opinionOn(impact, subjects, first.facts, context, ask)];
  });
  return new Map(await Promise.all(opinions));
}
