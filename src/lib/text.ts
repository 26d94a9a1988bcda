import { distance } from "fastest-levenshtein";
import { isList, isObject, type Json, type Path } from "./json.js";

export const clip = (text: string, length = 120): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

export const quoted = (text: string): string => JSON.stringify(clip(text, 200));

/** A value in a sentence. Names such as enum values and durations stand bare. */
export function shown(value: Json | undefined): string {
  if (value === undefined) return "unset";
  return typeof value === "string" && /^[\w.]+$/.test(value) ? clip(value) : clip(JSON.stringify(value));
}

/** What sort of value it is, for where the value itself may not be shown. */
export const sortOf = (value: Json | undefined): string =>
  isList(value)
    ? "a list"
    : isObject(value)
      ? "an object"
      : value === null || value === undefined
        ? "null"
        : `a ${typeof value}`;

/** A path as Kubernetes writes it, such as `spec.rules[0].name`. */
export const fieldPath = (path: Path): string =>
  path.map((key, depth) => (typeof key === "number" ? `[${key}]` : depth > 0 ? `.${key}` : key)).join("");

export const isRfc3339 = (text: string): boolean =>
  /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(text) && !Number.isNaN(Date.parse(text));

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function listed(items: readonly string[], most = 5): string {
  const rest = items.length - most;
  return rest > 0 ? `${items.slice(0, most).join(", ")} and ${rest} more` : items.join(", ");
}

/** The candidates, nearest to `text` first. Case and the choice of snake_case or lowerCamel count for nothing. */
export function byNearness(text: string, candidates: readonly string[]): { name: string; distance: number }[] {
  const fold = (name: string): string => name.slice(0, 256).toLowerCase().replaceAll("_", "");
  const wanted = fold(text);
  return candidates
    .map((name) => ({ name, distance: distance(wanted, fold(name)) }))
    .sort((a, b) => a.distance - b.distance);
}

/** The candidate that `text` is probably a typo for. */
export function nearest(text: string, candidates: readonly string[]): string | undefined {
  const [best] = byNearness(text, candidates);
  // What the two share up to their last part, such as "envoy.filters.http.", makes them no nearer.
  const stem = /^.*[./]/.exec(text.slice(0, 256))?.[0] ?? "";
  const telling = text.length - (best?.name.startsWith(stem) ? stem.length : 0);
  if (best && best.distance <= Math.max(2, telling / 4)) return best.name;
  const containing = candidates.filter((name) => name.toLowerCase().includes(text.toLowerCase()));
  return containing.length === 1 ? containing[0] : undefined;
}

/** Users' text must not steer a terminal, and the API server drops a warning that holds a control character. */
export const oneLine = (text: string): string =>
  text.replace(
    /[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
