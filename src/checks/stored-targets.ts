import { locationOf } from "../findings/blame.js";
import { wholeConfig } from "../findings/premises.js";
import { Redactor, type Spot } from "../findings/redactor.js";
import { defineCodes } from "../lib/code.js";
import { child, equal, isObject, listAt, stringAt, valueAt, type Json } from "../lib/json.js";
import type { Touch } from "../patch/draft.js";
import type { Applied } from "../patch/operation.js";
import { isApplied, type Step } from "../patch/replay.js";
import { earlierRun, type Simulation } from "../patch/simulation.js";
import { elementsOf, keyOf, pathOf, resolve, type Address } from "../xds/address.js";
import { parseRouteName, rulePrefix } from "../xds/names.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Simulated } from "./impact.js";
import { comesWithCommit } from "./operations/rewritten.js";

const codes = defineCodes({
  PW402: {
    failsWholeResult: true,
    severity: "warning",
    category: "conflict",
    title: "a stored policy lands on something else",
    detail: "Its positions or names now stand for other elements, and its status does not show it.",
  },
  PW404: {
    severity: "warning",
    category: "conflict",
    title: "a stored policy overrides the new setting",
    detail: "The change alters a value that a patch then replaces or removes.",
  },
});

/** Stored operations that still apply, but now land on something else or hide a setting that the change makes. */
function movedOrHiding({ simulation, redactor }: Simulated, context: Context): Report[] {
  const { before, after, submitted } = simulation;
  const rerun = after.runs.filter((run, index) => run.policy !== submitted && run !== before.runs[index]);
  return rerun.flatMap((run) => {
    const earlier = earlierRun(simulation, run);
    return run.steps.flatMap((step, position) => {
      const old = earlier?.steps[position];
      if (!old || !isApplied(old) || !isApplied(step) || old.outcome === step.outcome) return [];
      return (
        (comesWithCommit(step, context) ? undefined : retargeted(old, step, simulation, redactor)) ??
        (before.base === after.base ? undefined : hidden(old, step, simulation, redactor)) ??
        []
      );
    });
  });
}

/** An inserted item is the patch's own, so the target is the list. */
const targetOf = ({ effect, address }: Touch): Address => (effect === "insert" ? address.slice(0, -1) : address);

const spotOf = ({ outcome: { type, name } }: Step<Applied>, address: Address): Spot => ({ type, name, address });

function retargeted(
  old: Step<Applied>,
  step: Step<Applied>,
  simulation: Simulation,
  redactor: Redactor,
): Report | undefined {
  const [was, now] = [old.outcome.touches.map(targetOf), step.outcome.touches.map(targetOf)];
  const [wasKeys, nowKeys] = [new Set(was.map(keyOf)), new Set(now.map(keyOf))];
  // A selector is meant to follow elements as they come and go; it has moved only if it leaves one that is still there.
  const remains = (address: Address): boolean =>
    resolve(step.outcome.before, elementsOf(address).at(-1)?.address ?? []) !== undefined;
  const left = was.find(
    (address) => !nowKeys.has(keyOf(address)) && (step.patch.jsonPath === undefined || remains(address)),
  );
  const reached = now.find((address) => !wasKeys.has(keyOf(address)));
  const report = (cause: string, fix: string): Report => ({
    code: codes.PW402,
    ...locationOf(step, simulation),
    cause: `policy ${step.policy.id} stays Programmed but ${cause}`,
    fix,
  });
  if (left && reached) {
    const [from, to] = differingElements(left, reached);
    if (!from || !to) return undefined;
    const [oldTarget, newTarget] = [redactor.element(spotOf(old, from)), redactor.element(spotOf(step, to))];
    return report(
      `moves from ${oldTarget} to ${newTarget}`,
      "select the element by name with jsonPath, or set the annotation patchwarden.dev/rewrite: pin before this change",
    );
  }
  const renumbered = now.find((address) => hasTradedName(address, old.outcome, step.outcome));
  if (!renumbered) return undefined;
  return report(
    `${redactor.element(spotOf(step, renumbered))} now stands for another rule, as routes are named by position`,
    "add rules at the end, or update the name in that policy",
  );
}

/** The innermost named elements at which two addresses part. */
function differingElements(a: Address, b: Address): [Address?, Address?] {
  const [first, second] = [elementsOf(a), elementsOf(b)];
  const depth = Math.max(first.length, second.length);
  for (let index = depth - 1; index >= 0; index--) {
    if (first[index]?.name !== second[index]?.name) return [first[index]?.address, second[index]?.address];
  }
  return [];
}

/** A route's name holds its rule's position, so reordering an HTTPRoute's rules hands the name to another match. */
function hasTradedName(address: Address, old: Applied, now: Applied): boolean {
  const route = elementsOf(address).findLast(({ list }) => list === "routes");
  const match = route && child(resolve(old.before, route.address), "match");
  if (!route || !match || equal(match, child(resolve(now.before, route.address), "match"))) return false;
  const source = parseRouteName(route.name);
  const family = source ? rulePrefix(source) : "";
  const heir = listAt(resolve(now.before, route.address.slice(0, -1))).find(
    (other) => stringAt(other, "name")?.startsWith(family) && equal(child(other, "match"), match),
  );
  return (
    heir !== undefined &&
    !now.touches.some((touch) => elementsOf(touch.address).some(({ name }) => name === stringAt(heir, "name")))
  );
}

/** The first leaf that `now` sets differently from `was`. */
function changedLeaf(was: Json | undefined, now: Json | undefined, address: Address): Address | undefined {
  if (now === undefined || equal(was, now)) return undefined;
  if (!isObject(now)) return address;
  for (const key of Object.keys(now)) {
    const leaf = changedLeaf(child(was, key), now[key], [...address, key]);
    if (leaf) return leaf;
  }
  return undefined;
}

function hidden(
  old: Step<Applied>,
  step: Step<Applied>,
  simulation: Simulation,
  redactor: Redactor,
): Report | undefined {
  const { outcome, patch } = step;
  // A draft clears what another member of a oneof replaces, such as each route's own backend.
  if (patch.draft && patch.op === "remove") return undefined;
  const previous = new Map(old.outcome.touches.map((touch) => [keyOf(touch.address), touch]));
  for (const touch of outcome.touches) {
    const overrides = touch.effect === "set" || (touch.effect === "remove" && typeof touch.address.at(-1) === "string");
    // A newly matched element is compared with the first old match, to tell a choice from Envoy Gateway's default.
    const was = (previous.get(keyOf(touch.address)) ?? old.outcome.touches[0])?.before;
    if (!overrides || equal(was, touch.before)) continue;
    // A field that goes back to its default value vanishes.
    const address =
      changedLeaf(was, touch.before, touch.address) ??
      (previous.has(keyOf(touch.address)) && !isObject(was) ? touch.address : undefined);
    if (!address) continue;
    const [native, patched] = [valueAt(outcome.before, ...pathOf(address)), valueAt(outcome.after, ...pathOf(address))];
    if (equal(native, patched)) continue;
    const spot = spotOf(step, address);
    const nativeText = native === undefined ? "Envoy's default" : redactor.value(native, spot, outcome.before);
    return {
      code: codes.PW404,
      ...locationOf(step, simulation),
      cause: `this change makes ${redactor.setting(spot)} of ${redactor.resource(outcome.type, outcome.name)} ${nativeText}, but policy ${step.policy.id} then sets it to ${redactor.value(patched, spot, outcome.after)}`,
      fix: "remove that operation if the new setting should hold",
    };
  }
  return undefined;
}

export const storedTargetsCheck: Check = { codes, restsOn: wholeConfig, simulated: movedOrHiding };
