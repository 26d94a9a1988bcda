import { wholeConfig } from "../findings/premises.js";
import { nameOf, type KubeObject } from "../kube/object.js";
import { defineCodes } from "../lib/code.js";
import { listed } from "../lib/text.js";
import { digestOf, entriesOf } from "../rewrite/entries.js";
import type { Rename } from "../traffic/renames.js";
import type { Check, Report } from "./check.js";
import type { Simulated } from "./impact.js";

export interface Suspension {
  readonly kind: "suspend";
  readonly policy: KubeObject;
  /** Of the entries that are suspended. */
  readonly digests: readonly string[];
}

/** What patchwarden stores before it admits a change. The simulation of that change includes it. */
export type Write =
  /** The operations to add to the supplied policy of this name. Unless `isNew`, they were due or stored before the change. */
  | { readonly kind: "supply"; readonly policy: KubeObject; readonly isNew: boolean }
  | { readonly kind: "follow"; readonly policy: KubeObject; readonly renames: readonly Rename[] }
  | Suspension;

export const writeCodes = defineCodes({
  PW433: {
    severity: "warning",
    category: "conflict",
    title: "a shared listener is renamed",
    detail: "Other namespaces' policies name it. patchwarden gives them the new name before it admits the change.",
    admissionOnly: true,
    shownOnlyIf: "admitted",
  },
  PW434: {
    severity: "warning",
    category: "conflict",
    title: "a policy could not follow a rename",
    detail:
      "The API server refused patchwarden's update, so the policy stops applying until the audit or its owner updates it.",
  },
  PW435: {
    severity: "warning",
    category: "conflict",
    title: "a tenant's operation is suspended",
    detail:
      "Envoy would refuse it together with the change, so patchwarden takes it out of effect before it admits the change.",
    admissionOnly: true,
    failsWholeResult: true,
    shownOnlyIf: "admitted",
  },
  PW436: {
    severity: "error",
    category: "conflict",
    title: "a tenant's operation could not be suspended",
    detail: "The API server did not store patchwarden's update in time, and Envoy would refuse the change without it.",
  },
  PW636: {
    severity: "info",
    category: "guardrail",
    title: "a required setting is supplied",
    detail: "patchwarden stores a policy with the setting before it admits the change, and never on a dry run.",
    admissionOnly: true,
    shownOnlyIf: "admitted",
  },
  PW637: {
    severity: "error",
    category: "guardrail",
    title: "a required setting could not be supplied",
    detail: "The API server did not store patchwarden's policy in time.",
  },
});

function suspensionReport({ policy, digests }: Suspension): Report {
  const places = entriesOf(policy).flatMap((entry, index) =>
    digests.includes(digestOf(entry)) ? `spec.jsonPatches[${index}]` : [],
  );
  return {
    code: writeCodes.PW435,
    place: "spec",
    owner: nameOf(policy),
    identity: nameOf(policy),
    cause: `Envoy would refuse this change together with ${listed(places)} of the tenant's policy ${nameOf(policy)}, so patchwarden suspends ${places.length > 1 ? "those operations" : "that operation"} first`,
    fix: "tell the owner of that policy",
  };
}

function announce({ writes = [], redactor }: Simulated): Report[] {
  const follows = writes.filter((write) => write.kind === "follow");
  const supplies = writes.filter((write) => write.kind === "supply" && write.isNew);
  const names = (some: readonly Write[]): string => listed(some.map(({ policy }) => nameOf(policy)));
  const renamed = new Set(
    follows.flatMap(({ renames }) => renames.map(({ type, from }) => redactor.resource(type, from))),
  );
  const followed: Report = {
    code: writeCodes.PW433,
    place: "spec",
    cause: `the change renames ${listed([...renamed])}, so patchwarden gives the new name to the operations of ${redactor.seesAll ? names(follows) : `${follows.length} ${follows.length > 1 ? "policies" : "policy"} of other namespaces`}`,
  };
  const supplied = {
    code: writeCodes.PW636,
    place: "spec",
    cause: `patchwarden first stores what is required, in ${names(supplies)}`,
  };
  const suspended = writes.flatMap((write) => (write.kind === "suspend" ? suspensionReport(write) : []));
  return [...(follows.length > 0 ? [followed] : []), ...suspended, ...(supplies.length > 0 ? [supplied] : [])];
}

export const writesCheck: Check = { codes: writeCodes, restsOn: wholeConfig, simulated: announce };
