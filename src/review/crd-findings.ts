import { crdCodes, crdFacts } from "../checks/crd.js";
import { isError } from "../findings/finding.js";
import type { KubeObject } from "../kube/object.js";
import { isList, isObject, type Json } from "../lib/json.js";
import { gradeAll } from "./grade.js";
import type { World } from "./ports.js";
import { verdictOf, type Verdict } from "./review.js";

/** A value that was made up for a variable must not be refused in place of the real one. */
function withPlaceholders(value: Json, guesses: readonly string[], key = ""): Json {
  if (isList(value)) return value.map((item) => withPlaceholders(item, guesses, key));
  if (isObject(value))
    return Object.fromEntries(
      Object.entries(value).map(([name, member]) => [name, withPlaceholders(member, guesses, name)]),
    );
  const isGuessed =
    typeof value === "string" &&
    !["apiVersion", "kind"].includes(key) &&
    guesses.some((guess) => value.includes(guess));
  return isGuessed ? `\${GUESS}${value}` : value;
}

/**
 * Adds what the API server would say of a manifest as it is written. The webhook has no need of this. A refused object
 * stays in its commit, so that what depends on it is not denied as well.
 */
export function withCrdFindings(
  verdict: Verdict,
  written: KubeObject,
  world: World,
  guesses: readonly string[] = [],
): Verdict {
  const before = world.objects.get(written.kind, written.metadata.namespace, written.metadata.name);
  const after = guesses.length > 0 ? (withPlaceholders(written, guesses) as KubeObject) : written;
  const own = gradeAll(crdFacts({ before, after }, world.release, world.otherReleases));
  if (!own.some(isError)) return { ...verdict, findings: [...verdict.findings, ...own] };
  // Without a field that was dropped, the review judged something other than what its author meant.
  const isAnother = own.some(({ code }) => code === crdCodes.PW117.id);
  const others = verdict.findings.filter((each) => isError(each) && !own.some(({ place }) => place === each.place));
  return verdictOf([...own.filter(isError), ...(isAnother ? [] : others), ...own.filter((each) => !isError(each))]);
}
