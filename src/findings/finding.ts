import type { Category, Severity } from "../lib/code.js";
import { oneLine } from "../lib/text.js";
import type { Excuse, Fact } from "./fact.js";

/** Why a finding has its severity. docs/verdicts.md explains each. */
export type Reason =
  | "default"
  | Excuse
  | "in-doubt"
  | "gitops-dry-run"
  | "delete"
  | "unchanged"
  | "fail-closed"
  | "whole-result"
  | "guardrail-severity"
  | "guardrail-action";

/** A fact with its grade. It stays data until `explain`. */
export interface Finding extends Pick<Fact, "gateway" | "place" | "cause" | "fix" | "restsOn"> {
  readonly code: string;
  readonly category: Category;
  readonly severity: Severity;
  readonly reason: Reason;
  /** The fact's owner. */
  readonly policy?: string;
  /** The guardrail that it comes from. */
  readonly guardrail?: string;
}

export const isError = ({ severity }: Finding): boolean => severity === "error";

/** Cause and fix, as one line. */
export const messageOf = ({ cause, fix }: Pick<Finding, "cause" | "fix">): string =>
  oneLine(fix ? `${cause}. Fix: ${fix}` : cause);

export const explain = (finding: Finding): string =>
  `[${finding.code}] ${oneLine(finding.place)}: ${messageOf(finding)}`;
