import { faultsAcross } from "../envoy/across.js";
import { envoyCatalogue, isRefusal } from "../envoy/catalogue.js";
import { inspect, inspectRoutes } from "../envoy/inspect.js";
import type { Named } from "../envoy/rejections.js";
import type { Fault } from "../envoy/rule.js";
import { judgedText } from "../envoy/same-fault.js";
import { blame, lastToChange, locationOf } from "../findings/blame.js";
import type { Clue, Remark } from "../findings/fact.js";
import { objectAlone, premisesAt, wholeConfig, type Premise } from "../findings/premises.js";
import type { Redactor, Spot } from "../findings/redactor.js";
import { alreadyStored } from "../findings/stored.js";
import { harmToOthers } from "../findings/tenants.js";
import { keyOf as keyOfObject, objectKey, subjectOf } from "../kube/object.js";
import { triesLuaScripts } from "../kube/proxy-settings.js";
import { unlimited } from "../lib/budget.js";
import { defineCodes } from "../lib/code.js";
import { isList, isObject, stringAt, stringsAt, valueAt, type JsonObject } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { quoted } from "../lib/text.js";
import type { Applied } from "../patch/operation.js";
import { isApplied, stepsOf, type Step } from "../patch/replay.js";
import { submittedSteps, type Simulation } from "../patch/simulation.js";
import { namespacesServedBy } from "../traffic/namespaces.js";
import { addressOf, elementsOf, keyOf, pathOf } from "../xds/address.js";
import { ownerOf, type ResourceType } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";
import type { Check, Report } from "./check.js";
import { conditionCodes } from "./conditions.js";
import type { Context } from "./context.js";
import type { Simulated } from "./impact.js";
import { isRequested } from "./references.js";

export const refusalCodes = defineCodes(envoyCatalogue);

type Located = Fault & Spot & { readonly judged: string };

/** Positions are left out, so that a fault is still the same one after its list has shifted. */
const contentOf = ({ code, cause, address, judged }: Located): string =>
  `${code} ${cause} ${keyOf(address.filter((part) => typeof part === "string" || part.name !== undefined))} ${judged}`;

const locate = (fault: Fault, type: ResourceType, name: string, resource: JsonObject | undefined): Located => ({
  ...fault,
  type,
  name,
  address: addressOf(resource, fault.path),
  judged: judgedText(fault, resource),
});

interface FaultyResource extends Named {
  readonly faults: readonly Located[];
}

/** What Envoy would say to each resource that the change alters or that the submitted policy edits. */
const faultyResources = memoised((simulation: Simulation): readonly FaultyResource[] => {
  const { changes, after, schema, build, bootstrap, budget } = simulation;
  const edited = submittedSteps(simulation)
    .filter(isApplied)
    .map(({ outcome }) => outcome);
  const resources = new Map([...changes, ...edited].map(({ type, name }) => [`${type} ${name}`, { type, name }]));
  const across = faultsAcross(changes, after.config, { schema, build, bootstrap, budget }, simulation.ports);
  for (const { type, name } of across) resources.set(`${type} ${name}`, { type, name });

  return [...resources.values()].flatMap(({ type, name }) => {
    const faults = faultsOf(type, name, simulation);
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

function premisesOf(fault: Located, simulation: Simulation): readonly Premise[] {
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

/** Whether the fault is there before any patch. One that several resources decide is, unless a patch edits its resource. */
const isInBase = (fault: Located, simulation: Simulation): boolean =>
  lastToChange(fault, stepsOf(simulation.after)) === undefined ||
  faultsIn(simulation.after.base, fault, simulation).some((other) => contentOf(other) === contentOf(fault));

/** The faults that the change brings about, refusals first, and the refusals that were there before it. */
function freshAndStored(resource: FaultyResource, simulation: Simulation): Record<"fresh" | "stored", Located[]> {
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

/** `verb` says when Envoy refuses it. */
function describe(fault: Located, verb: string, redactor: Redactor): Remark {
  const code = refusalCodes[fault.code];
  // Envoy loads a resource that only breaks its config dump.
  const refused = isRefusal(fault) && code !== refusalCodes.PW223;
  const lead = refused ? `Envoy ${verb} ${redactor.spot(fault)}` : redactor.spot(fault);
  if (fault.outage && redactor.maySee(fault))
    return { code, cause: `${fault.outage}: ${fault.cause} (${lead})`, fix: fault.fix };
  return redactor.maySee(fault)
    ? { code, cause: `${lead}: ${fault.cause}`, fix: fault.fix }
    : { code, cause: `${lead}: ${code.title}` };
}

/** The text at a fault's place, which may be the one member of a DataSource or a matcher, or the item that it quotes. */
function offendingText({ type, name, path, cause }: Located, config: Snapshot): string | undefined {
  const value = valueAt(config.get(type, name), ...path);
  if (isList(value)) return stringsAt(value).find((item) => cause.includes(quoted(item)));
  const [member, other] = isObject(value) ? Object.keys(value) : [];
  const text = member !== undefined && other === undefined ? stringAt(value, member) : stringAt(value);
  const isBytes = (member ?? path.at(-1)) === "inline_bytes";
  return text !== undefined && isBytes ? Buffer.from(text, "base64").toString() : text;
}

/** For a fault that Envoy Gateway's own config has. Its author wrote no xDS, so Envoy's path comes second. */
function describeNative(
  fault: Located,
  { simulation, redactor }: Simulated,
  { change }: Context,
): Remark & { clue: Clue } {
  const { type, name, address } = fault;
  const code = refusalCodes[fault.code];
  const visible = redactor.maySee(fault);
  const owner =
    elementsOf(address).findLast((element) => element.owner)?.owner ?? ownerOf(simulation.after.base.get(type, name));
  const source = owner && visible ? objectKey(owner.kind, owner.namespace, owner.name) : undefined;
  const madeFor = source && source !== keyOfObject(subjectOf(change)) ? `, made for ${source}` : "";
  const where = `${isRefusal(fault) ? "so Envoy would refuse" : "in"} ${redactor.spot(fault)}${madeFor}`;
  const content = `${fault.cause} ${address.filter((part) => typeof part === "string").join()}`;
  return {
    code,
    cause: `${visible ? fault.cause : code.title}, ${where}`,
    clue: { content, value: offendingText(fault, simulation.after.config), fix: visible ? fault.fix : undefined },
  };
}

function freshReport(fault: Located, impact: Simulated, context: Context): Report {
  const { simulation, redactor } = impact;
  const { type, name } = fault;
  const { after, schema } = simulation;
  const identity = `${type} ${name} ${contentOf(fault)}`;
  const report = { ...blame(fault, simulation), restsOn: premisesOf(fault, simulation), identity };
  if (isRefusal(fault) && !isRequested(type, name, after.config, schema))
    return {
      ...report,
      ...describe(fault, "would, once something refers to it, refuse", redactor),
      excuse: "not-loaded",
    };
  const isNative = !simulation.submitted && isInBase(fault, simulation);
  const isStoredPatch = !simulation.submitted && !isNative;
  const remark = isNative ? describeNative(fault, impact, context) : describe(fault, "would refuse", redactor);
  const others = isRefusal(fault) ? harmToOthers(namespacesServedBy(type, name, after.config), simulation) : "";
  return {
    ...report,
    ...(isNative && locationOf(undefined, simulation)),
    ...remark,
    cause: `${remark.cause}${others}`,
    ...(isStoredPatch && remark.fix && { fix: `first change that policy: ${remark.fix}` }),
    deniesDelete: true,
  };
}

/** The twin never runs a script, so the base holds one that the controller would have run and kept from Envoy. */
const isKeptFromEnvoy = (
  fault: Located,
  { gateway, simulation }: Simulated,
  { objects, controller }: Context,
): boolean => fault.code === "PW220" && isInBase(fault, simulation) && triesLuaScripts(gateway, objects, controller);

const turnedDown = (fault: Located, { redactor, simulation }: Simulated): Report => ({
  ...locationOf(undefined, simulation),
  code: conditionCodes.PW121,
  cause: `Envoy Gateway would run a Lua script and not accept its EnvoyExtensionPolicy, whose routes then answer 500${redactor.maySee(fault) ? `: ${fault.cause}` : ""}`,
  identity: fault.judged,
  clue: { content: fault.cause, value: offendingText(fault, simulation.after.config), fix: fault.fix },
});

/** Enough to show the kind of fault; a selector can make ten thousand. */
const mostForResource = 10;

function reportsOn(resource: FaultyResource, impact: Simulated, context: Context): Report[] {
  const { simulation, redactor } = impact;
  const { fresh, stored } = freshAndStored(resource, simulation);
  const reachesEnvoy = (fault: Located): boolean => !isKeptFromEnvoy(fault, impact, context);
  return [
    ...fresh
      .slice(0, mostForResource)
      .map((fault) => (reachesEnvoy(fault) ? freshReport(fault, impact, context) : turnedDown(fault, impact))),
    ...stored
      .filter(reachesEnvoy)
      .slice(0, mostForResource)
      .map((fault): Report => ({
        ...describe(fault, "already refuses", redactor),
        ...locationOf(lastToChange(fault, stepsOf(simulation.after)), simulation),
        identity: `${fault.type} ${fault.name} ${contentOf(fault)} stored`,
        excuse: "already-stored",
      })),
  ];
}

function* routeSlices({ changes, schema, build, bootstrap, budget }: Simulation): Generator<void> {
  for (const { type, before, after } of changes) {
    if (type !== "RouteConfiguration" || !after) continue;
    if (before) yield* inspectRoutes(before, { schema, build, bootstrap, budget: unlimited() });
    yield* inspectRoutes(after, { schema, build, bootstrap, budget }, before);
  }
}

/** What Envoy would refuse, stall on or ignore. The rules are in src/envoy. */
export const refusalsCheck: Check = {
  codes: refusalCodes,
  restsOn: wholeConfig,
  simulated(impact, context) {
    const reports = (): Report[] =>
      faultyResources(impact.simulation).flatMap((resource) => reportsOn(resource, impact, context));
    const slices = context.pause && routeSlices(impact.simulation);
    if (!slices || slices.next().done) return reports();
    return (async () => {
      do await context.pause?.();
      while (!slices.next().done);
      await context.pause?.();
      const found = reports();
      await context.pause?.();
      return found;
    })();
  },
};
