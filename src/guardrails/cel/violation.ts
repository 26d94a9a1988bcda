import { objectAlone, wholeConfig } from "../../findings/premises.js";
import { defineCodes } from "../../lib/code.js";
import { clip } from "../../lib/text.js";
import type { Violation } from "../rule.js";
import { readsAny, type Compiled } from "./variables.js";

export const validationCodes = defineCodes({
  PW625: {
    severity: "error",
    category: "guardrail",
    rule: "validations",
    title: "validation is false",
    detail: "One of the guardrail's CEL validations is false. Its name lifts it too.",
  },
  PW626: {
    severity: "error",
    category: "guardrail",
    rule: "validations",
    title: "validation failed to run",
    detail: "It hit an error or its cost limit, which counts as false.",
  },
});

export const readsEffect = (program: Compiled): boolean =>
  readsAny(program, "changes", "config", "route", "oldRoute", "routes", "oldRoutes", "chain");

/** `answer` is false, or why there is none. `where` names what it is false of. */
export function violationOf(program: Compiled, answer: false | string, where?: string): Violation {
  const { name, message, expression } = program.validation;
  const about = {
    rules: ["validations", name],
    identity: name,
    commitMayFix: program.subject !== "policy" && readsEffect(program),
    restsOn: readsEffect(program) || readsAny(program, "drains") ? wholeConfig : objectAlone,
  };
  const at = where ? `; see ${where}` : "";
  if (answer !== false) {
    const cause = `it could not be evaluated: ${answer}${at}`;
    return { ...about, code: validationCodes.PW626, cause, fix: "tell the cluster's operator" };
  }
  const cause = message?.replace(/\.$/, "") ?? `${clip(expression.trim().replace(/\s+/g, " "), 300)} is false`;
  return { ...about, code: validationCodes.PW625, cause: cause + at };
}

export const asStanding = (violation: Violation): Violation => ({
  ...violation,
  cause: `${violation.cause} (as before this change)`,
  identity: `${violation.identity} as before`,
  excuse: "already-stored",
});
