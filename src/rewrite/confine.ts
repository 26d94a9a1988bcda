import { redacted } from "../findings/redact.js";
import { equal, isObject, objectAt, toPointer, type Json } from "../lib/json.js";
import { dialectOf, JsonPathError, maxExpressionLength } from "../patch/jsonpath/index.js";
import { locateAll } from "../patch/jsonpath/evaluate.js";
import { parse, splitSegments } from "../patch/jsonpath/parse.js";
import { meteredSearch } from "../patch/jsonpath/regex.js";
import type { Script, Segment } from "../patch/jsonpath/syntax.js";
import type { Touch } from "../patch/draft.js";
import type { Applied } from "../patch/operation.js";
import type { Patch } from "../patch/policy.js";
import { elementsAt } from "../traffic/walk.js";
import { addressOf, pathOf, resolve, type Address } from "../xds/address.js";
import { named } from "./pointer.js";
import { looseness, ownerTest, segmentAt, termOf, type Level, type Term } from "./ties.js";
import { attempt, targetOf, type Bench, type Rewrite } from "./trial.js";

/* Puts an operation on a shared route table in a form that can reach only its own namespace's routes, now and later. */

const scriptOf = ({ instruction, operands }: Term): Script => [instruction, ...operands.flatMap(scriptOf)];

/** Whether a filter says what it wants, and each of its alternatives is there. Any other is meant for what is to come. */
function namesWhatIsThere(segments: readonly Segment[], patch: Patch, bench: Bench): boolean {
  const { budget, cluster } = bench;
  const evaluation = { budget, dialect: dialectOf(cluster.schema), search: meteredSearch(budget) };
  return segments.every((segment, at) => {
    if (segment.kind !== "filter") return true;
    const matches = (term: Term): boolean => {
      const narrowed = [...segments.slice(0, at), { kind: "filter", script: scriptOf(term) } as const];
      return locateAll(narrowed, targetOf(patch, bench) ?? null, evaluation).length > 0;
    };
    const isSound = (term: Term | undefined): boolean => {
      if (term?.instruction.kind === "query") return isPositive(term.instruction.query.segments);
      if (term?.instruction.kind !== "operator") return true;
      const { operator } = term.instruction;
      return (
        !operator.startsWith("!") &&
        term.operands.every((each) => isSound(each) && (operator !== "||" || matches(each)))
      );
    };
    return isSound(termOf(segment.script));
  });
}

const isPositive = (segments: readonly Segment[]): boolean =>
  segments.every(
    (segment) =>
      segment.kind !== "filter" ||
      !segment.script.some((each) => each.kind === "operator" && each.operator.startsWith("!")),
  );

/** The JSONPath with the filter on one list narrowed to the namespace's items. */
function narrowed(patch: Patch, level: Level, bench: Bench): Patch[] {
  if (patch.jsonPath === undefined) return [];
  const dialect = dialectOf(bench.cluster.schema);
  const { segments } = parse(patch.jsonPath, dialect);
  const at = segmentAt(segments, level);
  const texts = splitSegments(patch.jsonPath, dialect);
  const [kind, text = ""] = [segments[at]?.kind, texts[at + 1]];
  const condition = text.slice(text.indexOf("?") + 1, text.lastIndexOf("]")).trim();
  const tests = kind === "wildcard" ? [""] : kind === "filter" ? [` && ${condition}`, ` && (${condition})`] : [];
  return tests.map((test) => ({
    ...patch,
    jsonPath: texts.with(at + 1, `[?(${ownerTest(bench.namespace)}${test})]`).join(""),
  }));
}

/** The JSONPath with its virtual host picked by name, where that was by position. */
function withHostNamed(patch: Patch, { touches }: Applied, bench: Bench): Patch {
  if (patch.jsonPath === undefined) return patch;
  const dialect = dialectOf(bench.cluster.schema);
  const { segments } = parse(patch.jsonPath, dialect);
  const at = segmentAt(segments, "virtual_hosts");
  const name = elementsAt(touches[0]?.address ?? []).host?.name;
  if (segments[at]?.kind !== "keys" || name === undefined) return patch;
  return {
    ...patch,
    jsonPath: splitSegments(patch.jsonPath, dialect)
      .with(at + 1, named(name))
      .join(""),
  };
}

/** An insert is at the item that it goes before. */
const placeOf = ({ effect, address }: Touch, { before }: Applied): Address =>
  effect === "insert" ? addressOf(before, pathOf(address)) : address;

/** For an operation that writes one place: by the name of its route, or else of its virtual host. */
function byName(patch: Patch, written: Applied, bench: Bench): Patch[] {
  const [touch, other] = written.touches.filter(({ effect }) => effect !== "read" || patch.op === "test");
  if (!touch || other) return [];
  const { host, route } = elementsAt(placeOf(touch, written));
  const appends = patch.op === "add" && patch.path?.endsWith("/-") === true;
  const path = appends ? [...pathOf(touch.address).slice(0, -1), "-"] : pathOf(touch.address);
  const from = (jsonPath: string, depth: number): Patch => ({
    ...patch,
    jsonPath,
    path: toPointer(path.slice(depth)) || undefined,
  });
  if (host?.name === undefined) return [];
  const inHost = [named(host.name), `[?(${ownerTest(bench.namespace)} && ${named(host.name).slice(3)}`].map(
    (filter) => `$.virtual_hosts${filter}`,
  );
  const name = route?.name;
  const atRoute =
    name === undefined
      ? []
      : ["$.virtual_hosts[*]", ...inHost].map((jsonPath) => from(`${jsonPath}.routes${named(name)}`, 4));
  const atHost = inHost.map((jsonPath) => from(jsonPath, 2));
  // An insert means "first" or "last" whatever its neighbours are called.
  return touch.effect === "insert" && path.length === 4 ? [...atHost, ...atRoute] : [...atRoute, ...atHost];
}

/** `from` cannot be a JSONPath, so a copy adds the value that it finds, unless that may be a secret or a stand-in for one. */
function asAdd(patch: Patch, { touches, before = {} }: Applied, bench: Bench): Patch | undefined {
  const source = touches.find(({ effect }) => effect === "read")?.address ?? [];
  const value = resolve(before, source);
  const isPlain = equal(value, resolve(redacted(before, "RouteConfiguration", bench.cluster.schema), source));
  const isOwn = elementsAt(source).route?.owner?.namespace === bench.namespace;
  return patch.op === "copy" && isOwn && isPlain ? { ...patch, op: "add", from: undefined, value } : undefined;
}

/** Writing the whole map would wipe out what others put in it later. */
function withFilterKey(patch: Patch): Patch {
  const [entry, other] = Object.entries(objectAt(patch.value) ?? {});
  if (patch.op !== "add" || !patch.path?.endsWith("/typed_per_filter_config") || !entry || other) return patch;
  return { ...patch, path: patch.path + toPointer([entry[0]]), value: entry[1] };
}

const hasBackend = (value: Json | undefined): boolean =>
  (isObject(value) && ("cluster" in value || "clusters" in value)) ||
  (typeof value === "object" && value !== null && Object.values(value).some(hasBackend));

/** Whether it sends requests that a route already takes to a backend of its choice. */
const steers = ({ value }: Patch, { touches }: Applied): boolean =>
  touches.some(
    ({ effect, address }) =>
      !(effect === "insert" && address.length === 4) &&
      (address.at(-1) === "cluster" ||
        (address.includes("clusters") && address.at(-1) === "name") ||
        hasBackend(value)),
  );

function candidatesFor(patch: Patch, written: Applied, bench: Bench): Patch[] {
  const { segments } = parse(patch.jsonPath ?? "$", dialectOf(bench.cluster.schema));
  const isOpenEnded = segments.some((each) => each.kind === "slice" || (each.kind === "keys" && each.keys.length > 1));
  // Whose requests go to a backend is not guessed from a filter: its author has to say so.
  const isGuess = segments.some(({ kind }) => kind === "filter") && steers(patch, written);
  if (isOpenEnded || isGuess || !namesWhatIsThere(segments, patch, bench)) return [];
  const inNamedHost = withHostNamed(patch, written, bench);
  return [
    ...narrowed(patch, "virtual_hosts", bench),
    ...narrowed(patch, "routes", bench),
    ...byName(patch, written, bench),
    inNamedHost,
    ...narrowed(inNamedHost, "routes", bench),
  ];
}

/** The operation in a form that is tied to its namespace, if it needs one and one gives the very same result. */
export function confine(patch: Patch, bench: Bench): Rewrite | undefined {
  if (patch.type !== "RouteConfiguration" || patch.draft) return undefined;
  const written = attempt(patch, bench);
  if (written.kind !== "applied" || !written.before) return undefined;
  const isSeen = written.touches.every((touch) =>
    bench.redactor.maySee({ type: written.type, name: patch.name, address: placeOf(touch, written) }),
  );
  if (!isSeen) return undefined;
  const setting = { ...bench.cluster, ...bench };
  const isConfined = (candidate: Patch): boolean => {
    if ((candidate.jsonPath?.length ?? 0) > maxExpressionLength) return false;
    const outcome = attempt(candidate, bench);
    return outcome.kind === "applied" && equal(outcome.after, written.after) && !looseness(candidate, outcome, setting);
  };
  const isLoose = looseness(patch, written, setting) !== undefined;
  const plain = patch.from === undefined || !isLoose ? patch : asAdd(patch, written, bench);
  if (!plain) return undefined;
  try {
    const candidates = isLoose ? candidatesFor(plain, written, bench) : [plain];
    const result = candidates.map(withFilterKey).find((candidate) => candidate !== patch && isConfined(candidate));
    const reason = `confined to what is the namespace ${bench.namespace}'s, so that it cannot reach what others add later`;
    return result && { patch: result, reason };
  } catch (error) {
    if (error instanceof JsonPathError) return undefined;
    throw error;
  }
}
