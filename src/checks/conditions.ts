import { wholeConfig } from "../findings/premises.js";
import { seesWholeGateway, withoutOthersNames, type Reader } from "../findings/tenants.js";
import { failingStatus, type FalseCondition } from "../kube/condition.js";
import { keyOf, objectKey, subjectOf } from "../kube/object.js";
import { defineCodes } from "../lib/code.js";
import { clip } from "../lib/text.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Impact } from "./impact.js";

export const conditionCodes = defineCodes({
  PW121: {
    severity: "warning",
    category: "gateway",
    title: "Envoy Gateway would not accept an object",
    detail:
      "It would newly set `Accepted=False`, `ResolvedRefs=False` or `Conflicted=True`, on this object or another, and go on publishing the rest. That is usual while objects are applied in any order.",
    admissionOnly: true,
  },
});

function describe(condition: FalseCondition, reader: Reader, { change, objects }: Context): Report {
  const { kind, namespace, name, listener, type, reason, message } = condition;
  const about = objectKey(kind, namespace, name);
  const report = { code: conditionCodes.PW121, place: "spec", about, identity: JSON.stringify(condition) };
  const sets = `Envoy Gateway would set ${type}=${failingStatus[type]} (${reason}) on`;
  if (namespace !== reader.namespace && !seesWholeGateway(reader))
    return { ...report, cause: `${sets} another namespace's ${kind}` };
  const object = about === keyOf(subjectOf(change)) ? `this ${kind}` : about;
  // Envoy Gateway repeats a line for each route that it concerns.
  const lines = [...new Set(message.replace(/\.$/, "").split("\n"))].join("; ");
  const words = clip(withoutOthersNames(lines, reader, objects), 600);
  return { ...report, cause: `${sets} ${listener ? `the listener ${listener} of ` : ""}${object}: ${words}` };
}

/** When a Gateway goes, that its routes lose their parent is no news. */
function falseConditions(impact: Impact, context: Context): Report[] {
  if (impact.kind !== "simulated" || impact.removed) return [];
  const reader = { gateway: impact.gateway, namespace: subjectOf(context.change).metadata.namespace };
  return (impact.conditions ?? []).map((condition) => describe(condition, reader, context));
}

export const conditionsCheck: Check = { codes: conditionCodes, restsOn: wholeConfig, gateway: falseConditions };
