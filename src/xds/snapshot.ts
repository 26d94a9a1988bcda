import { equal, type JsonObject } from "../lib/json.js";
import { share } from "../lib/share.js";
import { resourceName, resourceTypes, type ResourceType } from "./resource.js";

export type Resources = Partial<Record<ResourceType, readonly JsonObject[]>>;

/** A served resource that differs between two snapshots. `before` or `after` is absent where it came or went. */
export interface ResourceChange {
  readonly type: ResourceType;
  readonly name: string;
  readonly before?: JsonObject;
  readonly after?: JsonObject;
}

/** `slot` is the position in Envoy Gateway's list, which decides between resources of one name. */
interface Entry {
  readonly slot: number;
  readonly resource: JsonObject;
}
type Entries = ReadonlyMap<string, readonly Entry[]>;

/** `edits` overlays `shared`, so that an edit copies neither the resources nor their index. */
interface Table {
  readonly shared: Entries;
  readonly edits: Entries;
  readonly slots: number;
}

const entriesOf = (table: Table, name: string): readonly Entry[] =>
  table.edits.get(name) ?? table.shared.get(name) ?? [];

const servedIn = (table: Table, name: string): JsonObject | undefined => entriesOf(table, name).at(-1)?.resource;

function namesThatMayDiffer(old: Table, now: Table): Set<string> {
  const names = new Set<string>();
  if (old.shared !== now.shared) {
    for (const entries of [now.shared, now.edits, old.shared, old.edits])
      for (const name of entries.keys()) if (servedIn(old, name) !== servedIn(now, name)) names.add(name);
    return names;
  }
  for (const [name, entries] of now.edits) if (entries !== old.edits.get(name)) names.add(name);
  for (const name of old.edits.keys()) if (!now.edits.has(name)) names.add(name);
  return names;
}

function tableOf(type: ResourceType, resources: readonly JsonObject[]): Table {
  const shared = new Map<string, Entry[]>();
  resources.forEach((resource, slot) => {
    const name = resourceName(type, resource);
    shared.set(name, [...(shared.get(name) ?? []), { slot, resource }]);
  });
  return { shared, edits: new Map(), slots: resources.length };
}

/**
 * One Gateway's xDS resources in normal form (see normalise.ts), without a top-level `@type`. Immutable.
 * Names can repeat, as in Envoy Gateway: patches hit the first of a name, and Envoy is served the last.
 */
export class Snapshot {
  private constructor(private readonly tables: Readonly<Record<ResourceType, Table>>) {}

  /** Pass the snapshot that this one succeeds as `previous`, to share its unchanged nodes. */
  static of(resources: Resources, previous?: Snapshot): Snapshot {
    const tables = resourceTypes.map((type) => {
      const list = (resources[type] ?? []).map((item) => share(item, previous?.get(type, resourceName(type, item))));
      return [type, tableOf(type, list)];
    });
    return new Snapshot(Object.fromEntries(tables) as Record<ResourceType, Table>);
  }

  /** The resource of this name that Envoy is served. */
  get(type: ResourceType, name: string): JsonObject | undefined {
    return servedIn(this.tables[type], name);
  }

  /** The resource of this name that a patch edits. */
  first(type: ResourceType, name: string): JsonObject | undefined {
    return entriesOf(this.tables[type], name)[0]?.resource;
  }

  count(type: ResourceType, name: string): number {
    return entriesOf(this.tables[type], name).length;
  }

  names(type: ResourceType): string[] {
    const { shared, edits } = this.tables[type];
    return [...new Set([...shared.keys(), ...edits.keys()])].filter((name) => this.count(type, name) > 0);
  }

  /** What Envoy is served. */
  all(type: ResourceType): JsonObject[] {
    return this.names(type)
      .map((name) => this.get(type, name))
      .filter((resource) => resource !== undefined);
  }

  add(type: ResourceType, resource: JsonObject): Snapshot {
    const table = this.tables[type];
    return this.place(type, { ...table, edits: new Map(table.edits), slots: table.slots + 1 }, table.slots, resource);
  }

  /** Swaps the first resource of this name for one that may have another name. */
  replace(type: ResourceType, name: string, resource: JsonObject): Snapshot {
    const table = this.tables[type];
    const [first, ...rest] = entriesOf(table, name);
    if (!first) return this.add(type, resource);
    return this.place(type, { ...table, edits: new Map(table.edits).set(name, rest) }, first.slot, resource);
  }

  remove(type: ResourceType, name: string): Snapshot {
    const table = this.tables[type];
    return new Snapshot({ ...this.tables, [type]: { ...table, edits: new Map(table.edits).set(name, []) } });
  }

  /** Between snapshots patched from one base, this looks only at what was patched. */
  changesSince(earlier: Snapshot): ResourceChange[] {
    const changes: ResourceChange[] = [];
    for (const type of resourceTypes) {
      const [old, now] = [earlier.tables[type], this.tables[type]];
      if (old === now) continue;
      for (const name of namesThatMayDiffer(old, now)) {
        const [before, after] = [earlier.get(type, name), this.get(type, name)];
        if (!equal(before, after)) changes.push({ type, name, before, after });
      }
    }
    return changes;
  }

  private place(
    type: ResourceType,
    table: Table & { edits: Map<string, readonly Entry[]> },
    slot: number,
    resource: JsonObject,
  ): Snapshot {
    const name = resourceName(type, resource);
    table.edits.set(
      name,
      [...entriesOf(table, name), { slot, resource }].sort((a, b) => a.slot - b.slot),
    );
    return new Snapshot({ ...this.tables, [type]: table });
  }
}
