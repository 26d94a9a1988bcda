import { coreCodes } from "./core.js";
import { envoyCodes } from "./envoy.js";
import { guardrailCodes } from "./guardrail.js";
import { operationsCodes } from "./operations.js";
import { rewriteCodes } from "./rewrite.js";
import { upstreamCodes } from "./upstream.js";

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
