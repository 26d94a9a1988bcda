import { memoised } from "../lib/memo.js";
import { clip, listed } from "../lib/text.js";
import { askOperator, breachesAmong, type Breach, type Edit } from "./breach.js";
import { nameOfField } from "./difference.js";
import { fieldMatcher } from "./field-patterns.js";
import { fitsAny } from "./glob.js";
import type { Lists } from "./spec.js";

const matcherOf = memoised(fieldMatcher);

const keepTo = (allow: readonly string[]): string => (allow.length > 0 ? `keep to ${listed(allow, 8)}` : askOperator);

export const fieldBreaches = ({ differences }: Edit, { allow, forbid }: Lists): Breach[] =>
  breachesAmong(differences, (difference) => {
    const forbidden = forbid && matcherOf(forbid)(difference);
    if (forbidden) return { rule: "fields", cause: `it changes ${forbidden}, which is forbidden`, fix: askOperator };
    if (!allow || matcherOf(allow)(difference)) return undefined;
    const cause = `it changes ${nameOfField(difference.trail.at(-1))}, which is not an allowed field`;
    return { rule: "fields", cause, fix: keepTo(allow) };
  });

/** These only carry other extensions. */
const wrappers = /\.(HttpConnectionManager|FilterConfig)$/;

export const extensionBreaches = ({ differences }: Edit, { allow, forbid }: Lists): Breach[] =>
  breachesAmong(differences, ({ extensions, after }) => {
    if (after === undefined) return undefined;
    const forbidden = extensions.find((type) => fitsAny(forbid, type));
    if (forbidden)
      return { rule: "extensions", cause: `it configures ${clip(forbidden)}, which is forbidden`, fix: askOperator };
    const other = allow && extensions.find((type) => !wrappers.test(type) && !fitsAny(allow, type));
    return other
      ? {
          rule: "extensions",
          cause: `it configures ${clip(other)}, which is not an allowed extension`,
          fix: keepTo(allow),
        }
      : undefined;
  });
