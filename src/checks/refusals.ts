import { faultsAcross } from "../envoy/across.js";
import { inspect } from "../envoy/inspect.js";
import type { Fault } from "../envoy/rule.js";
import { blame, lastToChange, locationOf, submittedSteps } from "../findings/blame.js";
import { catalogue } from "../findings/catalogue/index.js";
import type { Finding, Remark } from "../findings/finding.js";
import type { Spot, Redactor } from "../findings/redactor.js";
import { unlimited } from "../lib/budget.js";
import type { JsonObject } from "../lib/json.js";
import { isApplied, stepsOf } from "../patch/replay.js";
import type { Simulation } from "../patch/simulation.js";
import { addressOf, keyOf } from "../xds/address.js";
import type { ResourceType } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";
import { isRequested } from "./references.js";

export interface Refusals {
  readonly findings: readonly Finding[];
  /** The listeners whose update Envoy would refuse, so that nothing of them drains. */
  readonly refusedListeners: ReadonlySet<string>;
}

type Located = Fault & Spot;

const isRefusal = ({ code }: Fault): boolean => catalogue[code].severity === "error";

/** Envoy loads such a resource. */
const breaksDump = "PW223";

/** Positions are left out, so that a fault is still the same one after its list has shifted. */
const contentOf = ({ code, cause, address }: Located): string =>
  `${code} ${cause} ${keyOf(address.filter((part) => typeof part === "string" || part.name !== undefined))}`;

/** Takes each of `known` at most once, so that a second fault of the same content is new. */
function matcher(known: readonly Located[]): (fault: Located) => boolean {
  const left = new Map<string, number>();
  for (const content of known.map(contentOf)) left.set(content, (left.get(content) ?? 0) + 1);
  return (fault) => {
    const count = left.get(contentOf(fault)) ?? 0;
    left.set(contentOf(fault), count - 1);
    return count > 0;
  };
}

const locate = (fault: Fault, type: ResourceType, name: string, resource: JsonObject | undefined): Located => ({
  ...fault,
  type,
  name,
  address: addressOf(resource, fault.path),
});

/** What Envoy would say to each resource that the change alters or that the submitted policy edits. */
export function checkRefusals(simulation: Simulation, redactor: Redactor): Refusals {
  const { changes, after, schema, bootstrap, budget } = simulation;
  const edited = submittedSteps(simulation)
    .filter(isApplied)
    .map(({ outcome }) => outcome);
  const resources = new Map([...changes, ...edited].map(({ type, name }) => [`${type} ${name}`, { type, name }]));
  const across = faultsAcross(changes, after.config, { schema, bootstrap, budget });
  for (const { type, name } of across) resources.set(`${type} ${name}`, { type, name });

  const findings: Finding[] = [];
  const refusedListeners = new Set<string>();
  for (const { type, name } of resources.values()) {
    const faults = faultsOf(type, name, simulation);
    for (const fault of across)
      if (fault.type === type && fault.name === name)
        faults.push(locate(fault, type, name, after.config.get(type, name)));
    if (faults.length === 0) continue;
    if (type === "Listener" && faults.some(isRefusal)) refusedListeners.add(name);
    findings.push(...weigh(faults, type, name, simulation, redactor));
  }
  return { findings, refusedListeners };
}

function faultsOf(
  type: ResourceType,
  name: string,
  { before, after, schema, bootstrap, budget }: Simulation,
): Located[] {
  const [old, resource] = [before.config.get(type, name), after.config.get(type, name)];
  if (!resource) return [];
  // What is stored is no part of this change's cost.
  if (old) inspect(old, schema.resource(type), { schema, bootstrap, budget: unlimited() });
  return inspect(resource, schema.resource(type), { schema, bootstrap, budget }, old).map((fault) =>
    locate(fault, type, name, resource),
  );
}

/** Enough to show the kind of fault; a selector can make ten thousand. */
const mostForResource = 10;

function weigh(
  faults: readonly Located[],
  type: ResourceType,
  name: string,
  simulation: Simulation,
  redactor: Redactor,
): Finding[] {
  const { before, after, settled = before.config, schema, bootstrap } = simulation;
  const knownIn = (config: Snapshot): ((fault: Located) => boolean) => {
    const resource = config.get(type, name);
    const found = resource ? inspect(resource, schema.resource(type), { schema, bootstrap, budget: unlimited() }) : [];
    return matcher(found.map((fault) => locate(fault, type, name, resource)));
  };
  const [wasThere, wasSettled, isInBase] = [knownIn(before.config), knownIn(settled), knownIn(after.base)];
  const requested = isRequested(type, name, after.config, schema);
  const fresh: Located[] = [];
  const stored: Located[] = [];
  for (const fault of faults) {
    const [there, old, inBase] = [wasThere(fault), wasSettled(fault), isInBase(fault)];
    if (!isRefusal(fault) && (there || inBase)) continue;
    if (there && old) stored.push(fault);
    // Another object of the same commit may have the same fault; it goes to whichever wrote it.
    else if (!there || lastToChange(fault, stepsOf(after))?.policy === simulation.submitted) fresh.push(fault);
  }
  fresh.sort((a, b) => Number(isRefusal(b)) - Number(isRefusal(a)));

  const word = (fault: Located, note = ""): Remark => {
    const visible = redactor.maySee(fault);
    const refused = isRefusal(fault) && fault.code !== breaksDump;
    const lead = refused ? `Envoy ${note || "would refuse"} ${redactor.spot(fault)}` : redactor.spot(fault);
    return {
      code: fault.code,
      cause: `${lead}: ${visible ? fault.cause : catalogue[fault.code].title}`,
      fix: visible ? fault.fix : undefined,
    };
  };
  return [
    ...fresh.slice(0, mostForResource).map((fault): Finding => {
      if (requested || !isRefusal(fault)) return { ...word(fault), ...blame(fault, simulation) };
      return {
        ...word(fault, "would, once something refers to it, refuse"),
        ...blame(fault, simulation),
        severity: "warning",
      };
    }),
    ...stored.slice(0, mostForResource).map((fault): Finding => ({
      ...word(fault, "already refuses"),
      ...locationOf(lastToChange(fault, stepsOf(after)), simulation),
      severity: "warning",
    })),
  ];
}
