import type { Entries } from "../../lib/code.js";

/** What the background audit and the freeze have to say. */
export const operationsCodes = {
  PW900: {
    severity: "error",
    category: "envoy",
    title: "a proxy rejects the patched resource",
    detail:
      "Reported by the audit. A running proxy refused a resource that the policy patches, and serves a copy without the patch or none. A new proxy starts without that resource.",
  },
  PW901: {
    severity: "warning",
    category: "reference",
    title: "the policy stays unresolved",
    detail:
      "Reported by the audit. The policy was admitted before its target existed, and more than five minutes after its creation the target is still missing.",
  },
  PW902: {
    severity: "warning",
    category: "guardrail",
    title: "the break-glass annotation is set",
    detail:
      "Reported by the audit for as long as a stored policy has `patchwarden.dev/break-glass`, with which an authorised user skips the webhook.",
  },
  PW903: {
    severity: "warning",
    category: "conflict",
    title: "a merge could not be expanded again",
    detail:
      "Reported by the audit. The policy follows its Gateway's listeners and is out of date, but the API server refused the new expansion.",
  },
  PW910: {
    severity: "error",
    category: "envoy",
    title: "the gateway is frozen",
    detail:
      "With `--freeze-rejected`, while a gateway's proxies reject its config, only deletes and changes that mend the config are admitted.",
  },
} as const satisfies Entries;
