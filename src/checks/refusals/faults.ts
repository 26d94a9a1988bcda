import { faultsAcross } from "../../envoy/across.js";
import { envoyCatalogue, isRefusal } from "../../envoy/catalogue.js";
import { inspect, inspectRoutes } from "../../envoy/inspect.js";
import type { Named } from "../../envoy/rejections.js";
import type { Fault } from "../../envoy/rule.js";
import { judgedText } from "../../envoy/same-fault.js";
import { lastToChange } from "../../findings/blame.js";
import { objectAlone, premisesAt, wholeConfig, type Premise } from "../../findings/premises.js";
import { mark, matchesCredential } from "../../findings/redact.js";
import type { Spot } from "../../findings/redactor.js";
import { alreadyStored } from "../../findings/stored.js";
import { unlimited } from "../../lib/budget.js";
import { defineCodes } from "../../lib/code.js";
import { valueAt, type JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import type { Applied } from "../../patch/operation.js";
import { isApplied, stepsOf, type Step } from "../../patch/replay.js";
import { submittedSteps, type Simulation } from "../../patch/simulation.js";
import { addressOf, keyOf, pathOf } from "../../xds/address.js";
import type { ResourceType } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";

export const refusalCodes = defineCodes(envoyCatalogue);

export type Located = Fault & Spot & { readonly judged: string };

/** Positions are left out, so that a fault is still the same one after its list has shifted. */
export const contentOf = ({ code, cause, address, judged }: Located): string =>
  `${code} ${cause} ${keyOf(address.filter((part) => typeof part === "string" || part.name !== undefined))} ${judged}`;

/** Tells a fault from the others of one simulation. */
export const keyOfFault = ({ type, name, code, path, cause }: Located): string =>
  JSON.stringify([type, name, code, path, cause]);

const locate = (fault: Fault, type: ResourceType, name: string, resource: JsonObject | undefined): Located => ({
  ...fault,
  cause: fault.path.some((key, depth) => matchesCredential(valueAt(resource, ...fault.path.slice(0, depth)), key))
    ? fault.cause.replace(/"(?:[^"\\]|\\.)*"/g, mark)
    : fault.cause,
  type,
  name,
  address: addressOf(resource, fault.path),
  judged: judgedText(fault, resource),
});

export interface FaultyResource extends Named {
  readonly faults: readonly Located[];
}

/** What Envoy would say to each resource that the change alters or that the submitted policy edits. */
export const faultyResources = memoised((simulation: Simulation): readonly FaultyResource[] => {
  const { changes, after, schema, build, bootstrap, budget } = simulation;
  const edited = submittedSteps(simulation)
    .filter(isApplied)
    .map(({ outcome }) => outcome);
  const resources = new Map([...changes, ...edited].map(({ type, name }) => [`${type} ${name}`, { type, name }]));
  const across = faultsAcross(changes, after.config, { schema, build, bootstrap, budget }, simulation.ports);
  for (const { type, name } of across) resources.set(`${type} ${name}`, { type, name });

  return [...resources.values()].flatMap(({ type, name }) => {
    const faults = faultsOf(type, name, simulation).filter((fault) => !simulation.answered?.has(keyOfFault(fault)));
    for (const fault of across)
      if (fault.type === type && fault.name === name)
        faults.push(locate(fault, type, name, after.config.get(type, name)));
    return faults.length > 0 ? { type, name, faults } : [];
  });
});

/** Whether Envoy would refuse the update of a listener, so that nothing of it drains. */
export const refusesListener = (listener: string, simulation: Simulation): boolean =>
  faultyResources(simulation).some(
    ({ type, name, faults }) => type === "Listener" && name === listener && faults.some(isRefusal),
  );

function faultsOf(
  type: ResourceType,
  name: string,
  { before, after, schema, build, bootstrap, budget }: Simulation,
): Located[] {
  const [old, resource] = [before.config.get(type, name), after.config.get(type, name)];
  if (!resource) return [];
  // What is stored is no part of this change's cost.
  if (old) inspect(old, schema.resource(type), { schema, build, bootstrap, budget: unlimited() });
  return inspect(resource, schema.resource(type), { schema, build, bootstrap, budget }, old).map((fault) =>
    locate(fault, type, name, resource),
  );
}

/** Whether the operation's own value has the fault, wherever it lands. Config is immutable, so identity shows what it wrote. */
function isInWrittenValue({ patch, outcome }: Step<Applied>, fault: Located, final: JsonObject | undefined): boolean {
  const { path, depth, ifLast } = fault;
  if (depth === undefined || patch.value === undefined) return false;
  if (!outcome.before) return outcome.after === final;
  const deciding = ifLast && patch.path?.endsWith("/-") ? path : path.slice(0, path.length - depth);
  return outcome.touches.some(({ effect, address }) => {
    const written = pathOf(address);
    return (
      (effect === "set" || effect === "insert") &&
      written.length <= deciding.length &&
      written.every((key, at) => typeof key === "number" || key === deciding[at]) &&
      valueAt(outcome.after, ...written) === valueAt(final, ...deciding.slice(0, written.length))
    );
  });
}

export function premisesOf(fault: Located, simulation: Simulation): readonly Premise[] {
  const step = lastToChange(fault, submittedSteps(simulation));
  if (step && isInWrittenValue(step, fault, simulation.after.config.get(fault.type, fault.name))) return objectAlone;
  return fault.depth === undefined ? wholeConfig : premisesAt(fault.type, fault.path);
}

function faultsIn(config: Snapshot, { type, name }: Named, { schema, build, bootstrap }: Simulation): Located[] {
  const resource = config.get(type, name);
  const found = resource
    ? inspect(resource, schema.resource(type), { schema, build, bootstrap, budget: unlimited() })
    : [];
  return found.map((fault) => locate(fault, type, name, resource));
}

export const isFaultOf = (config: Snapshot, fault: Located, simulation: Simulation): boolean =>
  faultsIn(config, fault, simulation).some((other) => contentOf(other) === contentOf(fault));

/** Whether the fault is there before any patch. One that several resources decide is, unless a patch edits its resource. */
export const isInBase = (fault: Located, simulation: Simulation): boolean =>
  lastToChange(fault, stepsOf(simulation.after)) === undefined || isFaultOf(simulation.after.base, fault, simulation);

/** The faults that the change brings about, refusals first, and the refusals that were there before it. */
export function freshAndStored(
  resource: FaultyResource,
  simulation: Simulation,
): Record<"fresh" | "stored", Located[]> {
  const { before, after, settled = before.config, submitted } = simulation;
  const knownIn = (config: Snapshot): ((fault: Located) => boolean) =>
    alreadyStored(faultsIn(config, resource, simulation), contentOf);
  const [isInBefore, isInSettled, isUnpatched] = [knownIn(before.config), knownIn(settled), knownIn(after.base)];
  const fresh: Located[] = [];
  const stored: Located[] = [];
  for (const fault of resource.faults) {
    const [inBefore, inSettled, inBase] = [isInBefore(fault), isInSettled(fault), isUnpatched(fault)];
    // Envoy Gateway's own config draws no advice, but an ordinary object's author is told what was not checked.
    const isUnchecked = !submitted && refusalCodes[fault.code].category === "unverified";
    if (!isRefusal(fault) && (inBefore || (inBase && !isUnchecked))) continue;
    if (inSettled && (inBefore || !submitted)) stored.push(fault);
    // Another object of the same commit may have the same fault; it goes to whichever wrote it.
    else if (!inBefore || lastToChange(fault, stepsOf(after))?.policy === submitted) fresh.push(fault);
  }
  return { fresh: fresh.sort((a, b) => Number(isRefusal(b)) - Number(isRefusal(a))), stored };
}

export function* routeSlices({ changes, schema, build, bootstrap, budget }: Simulation): Generator<void> {
  for (const { type, before, after } of changes) {
    if (type !== "RouteConfiguration" || !after) continue;
    if (before) yield* inspectRoutes(before, { schema, build, bootstrap, budget: unlimited() });
    yield* inspectRoutes(after, { schema, build, bootstrap, budget }, before);
  }
}
