import type { Entries } from "../../lib/code.js";

export const rewriteCodes = {
  PW720: {
    severity: "warning",
    category: "advice",
    title: "operation rewritten",
    detail:
      "The policy opted in to repair or pinning, and an operation is stored in another form than it was written in. " +
      "The original is kept in the patchwarden.dev/original annotation.",
  },
  PW721: {
    severity: "warning",
    category: "advice",
    title: "merge or template expanded",
    detail: "Operations were generated from the policy's merges or template, or removed along with them.",
  },
  PW722: {
    severity: "warning",
    category: "advice",
    title: "rewrite not made",
    detail:
      "The policy asks for a rewrite that could not be made, such as when the gateway's config is unknown. " +
      "Its operations stay as written.",
  },
  PW730: {
    severity: "error",
    category: "gateway",
    title: "merge or template cannot be expanded",
    detail: "A merge is malformed, or a template's parameters do not fit it.",
  },
  PW731: {
    severity: "error",
    category: "gateway",
    title: "merge or template left unexpanded",
    detail:
      "The mutating webhook did not run, or could not read the gateway's config. " +
      "Envoy Gateway ignores annotations, so the policy would not do what it says.",
  },
  PW732: {
    severity: "error",
    category: "reference",
    title: "merge or template lacks its target",
    detail:
      "The template does not exist, or a merge selects nothing. " +
      "This is a warning while the Gateway does not exist, and for a policy or requester that may wait for its target.",
  },
  PW733: {
    severity: "error",
    category: "gateway",
    title: "invalid PatchTemplate",
    detail: "Its parameter schema does not compile, it uses an undeclared parameter, or an example does not expand.",
  },
  PW734: {
    severity: "warning",
    category: "conflict",
    title: "expansion out of date",
    detail:
      "A stored merge or template would now expand differently, such as to reach a new listener, " +
      "and the policy has not opted in to being expanded again.",
  },
  PW735: {
    severity: "warning",
    category: "advice",
    title: "template in use",
    detail: "A PatchTemplate is changed or deleted while policies use it. Their stored operations stay as they are.",
  },
  PW740: {
    severity: "warning",
    category: "advice",
    title: "native setting available",
    detail: "Envoy Gateway has a field for what the operation sets. Unlike a patch, it holds across upgrades.",
  },
  PW741: {
    severity: "warning",
    category: "advice",
    title: "metrics sink settings are discarded",
    detail:
      "Envoy Gateway accepts backendSettings on an OpenTelemetry metrics sink and does not use them. " +
      "The sink's cluster is in the bootstrap, which only the EnvoyProxy's bootstrap field can change.",
  },
} as const satisfies Entries;
