import type { Codes } from "../lib/code.js";
import { unknownName } from "../lib/json-schema.js";
import { objectsAt, stringsAt } from "../lib/json.js";
import { PairMemo } from "../lib/memo.js";
import { ParseError } from "../xds/parse-error.js";
import { describeParseProblem } from "../xds/parse-wording.js";
import type { Schema } from "../xds/schema.js";
import { programOf } from "./cel/variables.js";
import { patternFault } from "./field-patterns.js";
import { fitsAny } from "./glob.js";
import type { Fault, Guardrail } from "./guardrail.js";
import { requirementOf } from "./require/requirement.js";
import { rules as allRules } from "./rules/index.js";
import type { Spec } from "./spec.js";

type Problem = Omit<Fault, "place">;

const each = <T>(
  place: string,
  items: readonly T[] = [],
  judge: (item: T, index: number) => Problem | false | undefined,
): Fault[] =>
  items.flatMap((item, index) => {
    const problem = judge(item, index);
    return problem ? { place: `${place}[${index}]`, ...problem } : [];
  });

const builtInRules = [
  ...new Set(allRules.flatMap(({ codes }) => Object.values(codes).flatMap(({ rule }) => rule ?? []))),
];

const notQualified = (id: string): Problem | false =>
  !/[/*]/.test(id) && { cause: "it names no namespace", fix: "write namespace/name" };

function listFaults({ fields, extensions }: Spec, schema: Schema): Fault[] {
  const types = extensions ? schema.messageNames() : [];
  return (["allow", "forbid"] as const).flatMap((key) => [
    ...each(`spec.fields.${key}`, fields?.[key], (pattern) => patternFault(pattern, schema)),
    ...each(
      `spec.extensions.${key}`,
      extensions?.[key],
      (pattern) =>
        !types.some((type) => fitsAny([pattern], type)) && {
          cause: "it matches no type",
          fix: "write a full name without type.googleapis.com/, or a pattern such as envoy.extensions.filters.http.lua.*",
        },
    ),
  ]);
}

function nameFaults({ validations = [], require, exceptions = [], severities = {} }: Spec, catalogue: Codes): Fault[] {
  const own = [...validations, ...(require?.settings ?? [])].map(({ name }) => name);
  const rules = [...builtInRules, ...own];
  const badName = ({ name }: { name: string }): Problem | false =>
    /^[a-z\d]([-a-z\d]*[a-z\d])?$/i.test(name)
      ? rules.indexOf(name) !== rules.lastIndexOf(name) && { cause: `another rule is named ${name}`, fix: "rename it" }
      : { cause: "its name may have only letters, digits and inner dashes" };
  return [
    ...each("spec.validations", validations, badName),
    ...each("spec.require.settings", require?.settings, badName),
    ...each("spec.require.policies", require?.policies, notQualified),
    ...each(
      "spec.exceptions",
      exceptions,
      ({ policies, users, groups }) =>
        !(policies ?? users ?? groups) && { cause: "it is for nobody", fix: "give policies, users or groups" },
    ),
    ...exceptions.flatMap((exception, index) => [
      ...each(
        `spec.exceptions[${index}].rules`,
        exception.rules,
        (rule) => !rules.includes(rule) && unknownName("rule", rule, rules),
      ),
      ...each(`spec.exceptions[${index}].policies`, exception.policies, notQualified),
    ]),
    ...Object.keys(severities)
      .filter((code) => !Object.hasOwn(catalogue, code))
      .map((code) => ({ place: `spec.severities.${code}`, ...unknownName("finding code", code, []) })),
  ];
}

function valueFaults(spec: Spec, schema: Schema): Fault[] {
  const { namespaceSelector, priority, require, sharedHosts, validations = [] } = spec;
  const reversed = (priority?.min ?? -Infinity) > (priority?.max ?? Infinity);
  return [
    ...validations.flatMap(({ paths }, index) =>
      each(
        `spec.validations[${index}].paths`,
        paths,
        (path) =>
          !/^\/[^*?\s]*$/.test(path) && {
            cause: "it is no plain path",
            fix: "write one such as /admin, which covers all below it",
          },
      ),
    ),
    ...each(
      "spec.sharedHosts",
      sharedHosts,
      (host) =>
        !/^[-a-z\d.*]+$/.test(host) && {
          cause: "it can match no host name",
          fix: "write it in lower case, with no scheme, port or path",
        },
    ),
    ...(reversed ? [{ place: "spec.priority", cause: "min is above max" }] : []),
    ...each(
      "spec.namespaceSelector.matchExpressions",
      objectsAt(namespaceSelector, "matchExpressions"),
      (expression) => {
        const compares = expression.operator === "In" || expression.operator === "NotIn";
        return (
          compares !== stringsAt(expression, "values").length > 0 && {
            cause: `its operator takes ${compares ? "" : "no "}values`,
          }
        );
      },
    ),
    ...(require?.settings ?? []).flatMap((setting, index) => {
      const place = `spec.require.settings[${index}].value`;
      const requirement = requirementOf(setting, schema);
      if (requirement instanceof ParseError) {
        const { cause, fix } = describeParseProblem(requirement, schema);
        return { place: [place, ...requirement.path].join("."), cause, fix };
      }
      return requirement.want.members?.size ? [] : { place, cause: "it requires nothing" };
    }),
  ];
}

function expressionFaults({ validations = [] }: Spec, schema: Schema): Fault[] {
  return validations.flatMap((validation, index) => {
    const program = programOf(validation, schema);
    return program instanceof Error
      ? { place: `spec.validations[${index}].expression`, cause: program.message, fix: program.fix }
      : [];
  });
}

const known = new PairMemo<Guardrail, Schema, readonly Fault[]>();

/** All that is wrong with a guardrail: what the CRD's schema tells, and what only Envoy's schema or CEL can tell. */
export function faultsOf(guardrail: Guardrail, schema: Schema, catalogue: Codes): readonly Fault[] {
  const { spec } = guardrail;
  const faults = known.get(guardrail, schema) ?? [
    ...guardrail.faults,
    ...listFaults(spec, schema),
    ...nameFaults(spec, catalogue),
    ...valueFaults(spec, schema),
    ...expressionFaults(spec, schema),
  ];
  return known.set(guardrail, schema, faults);
}
