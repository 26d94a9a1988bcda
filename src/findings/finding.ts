import type { GatewayId } from "../kube/gateway-id.js";
import type { Category, Severity } from "../lib/code.js";
import { catalogue, type Code } from "./catalogue/index.js";

/** One thing that a review has to say. It stays data until `explain`. */
export interface Finding {
  readonly code: Code;
  /** Where it differs from the catalogue's. */
  readonly severity?: Severity;
  readonly gateway?: GatewayId;
  /** `namespace/name` of the patch policy concerned, which is not always the object under review. */
  readonly policy?: string;
  /** In the author's terms, such as `spec.jsonPatches[0].operation.path`. */
  readonly place: string;
  /** A clause with no full stop. It never shows a secret or another tenant's config. */
  readonly cause: string;
  /** An instruction with no full stop. */
  readonly fix?: string;
}

export const severityOf = (finding: Finding): Severity => finding.severity ?? catalogue[finding.code].severity;

export const categoryOf = (finding: Finding): Category => catalogue[finding.code].category;

export const isError = (finding: Finding): boolean => severityOf(finding) === "error";

/** What is said, without where. */
export type Remark = Pick<Finding, "code" | "cause" | "fix">;

/** A finding that a doubt overrides keeps its cause, followed by the doubt's. */
export const doubted = (finding: Finding, doubt: Remark | undefined): Finding =>
  doubt ? { ...finding, ...doubt, cause: `${finding.cause}; but ${doubt.cause}` } : finding;

/** Users' text must not steer a terminal, and the API server drops a warning that holds a control character. */
export const oneLine = (text: string): string =>
  text.replace(
    /[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** Cause and fix, as one line. */
export const messageOf = ({ cause, fix }: Finding): string => oneLine(fix ? `${cause}. Fix: ${fix}` : cause);

export const explain = (finding: Finding): string =>
  `[${finding.code}] ${oneLine(finding.place)}: ${messageOf(finding)}`;
