import { distance } from "fastest-levenshtein";
import { groupOf, knownKinds } from "../../kube/kinds.js";
import { apiGroup, type KubeObject } from "../../kube/object.js";
import { clip, nearest, quoted } from "../../lib/text.js";
import { isMisspeltName } from "../../lib/typo.js";
import type { Crds } from "../crds.js";
import type { Refusal } from "./refusal.js";

interface Served {
  readonly group: string;
  readonly kind: string;
  readonly versions: readonly string[];
}

const ownKinds = ["PatchGuardrail", "PatchTemplate", "PatchReport", "PatchReview"].map((kind): Served => ({
  group: apiGroup,
  kind,
  versions: ["v1alpha1"],
}));

const coreKinds = ["Secret", ...knownKinds.flatMap(({ apiVersion, kind }) => (apiVersion === "v1" ? kind : []))];

/** The controller's settings have a kind in its group, and are kept in a ConfigMap. */
const settingsKind = "EnvoyGateway";

const servedBy = ({ served }: Crds): Served[] => [
  ...Object.entries(served).map(([key, versions]) => ({
    group: groupOf(key),
    kind: key.slice(key.indexOf("/") + 1),
    versions,
  })),
  ...ownKinds,
];

const isTypoOfGroup = (group: string, known: string): boolean =>
  distance(clip(group), known) <= 3 || known.endsWith(`.${group}`) || group.endsWith(`.${known}`) || group === "";

const misspelt = (key: string, cause: string, meant: string): Refusal => ({
  path: [key],
  sort: "always",
  cause,
  fix: `write ${meant}`,
});

/** For an `apiVersion` and `kind` that were meant as one of the kinds that are reviewed. Other projects' kinds pass. */
export function typeRefusal({ apiVersion, kind }: KubeObject, crds: Crds): Refusal | undefined {
  const all = servedBy(crds);
  const group = all.some((each) => each.group === apiVersion) ? apiVersion : groupOf(apiVersion);
  const inGroup = all.filter((each) => each.group === group);
  const exact = inGroup.find((each) => each.kind === kind);
  if (exact) {
    const written = exact.versions.map((version) => `${group}/${version}`);
    if (written.includes(apiVersion)) return undefined;
    const cause = `${kind} is not served as ${quoted(apiVersion)}`;
    return { path: ["apiVersion"], sort: "release", cause, fix: `write ${written[0]}` };
  }
  const lacks = `${quoted(apiVersion)} has no kind ${quoted(kind)}`;
  const elsewhere = all.find((each) => each.kind === kind && (inGroup.length > 0 || isTypoOfGroup(group, each.group)));
  if (elsewhere) return misspelt("apiVersion", lacks, `${elsewhere.group}/${elsewhere.versions[0]}`);
  const kinds = apiVersion === "v1" ? coreKinds : inGroup.map((each) => each.kind);
  const meant = kinds.find((known) => isMisspeltName(kind, known));
  if (meant) return misspelt("kind", lacks, meant);
  if (inGroup.length === 0 || kind === settingsKind) return undefined;
  const near = nearest(kind, kinds);
  return { path: ["kind"], sort: "release", cause: lacks, fix: near && `write ${near}` };
}
