import type { Category } from "../lib/code.js";

export const categoryMeanings: Readonly<Record<Category, string>> = {
  gateway: "Envoy Gateway would drop an operation, or ignore the policy.",
  envoy: "Envoy Gateway would send the config, and Envoy would refuse it or stall on it.",
  reference: "Something names what is not there, or can no longer be reached.",
  conflict: "One setting or policy undoes, moves or hides another.",
  drain: "Connections will be closed, or a draining listener differs from the active one.",
  guardrail: "A [guardrail](guardrails.md) objects.",
  advice: "It works, and there is a better way.",
  unverified: "Something could not be checked. A warning, or an error where the operator chose to fail closed.",
};
