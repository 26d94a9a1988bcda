import { child, isList, isObject, type Json, type JsonObject, type Path } from "../lib/json.js";
import type { EnvoyCode } from "./catalogue.js";
import type { Rule, RuleContext, Rules } from "./rule.js";

/** Judges one value. It reports at the empty path, as its context already points at the value. */
export type Check<T> = (value: T, context: RuleContext) => void;

/** The context for a value further in. */
export const within = (context: RuleContext, ...path: Path): RuleContext => ({
  schema: context.schema,
  build: context.build,
  bootstrap: context.bootstrap,
  budget: context.budget,
  report: (code, rest, ...said) => context.report(code, [...path, ...rest], ...said),
  needCluster: (rest, name) => context.needCluster([...path, ...rest], name),
  unread: (...rest) => context.unread(...path, ...rest),
});

export const joined = (words: readonly string[], last: "and" | "or"): string =>
  words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} ${last} ${words.at(-1)}`;

export interface Found<T = Json> {
  readonly value: T;
  readonly path: Path;
}

/** For each level, the keys to follow, or `*`. */
type Steps = readonly (readonly string[])[];

const parsed = new Map<string, Steps>();

/** Patterns are the rules' own, so there are few of them. */
function stepsOf(pattern: string): Steps {
  const known = parsed.get(pattern);
  if (known) return known;
  const steps = pattern.split(".").map((keys) => keys.split("|"));
  parsed.set(pattern, steps);
  return steps;
}

function gather(value: Json, steps: Steps, path: Path, found: Found[]): Found[] {
  const keys = steps[path.length];
  if (!keys) {
    found.push({ value, path });
  } else if (keys[0] === "*") {
    const entries = isList(value) ? value.entries() : isObject(value) ? Object.entries(value) : [];
    for (const [key, item] of entries) gather(item, steps, [...path, key], found);
  } else {
    for (const key of keys) {
      const member = child(value, key);
      if (member !== undefined) gather(member, steps, [...path, key], found);
    }
  }
  return found;
}

/** The values at a pattern such as `routes.*.match.prefix|path`, where `*` is each item of a list or a map. */
export const select = (value: Json, pattern: string): Found[] => gather(value, stepsOf(pattern), [], []);

export const selectStrings = (value: Json, pattern: string): Found<string>[] =>
  select(value, pattern).filter((found): found is Found<string> => typeof found.value === "string");

export const selectMessages = (value: Json, pattern: string): Found<JsonObject>[] =>
  select(value, pattern).filter((found): found is Found<JsonObject> => isObject(found.value));

/** Normal form keeps the empty string of a oneof, which Envoy's code mostly takes for unset. */
export const has = (message: JsonObject, pattern: string): boolean =>
  select(message, pattern).some(({ value }) => value !== "");

export const all =
  <T>(...checks: Check<T>[]): Check<T> =>
  (value, context) => {
    for (const check of checks) check(value, context);
  };

const each =
  <T>(find: (message: Json, pattern: string) => Found<T>[]) =>
  (pattern: string, ...checks: Check<T>[]): Rule =>
  (message, context) => {
    for (const { value, path } of find(message, pattern)) {
      context.budget.spend();
      const inner = within(context, ...path);
      for (const check of checks) check(value, inner);
    }
  };

export const values = each(select);
export const strings = each(selectStrings);
export const messages = each(selectMessages);

/** Applies rules where a pattern is set, or where a condition holds. */
export const when =
  (condition: string | ((message: JsonObject) => boolean), ...rules: Rule[]): Rule =>
  (message, context) => {
    if (typeof condition === "string" ? has(message, condition) : condition(message)) all(...rules)(message, context);
  };

export const unless = (pattern: string, ...rules: Rule[]): Rule => when((message) => !has(message, pattern), ...rules);

export const fault =
  (code: EnvoyCode, cause: string, fix: string): Check<unknown> =>
  (_value, { report }) =>
    report(code, [], cause, fix);

/** Reports a value for which `holds` is false. */
export const must =
  <T>(holds: (value: T) => boolean, cause: string, fix: string, code: EnvoyCode = "PW217"): Check<T> =>
  (value, { report }) => {
    if (!holds(value)) report(code, [], cause, fix);
  };

const spoken = (pattern: string): string => pattern.replaceAll(".*", "").replaceAll("|", " or ");

export const atMostOne =
  (...patterns: string[]): Rule =>
  (message, { report }) => {
    const set = patterns.filter((pattern) => has(message, pattern)).map(spoken);
    if (set.length > 1) report("PW215", [], `Envoy does not take ${joined(set, "and")} together`, "keep one of them");
  };

export const atLeastOne =
  (...patterns: string[]): Rule =>
  (message, { report }) => {
    if (patterns.some((pattern) => has(message, pattern))) return;
    const names = joined(patterns.map(spoken), "or");
    report("PW216", [], `Envoy needs ${names} here`, patterns.length > 1 ? "set one of them" : "set it");
  };

export const exactlyOne = (...patterns: string[]): Rule => all(atLeastOne(...patterns), atMostOne(...patterns));

/** Where `setting` is set, `needed` must be. */
export const needs = (setting: string, needed: string): Rule =>
  when(
    setting,
    unless(needed, fault("PW216", `Envoy takes ${spoken(setting)} only with ${spoken(needed)}`, "set both or neither")),
  );

/** The later entries whose key an earlier entry has. */
export function repeats<T>(entries: readonly T[], keyOf: (entry: T) => string): T[] {
  const seen = new Set<string>();
  return entries.filter((entry) => seen.size === seen.add(keyOf(entry)).size);
}

/** The values at a pattern must differ. The cause does not quote them, as some are secrets. */
export const distinct =
  (pattern: string, keyOf: (value: Json) => string = JSON.stringify): Rule =>
  (message, { report, budget }) => {
    const found = select(message, pattern);
    budget.spend(found.length);
    for (const { path } of repeats(found, ({ value }) => keyOf(value)))
      report("PW218", path, `two entries have the same ${spoken(pattern)}`, "remove one of them, or change it");
  };

export const anyCase = (value: Json): string => JSON.stringify(value).toLowerCase();

export const unmodelled = (what: string): Check<unknown> =>
  fault("PW832", `Envoy checks ${what} at load in ways that are not simulated`, "try the patch on a test proxy first");

export const notBuilt: Check<unknown> = (_value, { unread }) => unread();

/** For a message of which it is not known what Envoy builds, so that only its validation can refuse it. */
export const opaque = (what: string): Rule => all(unmodelled(what), values("*", notBuilt));

export const existingCluster: Check<string> = (name, { needCluster }) => needCluster([], name);

/** Rules for the messages of one protobuf package, by their short names. */
export const inPackage = (name: string, rules: Rules): Rules =>
  Object.fromEntries(Object.entries(rules).map(([type, rule]) => [`${name}.${type}`, rule]));
