import type { Remark } from "../../findings/fact.js";
import { defineCodes } from "../../lib/code.js";
import type { JsonObject } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import { isMisspeltName } from "../../lib/typo.js";
import type { Environment } from "../../patch/environment.js";
import type { Failure } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import { minorsBetween } from "../../release/version.js";
import { pathOf } from "../../xds/address.js";
import { follow } from "../../xds/fields.js";
import type { ParseProblem } from "../../xds/parse-error.js";
import { typeNameOf } from "../../xds/resource.js";
import { fieldOf, type Schema } from "../../xds/schema.js";

export const newerSchemaCodes = defineCodes({
  PW805: {
    severity: "warning",
    category: "unverified",
    title: "unknown to this schema",
    detail:
      "The controller is newer than patchwarden's schema, or its release was only assumed, and it may know the field, value or type. A plain misspelling of a known one is still denied.",
  },
});

const isUnlike = (name: string, known: readonly string[]): boolean =>
  !known.some((other) => other === name || isMisspeltName(name, other));

const namesOf = (items: readonly { name: string }[]): string[] => items.map(({ name }) => name);

function parsesLater(problem: ParseProblem, schema: Schema): boolean {
  if (problem.kind === "unknown-field")
    return /^[a-z]\w*$/i.test(problem.name) && isUnlike(problem.name, namesOf(problem.message.fields));
  if (problem.kind === "unknown-type") return isUnlike(typeNameOf(problem.url), schema.messageNames());
  return (
    problem.kind === "enum" &&
    typeof problem.found === "string" &&
    isUnlike(problem.found, namesOf(problem.enum.values))
  );
}

const fieldNames = memoised((schema: Schema) => [
  ...new Set(schema.messageNames().flatMap((name) => namesOf(schema.message(name).fields))),
]);

/** Enough for any real selector. Each is compared with every field of the schema. */
const mostMembers = 20;

/** The members that a JSONPath names, outside the strings that it compares with. */
const membersIn = (jsonPath: string): string[] =>
  [
    ...jsonPath
      .replace(/\[['"](\w+)['"]\]/g, ".$1")
      .replace(/'[^']*'|"[^"]*"/g, "")
      .matchAll(/\.([a-z]\w*)/g),
  ]
    .map(([, name = ""]) => name)
    .slice(0, mostMembers);

/** Whether the failure is for a name that the schema lacks and a later one may have. The twin's config lacks such fields too. */
function isForUnknownName(patch: Patch, failure: Failure, schema: Schema, target?: JsonObject): boolean {
  if (failure.kind === "parse") return parsesLater(failure.error.problem, schema);
  if (failure.kind === "no-match")
    return membersIn(patch.jsonPath ?? "").some((name) => isUnlike(name, fieldNames(schema)));
  if (
    failure.kind !== "pointer" ||
    (failure.error.problem !== "missing" && failure.error.problem !== "differs") ||
    !patch.type
  )
    return false;
  const { reached, token, problem } = failure.error;
  const path = pathOf(reached);
  const [parent, name] = problem === "missing" ? [path, token] : [path.slice(0, -1), String(path.at(-1))];
  const { message } = follow(target, schema.resource(patch.type), parent, schema);
  return (
    message !== undefined && !fieldOf(message, name) && parsesLater({ kind: "unknown-field", name, message }, schema)
  );
}

/** Says that a name which the schema lacks may be a newer controller's. `target` is the resource that was patched. */
export function newerSchemaDoubt(
  patch: Patch,
  failure: Failure,
  { release, schema }: Environment,
  target?: JsonObject,
): Remark | undefined {
  if (minorsBetween(schema.version, release.version) <= 0 || !isForUnknownName(patch, failure, schema, target))
    return undefined;
  return {
    code: newerSchemaCodes.PW805,
    cause: `the controller is ${release.version}, newer than this schema (${schema.version})`,
    fix: `upgrade patchwarden, or load the descriptors of ${release.version} with --descriptors`,
  };
}
