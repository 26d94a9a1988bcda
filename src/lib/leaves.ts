import { child, equal, isList, isObject, listAt, objectAt, stringAt, type Json, type JsonList } from "./json.js";

/** A member, a list item by its name or position, or whether a list holds an item. */
type Step = string | number | { readonly name: string } | { readonly item: Json };

/** The way to a value that has no parts. */
export type Leaf = readonly Step[];

const namesOf = (list: JsonList): string[] | undefined => {
  const names = list.flatMap((item) => stringAt(item, "name") ?? []);
  return new Set(names).size === list.length ? names : undefined;
};

function enter(value: Json | undefined, step: Step): Json | undefined {
  if (typeof step !== "object") return child(value, step);
  if ("name" in step) return listAt(value).find((item) => stringAt(item, "name") === step.name);
  return listAt(value).some((item) => equal(item, step.item)) ? {} : undefined;
}

/** A message that is there counts as `{}`, whatever it holds. */
export function valueOf(root: Json | undefined, leaf: Leaf): Json | undefined {
  const value = leaf.reduce(enter, root);
  return isObject(value) ? {} : value;
}

function stepsInto(before: Json | undefined, after: Json | undefined): Step[] {
  if (!isList(before) && !isList(after)) return Object.keys({ ...objectAt(before), ...objectAt(after) });
  const [was, now] = [listAt(before), listAt(after)];
  const [oldNames, newNames] = [namesOf(was), namesOf(now)];
  if (oldNames && newNames) return [...new Set([...oldNames, ...newNames])].map((name) => ({ name }));
  return was.length === now.length ? [...was.keys()] : [...was, ...now].map((item) => ({ item }));
}

/** Where two values differ. */
export function changedLeaves(before: Json | undefined, after: Json | undefined): Leaf[] {
  if (equal(before, after)) return [];
  const steps = stepsInto(before, after);
  const inner = steps.flatMap((step) =>
    changedLeaves(enter(before, step), enter(after, step)).map((leaf) => [step, ...leaf]),
  );
  return steps.length > 0 ? inner : [[]];
}

/** An item's content is left out, as it may be a credential. */
export const leafText = (leaf: Leaf): string =>
  leaf
    .map((step, depth) => {
      if (typeof step === "string") return depth > 0 ? `.${step}` : step;
      return `[${typeof step === "number" ? step : "name" in step ? step.name : "…"}]`;
    })
    .join("");
