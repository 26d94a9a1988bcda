import { distance } from "fastest-levenshtein";
import { objectAlone } from "../findings/premises.js";
import { attachedPolicyKinds, kindInfo } from "../kube/kinds.js";
import { apiGroup, type KubeObject } from "../kube/object.js";
import { defineCodes } from "../lib/code.js";
import { objectAt, type Json } from "../lib/json.js";
import { clip, listed, nearest, shown } from "../lib/text.js";
import { policyKind } from "../patch/policy.js";
import type { Check, Report } from "./check.js";

const codes = defineCodes({
  PW118: {
    severity: "warning",
    category: "gateway",
    title: "annotation has no effect",
    detail: 'It was meant for patchwarden, but is misspelt, on another kind, among the labels, or not `"true"`.',
  },
});

const switches = ["await-target", "follow-listeners", "locked"];
const onPolicies = ["merge", "template", "parameters", "rewrite", "original", "await-target", "follow-listeners"];
/** patchwarden writes these itself. */
const recorded = ["renamed", "suspended", "supplied-at", "supplied-for"];
const known = [...onPolicies, "acknowledge-drain", "break-glass", "share-with", "locked"];

type Fault = Pick<Report, "cause" | "fix">;

function split(key: string): { prefix: string; name: string } {
  const [, prefix = "", name = ""] = /^(?:([^/]*)\/)?(.*)$/s.exec(clip(key, 320)) ?? [];
  return { prefix, name };
}

const isMeantForUs = (prefix: string): boolean =>
  distance(prefix.toLowerCase().replace(/\.[a-z]+$/, ""), "patchwarden") <= 2;

function faultOf(key: string, value: Json, { kind, metadata }: KubeObject): Fault | undefined {
  const { prefix, name } = split(key);
  if (!isMeantForUs(prefix) || (prefix === apiGroup && recorded.includes(name))) return undefined;
  if (prefix !== apiGroup || !known.includes(name)) {
    const meant = nearest(name, known);
    const fix = meant ? `write ${apiGroup}/${meant}` : `use one of: ${listed(known, known.length)}`;
    return { cause: "patchwarden has no such annotation, so it is ignored", fix };
  }
  if (kind !== policyKind && onPolicies.includes(name))
    return { cause: `it is read only on an ${policyKind}`, fix: "move it there, or remove it" };
  if (name === "locked" && !attachedPolicyKinds.includes(kind))
    return { cause: `it is read only on these kinds: ${attachedPolicyKinds.join(", ")}`, fix: "remove it" };
  if (switches.includes(name) && value !== "true" && value !== "false")
    return { cause: `it is ${shown(value)}, which leaves it off`, fix: 'write "true"' };
  const needsTemplate = name === "parameters" && metadata.annotations?.[`${apiGroup}/template`] === undefined;
  return needsTemplate ? { cause: "the policy names no template", fix: `add ${apiGroup}/template` } : undefined;
}

function labelFaultOf(key: string): Fault | undefined {
  const isMisplaced = key !== `${apiGroup}/break-glass` && known.some((name) => key === `${apiGroup}/${name}`);
  return isMisplaced ? { cause: "it is ignored as a label", fix: "move it to metadata.annotations" } : undefined;
}

/** Annotations have no schema, so nothing else tells of a typo in one. */
export const annotationsCheck: Check = {
  codes,
  restsOn: objectAlone,
  object({ change: { after } }) {
    // patchwarden keeps state of its own in the annotations of ConfigMaps and Secrets.
    if (!after || after.apiVersion === "v1" || !kindInfo(after)) return [];
    const reports = (member: string, judge: (key: string, value: Json) => Fault | undefined): Report[] =>
      Object.entries(objectAt(after, "metadata", member) ?? {}).flatMap(([key, value]) => {
        const fault = judge(key, value);
        return fault ? { code: codes.PW118, place: `metadata.${member}[${JSON.stringify(clip(key))}]`, ...fault } : [];
      });
    return [...reports("annotations", (key, value) => faultOf(key, value, after)), ...reports("labels", labelFaultOf)];
  },
};
