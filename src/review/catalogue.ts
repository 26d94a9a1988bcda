import { rules } from "../guardrails/rules/index.js";
import { auditCodes } from "../checks/audit.js";
import { crdCodes } from "../checks/crd.js";
import { checks } from "../checks/index.js";
import { upgradeCodes } from "../checks/upgrade.js";
import { commonCodes } from "../guardrails/common.js";
import { privilegeCodes } from "../guardrails/privilege/codes.js";
import type { Codes } from "../lib/code.js";
import { opinionCodes } from "./opinion/codes.js";

/** Every finding code. docs/codes.md is generated from this. */
export const codeTables: readonly Codes[] = [
  ...[...checks, ...rules].map(({ codes }) => codes),
  commonCodes,
  privilegeCodes,
  opinionCodes,
  crdCodes,
  auditCodes,
  upgradeCodes,
];

export const catalogue: Codes = Object.fromEntries(codeTables.flatMap((codes) => Object.entries(codes)));
