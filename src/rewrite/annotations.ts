import { annotation, apiGroup, type KubeObject } from "../kube/object.js";

export const templateKind = "PatchTemplate";

export const rewriteModes = ["repair", "pin", "confine"] as const;

export type Mode = (typeof rewriteModes)[number];

/** The known modes among `words`, once each and in a fixed order. */
export const modesAmong = (words: readonly string[]): Mode[] => rewriteModes.filter((mode) => words.includes(mode));

export const wordsOf = (text = ""): string[] => text.split(",").flatMap((word) => word.trim() || []);

export const modesAskedBy = (policy: KubeObject): Mode[] => modesAmong(wordsOf(annotation(policy, "rewrite")));

/** The name of the PatchTemplate that a policy says it uses. Only `isFaithfulExpansion` shows that it does. */
export const templateUsedBy = (policy: KubeObject): string | undefined => annotation(policy, "template")?.trim();

export const asksForExpansion = (policy: KubeObject): boolean =>
  annotation(policy, "merge") !== undefined || templateUsedBy(policy) !== undefined;

export const followsListeners = (policy: KubeObject): boolean => annotation(policy, "follow-listeners") === "true";

export const annotationPlace = (key: string): string => `metadata.annotations["${apiGroup}/${key}"]`;

/** Where to report on a policy's expansion as a whole. */
export const expansionPlace = (policy: KubeObject): string =>
  annotationPlace(templateUsedBy(policy) === undefined ? "merge" : "template");

/** Whether the mutator has rewritten this policy before. */
export const hasRecord = (policy: KubeObject): boolean => annotation(policy, "original") !== undefined;
