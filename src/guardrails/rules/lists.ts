import { defineCodes } from "../../lib/code.js";
import { memoised } from "../../lib/memo.js";
import { clip, listed } from "../../lib/text.js";
import { nameOfField } from "../difference.js";
import { fieldMatcher } from "../field-patterns.js";
import { fitsAny } from "../glob.js";
import { askOperator, violationsAmong, type Edit, type Rule, type Violation } from "../rule.js";
import type { Lists } from "../spec.js";

const codes = defineCodes({
  PW620: {
    severity: "error",
    category: "guardrail",
    rule: "fields",
    title: "field is forbidden",
    detail: "It is in the guardrail's `fields.forbid`, or not in `fields.allow`.",
  },
  PW621: {
    severity: "error",
    category: "guardrail",
    rule: "extensions",
    title: "extension is forbidden",
    detail: "Its type is in the guardrail's `extensions.forbid`, or not in `extensions.allow`.",
  },
});

const matcherOf = memoised(fieldMatcher);

const keepTo = (allow: readonly string[]): string => (allow.length > 0 ? `keep to ${listed(allow, 8)}` : askOperator);

const fieldViolations = ({ differences }: Edit, { allow, forbid }: Lists): Violation[] =>
  violationsAmong(differences, (difference) => {
    const forbidden = forbid && matcherOf(forbid)(difference);
    if (forbidden) return { code: codes.PW620, cause: `it changes ${forbidden}, which is forbidden`, fix: askOperator };
    if (!allow || matcherOf(allow)(difference)) return undefined;
    const cause = `it changes ${nameOfField(difference.trail.at(-1))}, which is not an allowed field`;
    return { code: codes.PW620, cause, fix: keepTo(allow) };
  });

/** These only carry other extensions. */
const wrappers = /\.(HttpConnectionManager|FilterConfig)$/;

const extensionViolations = ({ differences }: Edit, { allow, forbid }: Lists): Violation[] =>
  violationsAmong(differences, ({ extensions, after }) => {
    if (after === undefined) return undefined;
    const forbidden = extensions.find((type) => fitsAny(forbid, type));
    if (forbidden)
      return { code: codes.PW621, cause: `it configures ${clip(forbidden)}, which is forbidden`, fix: askOperator };
    const other = allow && extensions.find((type) => !wrappers.test(type) && !fitsAny(allow, type));
    return other
      ? {
          code: codes.PW621,
          cause: `it configures ${clip(other)}, which is not an allowed extension`,
          fix: keepTo(allow),
        }
      : undefined;
  });

export const listsRule: Rule = {
  codes,
  enabledBy: ({ fields, extensions }) => Boolean(fields ?? extensions),
  judgesValueAlone: true,
  edit: (edit, _policyRun, { fields, extensions }) => [
    ...(fields ? fieldViolations(edit, fields) : []),
    ...(extensions ? extensionViolations(edit, extensions) : []),
  ],
};
