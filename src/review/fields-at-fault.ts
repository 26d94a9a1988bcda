import jsonPatch from "fast-json-patch";
import { keyOfFact, type Clue, type Fact } from "../findings/fact.js";
import { keyOf, type Change, type KubeObject } from "../kube/object.js";
import { referencesOf, upwardFields } from "../kube/references.js";
import type { ObjectStore } from "../kube/store.js";
import { child, equal, isList, isObject, toPointer, type Json, type Path } from "../lib/json.js";
import { fieldPath } from "../lib/text.js";
import { sourceOfValue } from "./value-source.js";

/*
 * Finds the field behind a fault in translated config, with no table of cases: by where the offending value is written,
 * or else by taking changed fields back one at a time and translating again.
 */

/** The facts on a fault's gateway with another version of the object. Undefined once that can be told no more. */
export type Trial = (version: KubeObject, fault: Fact) => Promise<readonly Fact[] | undefined>;

/** A field that the change sets, alters or removes. */
interface Edit {
  readonly path: Path;
  readonly old: Json | undefined;
  readonly now: Json | undefined;
}

function editsInside({ path, old, now }: Edit): Edit[] {
  const edit = (key: string | number, was: Json | undefined): Edit => ({
    path: [...path, key],
    old: was,
    now: child(now, key),
  });
  if (isObject(now))
    return Object.keys({ ...(isObject(old) && old), ...now })
      .map((key) => edit(key, child(old, key)))
      .filter((inner) => !equal(inner.old, inner.now));
  if (!isList(now)) return [];
  const items = isList(old) ? old : [];
  return now.flatMap((item, index) =>
    items.some((other) => equal(other, item))
      ? []
      : edit(index, items.length === now.length ? items[index] : undefined),
  );
}

function takenBack(object: KubeObject, { path, old, now }: Edit): KubeObject {
  const pointer = toPointer(path);
  const operation =
    old === undefined
      ? ({ op: "remove", path: pointer } as const)
      : ({ op: now === undefined ? "add" : "replace", path: pointer, value: old } as const);
  return jsonPatch.applyOperation(object, operation, false, false).newDocument;
}

const isSameFault = (a: Fact, b: Fact): boolean =>
  a.code === b.code && a.clue?.content === b.clue?.content && !a.excuse;

/** Without one of these the object does something else altogether, so that it cures a fault says little. */
const isStructural = ({ path }: Edit, object: KubeObject): boolean =>
  path.at(-1) === "type" || referencesOf(object).some(({ field }) => field === path.at(-1));

interface Culprits {
  readonly edits: readonly Edit[];
  /** Taking back any one of them cures the fault wholly. */
  readonly combined: boolean;
}

class Search {
  readonly #known: ReadonlySet<string>;
  readonly #count: number;

  constructor(
    private readonly object: KubeObject,
    private readonly fault: Fact,
    facts: readonly Fact[],
    private readonly trial: Trial,
  ) {
    const beside = facts.filter(({ gateway }) => gateway === fault.gateway);
    this.#known = new Set(beside.map(keyOfFact));
    this.#count = beside.filter((fact) => isSameFault(fact, fault)).length;
  }

  /** How many such faults are left without the edit. A version that Envoy Gateway newly turns down cures nothing. */
  async #left(edit: Edit): Promise<number | undefined> {
    const facts = await this.trial(takenBack(this.object, edit), this.fault);
    const isTurnedDown = (fact: Fact): boolean => fact.code.category === "gateway" && !this.#known.has(keyOfFact(fact));
    return facts?.some((fact) => !fact.owner && isTurnedDown(fact))
      ? this.#count
      : facts?.filter((fact) => isSameFault(fact, this.fault)).length;
  }

  async within(edit: Edit): Promise<Culprits> {
    const whole = { edits: [edit], combined: false };
    const isTop = edit.path.length <= 1;
    const inner = editsInside(edit).filter(({ path }) => !(isTop && upwardFields.has(String(path.at(-1)))));
    const [only] = inner;
    // In a new object, the mere presence of that object may be the fault.
    if (only && inner.length === 1 && (isTop || edit.old !== undefined || isList(edit.now))) return this.within(only);
    const cures: { edit: Edit; left: number }[] = [];
    for (const each of inner.filter((other) => !isStructural(other, this.object))) {
      const left = await this.#left(each);
      if (left === undefined) return whole;
      if (left < this.#count) cures.push({ edit: each, left });
    }
    const [first] = cures;
    if (!first) return whole;
    if (cures.length === 1) return this.within(first.edit);
    const combined = cures.every(({ left }) => left === 0);
    // Deeper down, several members of one setting are that setting.
    return combined && !isTop ? whole : { edits: cures.map((cure) => cure.edit), combined };
  }
}

function reworded(fact: Fact, { edits, combined }: Culprits): Fact {
  const [place = "spec", ...others] = edits.map(({ path }) => fieldPath(path));
  if (edits[0]?.path.length === 1) return { ...fact, place };
  if (!combined) {
    const fix = edits[0]?.now === undefined ? "keep this field" : "change or remove this field";
    return { ...fact, place, fix: others.length > 0 ? `${fix}, and also ${others.join(", ")}` : fix };
  }
  const cause = `${place} cannot be combined with ${others.join(" and ")}: ${fact.cause}`;
  return { ...fact, place, cause, fix: "remove one of them" };
}

function atSource(fact: Fact, clue: Clue, object: KubeObject, objects: ObjectStore): Fact | undefined {
  const source = clue.value === undefined ? undefined : sourceOfValue(clue.value, object, objects);
  if (!source) return undefined;
  const field = fieldPath(source.path);
  return { ...fact, place: source.object === object ? field : `${keyOf(source.object)} ${field}`, fix: clue.fix };
}

/** Places each new fault at the field that causes it. Only a denial is worth further translations. */
export async function withFieldsAtFault(
  facts: readonly Fact[],
  { before, after }: Change,
  objects: ObjectStore,
  trial: Trial,
): Promise<Fact[]> {
  if (!after) return [...facts];
  const field = ["spec", "stringData"].find((key) => key in after) ?? "data";
  const whole: Edit = { path: [field], old: before?.[field], now: after[field] };
  const searched = new Map<string, Culprits>();
  const placed: Fact[] = [];
  for (const fact of facts) {
    const { clue, code, excuse } = fact;
    const sourced = clue && !excuse ? atSource(fact, clue, after, objects) : fact;
    if (sourced || !clue || code.severity !== "error") {
      placed.push(sourced ?? fact);
      continue;
    }
    const key = `${code.id} ${clue.content}`;
    const culprits = searched.get(key) ?? (await new Search(after, fact, facts, trial).within(whole));
    searched.set(key, culprits);
    placed.push(reworded(fact, culprits));
  }
  return placed;
}
