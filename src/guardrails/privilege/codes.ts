import { defineCodes } from "../../lib/code.js";

export const privilegeCodes = defineCodes({
  PW430: {
    severity: "error",
    category: "conflict",
    title: "patch reaches what its requester may not change",
    detail:
      "It changes or uses another namespace's routes or clusters, and RBAC does not let the requester change those.",
  },
  PW431: {
    severity: "error",
    category: "conflict",
    title: "patch takes the right to change the GatewayClass",
    detail:
      "It runs code in the proxy, or reaches its files, secrets or admin port, and the requester lacks that right.",
  },
  PW432: {
    severity: "warning",
    category: "conflict",
    title: "patch reaches another namespace",
    detail: "Its author's rights are not known: offline, in the audit, or behind a GitOps controller.",
    shownOnlyIf: "admitted",
  },
});
