import { annotation, apiGroup, type KubeObject } from "../kube/object.js";
import { canonicalText, equal, numberAt, objectAt, objectsAt, stringAt, stringsAt, without } from "../lib/json.js";
import type { Json, JsonObject } from "../lib/json.js";
import type { Rename } from "../traffic/renames.js";
import { resourceTypeUrl } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";
import { compact, digestOf, entriesOf, withEntries, withValueAt } from "./entries.js";
import { hasNewerRecord, recordOf, withRecord } from "./record.js";

/*
 * A policy follows a listener that somebody else's change renames. The annotation `patchwarden.dev/renamed` lists the
 * names that each has had, and the mutator gives the operations the one in use. So the author's file goes on applying.
 */

export const renamedKey = `${apiGroup}/renamed`;

export type Renamed = {
  readonly type: Rename["type"];
  /** The latest first. */
  readonly from: readonly string[];
  readonly to: string;
  /** When it was recorded, in milliseconds since the epoch. */
  readonly at: number;
  /** The rename is yet to happen, so both names are patched. */
  readonly pending?: true;
};

const mostNames = 16;

export function renamedIn(policy: KubeObject | undefined): Renamed[] {
  try {
    const records = JSON.parse((policy && annotation(policy, "renamed")) ?? "[]") as Json;
    return objectsAt(records)
      .slice(0, mostNames)
      .flatMap((record): Renamed | [] => {
        const [{ type }, to] = [record, stringAt(record, "to")];
        if ((type !== "Listener" && type !== "RouteConfiguration") || to === undefined) return [];
        return {
          type,
          from: stringsAt(record, "from").slice(0, mostNames),
          to,
          at: numberAt(record, "at") ?? 0,
          pending: record.pending === true || undefined,
        };
      });
  } catch (error) {
    if (error instanceof SyntaxError) return [];
    throw error;
  }
}

export const renamedText = (records: readonly Renamed[]): string => canonicalText(records.map(compact));

export const withRenamed = (policy: KubeObject, records: readonly Renamed[]): KubeObject =>
  withValueAt(policy, ["metadata", "annotations", renamedKey], renamedText(records)) as KubeObject;

/** The policy's records with these renames in front. The name that an author wrote, the oldest, is always kept. */
export function recordsWith(
  policy: KubeObject,
  renames: readonly Rename[],
  when: Pick<Renamed, "at" | "pending">,
): Renamed[] {
  return renames.reduce((records, { type, from, to }) => {
    const earlier = records.filter((record) => record.type === type && [record.to, ...record.from].includes(from));
    const all = [...new Set([from, ...earlier.flatMap((record) => [record.to, ...record.from])])].filter(
      (name) => name !== to,
    );
    const names = all.toSpliced(mostNames - 1, Math.max(0, all.length - mostNames));
    return [{ type, from: names, to, ...when }, ...records.filter((record) => !earlier.includes(record))];
  }, renamedIn(policy));
}

/** An entry, and the position of the one that it was made from. */
interface Placed {
  readonly entry: JsonObject;
  readonly index: number;
  readonly isCopy?: boolean;
}

/** Entries that name what is gone get the name in use, in place. Those for a name that is yet to come are added at the end. */
function placed(entries: readonly Placed[], record: Renamed, base: Snapshot, movable: readonly string[]): Placed[] {
  const { type, from, to, pending } = record;
  const exists = (name: string): boolean => base.get(type, name) !== undefined;
  const live = [to, ...from].find(exists);
  if (live === undefined) return [...entries];
  const nameOf = ({ entry }: Placed): string => (entry.type === resourceTypeUrl(type) && stringAt(entry.name)) || "";
  const as = (name: string, item: Placed): Placed => ({ ...item, entry: { ...item.entry, name } });
  const textsOf = (items: readonly Placed[]): Set<string> => new Set(items.map(({ entry }) => canonicalText(entry)));
  const isIn = (texts: Set<string>, { entry }: Placed): boolean => texts.has(canonicalText(entry));
  const written = textsOf(entries);

  const isMoved = (item: Placed): boolean =>
    from.includes(nameOf(item)) &&
    !exists(nameOf(item)) &&
    (movable.includes(nameOf(item)) || isIn(written, as(live, item)));
  const moved = textsOf(entries.filter(isMoved).map((item) => as(live, item)));
  const isAbandoned = (item: Placed): boolean =>
    nameOf(item) === to && live !== to && !pending && isIn(written, as(live, item));
  const kept = entries.flatMap((item) =>
    isMoved(item) ? as(live, item) : isIn(moved, item) || isAbandoned(item) ? [] : item,
  );

  const present = textsOf(kept);
  const copies = kept
    .filter((item) => movable.includes(nameOf(item)) && exists(nameOf(item)) && (pending || exists(to)))
    .map((item) => ({ ...as(to, item), isCopy: true }))
    .filter((copy) => !isIn(present, copy));
  return [...kept, ...copies];
}

/** What was pinned, repaired or generated under the old name is so under the new one. */
function withRecordMoved(policy: KubeObject, before: readonly Json[], after: readonly Placed[]): KubeObject {
  if (hasNewerRecord(policy)) return policy;
  const { modes, rewritten, expansion } = recordOf(policy);
  const digests = before.map(digestOf);
  const generated = after.filter(({ index }) => expansion?.digests.includes(digests[index] ?? ""));
  const isExpansion = generated.length > 0;
  return withRecord(policy, {
    modes,
    rewritten: rewritten.map((item) => {
      const index = after.findIndex(
        (each) => each.index === item.index && !each.isCopy && digests[item.index] === item.digest,
      );
      const entry = after[index]?.entry;
      return entry
        ? { index, original: { ...objectAt(item.original), name: entry.name ?? "" }, digest: digestOf(entry) }
        : item;
    }),
    expansion:
      expansion && isExpansion ? { ...expansion, digests: generated.map(({ entry }) => digestOf(entry)) } : expansion,
  });
}

/** The policy with its operations on the names that `base` has. `movable` tells the old names that may be acted on. */
export function withNamesFollowed(
  policy: KubeObject,
  base: Snapshot,
  movable: (record: Renamed) => readonly string[] = ({ from }) => from,
): KubeObject {
  const entries = entriesOf(policy);
  const result = renamedIn(policy).reduce(
    (list: Placed[], record) => placed(list, record, base, movable(record)),
    entries.map((entry, index) => ({ entry: objectAt(entry) ?? {}, index })),
  );
  const followed = result.map(({ entry }) => entry);
  return equal(followed, entries) ? policy : withEntries(withRecordMoved(policy, entries, result), followed);
}

/** Whether an update changes the record of renames, and of the spec no more than the names in its operations. */
export function onlyFollows(before: KubeObject, after: KubeObject): boolean {
  const essence = (policy: KubeObject): Json => [
    without(objectAt(policy, "spec") ?? {}, "jsonPatches"),
    [...new Set(entriesOf(policy).map((entry) => canonicalText(without(objectAt(entry) ?? {}, "name"))))].sort(),
  ];
  return annotation(before, "renamed") !== annotation(after, "renamed") && equal(essence(before), essence(after));
}
