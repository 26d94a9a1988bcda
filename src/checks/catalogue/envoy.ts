import type { Entries } from "./entry.js";

export const envoyCodes = {
  PW201: {
    severity: "error",
    category: "envoy",
    title: "value breaks one of Envoy's constraints",
    detail:
      "Envoy Gateway does not check constraints inside a typed_config, so the policy says Programmed=True while Envoy refuses the resource.",
  },
  PW202: {
    severity: "error",
    category: "envoy",
    title: "TypedStruct payload does not parse",
    detail: "Envoy Gateway passes a TypedStruct on unread, and Envoy cannot convert it to the type that it names.",
  },
} as const satisfies Entries;
