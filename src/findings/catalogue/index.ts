import { envoyCodes } from "../../envoy/codes.js";
import { upstreamCodes } from "../../envoy/upstream/codes.js";
import { coreCodes } from "./core.js";
import { guardrailCodes } from "./guardrail.js";
import { operationsCodes } from "./operations.js";
import { rewriteCodes } from "./rewrite.js";

/** Every finding code. docs/codes.md is generated from this. */
export const catalogue = {
  ...coreCodes,
  ...envoyCodes,
  ...upstreamCodes,
  ...guardrailCodes,
  ...rewriteCodes,
  ...operationsCodes,
} as const;

export type Code = keyof typeof catalogue;
