import { isRefusal } from "../../envoy/catalogue.js";
import { blame, lastToChange, locationOf } from "../../findings/blame.js";
import type { Clue, Remark } from "../../findings/fact.js";
import type { Redactor } from "../../findings/redactor.js";
import { harmToOthers } from "../../findings/tenants.js";
import { keyOf as keyOfObject, objectKey, parseQualifiedName, subjectOf } from "../../kube/object.js";
import { triesLuaScripts } from "../../kube/proxy-settings.js";
import { withChanges } from "../../kube/store.js";
import { isList, isObject, stringAt, stringsAt, valueAt } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { stepsOf } from "../../patch/replay.js";
import { namespacesServedBy } from "../../traffic/namespaces.js";
import { elementsOf } from "../../xds/address.js";
import { ownerOf } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { Report } from "../check.js";
import { conditionCodes } from "../conditions.js";
import type { Context } from "../context.js";
import type { Simulated } from "../impact.js";
import { isRequested } from "../references.js";
import {
  contentOf,
  freshAndStored,
  isFaultOf,
  isInBase,
  premisesOf,
  refusalCodes,
  type FaultyResource,
  type Located,
} from "./faults.js";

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
  const isReaders = parseQualifiedName(report.owner ?? "").namespace === simulation.namespace;
  const remark = isNative ? describeNative(fault, impact, context) : describe(fault, "would refuse", redactor);
  const others = isRefusal(fault) ? harmToOthers(namespacesServedBy(type, name, after.config), simulation) : "";
  return {
    ...report,
    ...(isNative && locationOf(undefined, simulation)),
    ...remark,
    cause: `${remark.cause}${others}`,
    ...(isStoredPatch && remark.fix && { fix: `first change that policy: ${remark.fix}` }),
    ...(isStoredPatch && !isReaders && { tenantFix: "ask the owner of that policy, or the cluster's operator" }),
    deniesDelete: true,
  };
}

/** The twin never runs a script, so the base holds one that the controller would have run and kept from Envoy. */
const isKeptFromEnvoy = (
  fault: Located,
  { gateway, simulation }: Simulated,
  { objects, controller, change }: Context,
): boolean =>
  fault.code === "PW220" &&
  isInBase(fault, simulation) &&
  triesLuaScripts(gateway, withChanges(objects, [change]), controller);

const turnedDown = (fault: Located, { redactor, simulation }: Simulated): Report => ({
  ...locationOf(undefined, simulation),
  code: conditionCodes.PW121,
  cause: `Envoy Gateway would run a Lua script and not accept its EnvoyExtensionPolicy, whose routes then answer 500${redactor.maySee(fault) ? `: ${fault.cause}` : ""}`,
  identity: fault.judged,
  clue: { content: fault.cause, value: offendingText(fault, simulation.after.config), fix: fault.fix },
});

/** Enough to show the kind of fault; a selector can make ten thousand. */
const mostForResource = 10;

export function reportsOn(resource: FaultyResource, impact: Simulated, context: Context): Report[] {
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
      // What another object of the commit brings is told with that object.
      .filter((fault) => !impact.beforeCommit || isFaultOf(impact.beforeCommit.config, fault, simulation))
      .map((fault): Report => ({
        ...describe(fault, "already refuses", redactor),
        ...locationOf(lastToChange(fault, stepsOf(simulation.after)), simulation),
        identity: `${fault.type} ${fault.name} ${contentOf(fault)} stored`,
        excuse: "already-stored",
      })),
  ];
}
