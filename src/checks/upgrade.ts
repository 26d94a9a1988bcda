import { defineCodes } from "../lib/code.js";

/** What `patchwarden upgrade` says beyond a review. The comparison itself is in features/upgrade. */
export const upgradeCodes = defineCodes({
  PW950: {
    severity: "error",
    category: "gateway",
    title: "the policy stops applying after the upgrade",
    detail:
      "Reported by `upgrade`. An operation that applies today fails, or Envoy Gateway no longer applies the policy.",
  },
  PW951: {
    severity: "error",
    category: "conflict",
    title: "the policy has another effect after the upgrade",
    detail:
      "Reported by `upgrade`. The policy stays Programmed, but a setting that it decides ends up with another value for the same requests.",
  },
  PW952: {
    severity: "warning",
    category: "gateway",
    title: "the policy starts to apply after the upgrade",
    detail:
      "Reported by `upgrade`. An operation that fails today takes effect, as one does that was written for the new names.",
  },
  PW953: {
    severity: "error",
    category: "gateway",
    title: "the gateway gets no config after the upgrade",
    detail: "Reported by `upgrade`. Envoy Gateway no longer serves the gateway, or its translation fails.",
  },
  PW954: {
    severity: "warning",
    category: "gateway",
    title: "an object is no longer accepted after the upgrade",
    detail:
      "Reported by `upgrade`. Envoy Gateway newly sets `Accepted` or `ResolvedRefs` to False on an object of the gateway.",
  },
  PW955: {
    severity: "error",
    category: "conflict",
    title: "a route loses a protection after the upgrade",
    detail:
      "Reported by `upgrade`. Requests reach their backend without a protection that they meet today, or with a weaker form of it.",
  },
  PW956: {
    severity: "warning",
    category: "conflict",
    title: "requests meet something else after the upgrade",
    detail: "Reported by `upgrade`. Requests go somewhere else, lose or get a route, or gain a protection.",
  },
});
