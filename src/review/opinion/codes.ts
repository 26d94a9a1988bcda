import { defineCodes } from "../../lib/code.js";

export const opinionCodes = defineCodes({
  PW240: {
    severity: "error",
    category: "envoy",
    title: "the real Envoy refuses this",
    detail: "Envoy's validate mode refuses, or aborts on, config that the rules found no fault in.",
  },
  PW840: {
    severity: "info",
    category: "unverified",
    title: "the real Envoy gave no opinion",
    detail:
      "It was absent, late, or of another version or build than the gateway's proxies. The rules' answer stands, also when failing closed.",
  },
  PW841: {
    severity: "warning",
    category: "unverified",
    title: "the real Envoy may refuse this",
    detail:
      "It fails on what it was sent, but that may be due to validate mode itself or to a bootstrap that patchwarden cannot see, or may not be new.",
  },
});
