import { Buffer } from "node:buffer";
import { annotation, apiGroup, type KubeObject } from "../kube/object.js";
import {
  canonicalText,
  child,
  equal,
  numberAt,
  objectAt,
  objectsAt,
  stringAt,
  stringsAt,
  type Json,
} from "../lib/json.js";
import { modesAmong, type Mode } from "./annotations.js";
import { compact, digestOf, entriesOf, withValueAt } from "./entries.js";

/** An entry of `spec.jsonPatches` that is stored in another form. `digest` is that of the stored form. */
export type Rewritten = { readonly index: number; readonly original: Json; readonly digest: string };

/** `source` is the digest of the annotations that were expanded, and `digests` are those of the entries that came of it. */
export type Expanded = { readonly source: string; readonly digests: readonly string[] };

/** What the annotation `patchwarden.dev/original` holds. Its author can edit it, so it never grants anything. */
export interface RewriteRecord {
  readonly modes: readonly Mode[];
  readonly rewritten: readonly Rewritten[];
  readonly expansion?: Expanded;
}

const version = 1;

/** Kubernetes allows this much for the keys and values of one object's annotations. */
const maxAnnotationBytes = 256 * 1024;

function parseRecord(policy: KubeObject | undefined): Json | undefined {
  try {
    return JSON.parse((policy && annotation(policy, "original")) ?? "null") as Json;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** A later release wrote the record, so this one must leave the policy alone. */
export const hasNewerRecord = (policy: KubeObject): boolean =>
  (numberAt(parseRecord(policy), "version") ?? 0) > version;

export function recordOf(policy: KubeObject | undefined): RewriteRecord {
  const record = objectAt(parseRecord(policy));
  if (record?.version !== version) return { modes: [], rewritten: [] };
  const source = stringAt(record, "expansion", "source");
  return {
    modes: modesAmong(stringsAt(record, "modes")),
    rewritten: objectsAt(record, "rewritten").map((item) => ({
      index: numberAt(item, "index") ?? -1,
      original: child(item, "original") ?? null,
      digest: stringAt(item, "digest") ?? "",
    })),
    expansion: source === undefined ? undefined : { source, digests: stringsAt(record, "expansion", "digests") },
  };
}

export function withRecord(policy: KubeObject, { modes, rewritten, expansion }: RewriteRecord): KubeObject {
  const isEmpty = rewritten.length === 0 && !expansion;
  // An author who adopts generated entries sets it to "", since an apply cannot remove what it did not write.
  if (isEmpty && !annotation(policy, "original")) return policy;
  const text = isEmpty ? undefined : canonicalText(compact({ version, modes, rewritten, expansion }));
  return withValueAt(policy, ["metadata", "annotations", `${apiGroup}/original`], text) as KubeObject;
}

export const annotationsFit = ({ metadata }: KubeObject): boolean =>
  Buffer.byteLength(
    Object.entries(metadata.annotations ?? {})
      .flat()
      .join(""),
  ) <= maxAnnotationBytes;

export const sourceDigest = (policy: KubeObject): string =>
  digestOf(["merge", "template", "parameters"].map((key) => annotation(policy, key) ?? null));

/** Tells the author's entries from the ones that an expansion added. */
export function splitEntries(entries: readonly Json[], expansion?: Expanded): { own: Json[]; generated: Json[] } {
  const digests = new Set(expansion?.digests);
  const isGenerated = entries.map((entry) => digests.size > 0 && digests.has(digestOf(entry)));
  return {
    own: entries.filter((_, index) => !isGenerated[index]),
    generated: entries.filter((_, index) => isGenerated[index]),
  };
}

export const ownEntries = (policy: KubeObject | undefined): Json[] =>
  splitEntries(entriesOf(policy), recordOf(policy).expansion).own;

/** Whether a policy holds all that its merges and template, as they now read, were last expanded to. */
export function isExpanded(policy: KubeObject): boolean {
  const { expansion } = recordOf(policy);
  if (expansion?.source !== sourceDigest(policy)) return false;
  return equal(splitEntries(entriesOf(policy), expansion).generated.map(digestOf), expansion.digests);
}
