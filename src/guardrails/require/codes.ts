import { defineCodes } from "../../lib/code.js";

export const requireCodes = defineCodes({
  PW630: {
    severity: "error",
    category: "guardrail",
    rule: "require",
    title: "required setting would be missing",
    detail: "A listener or cluster would come into being without the setting, or lose it.",
  },
  PW631: {
    severity: "error",
    category: "guardrail",
    rule: "require",
    title: "required policy would stop applying",
    detail: "It is deleted, or its operations come to fail.",
  },
  PW632: {
    severity: "warning",
    category: "guardrail",
    title: "required setting is already missing",
    detail: "The listener or cluster lacked it before this change.",
  },
  PW633: {
    severity: "warning",
    category: "guardrail",
    title: "a draining copy lacks a required setting",
    detail: "No patch can reach it. Its connections keep the old behaviour until they close.",
  },
  PW634: {
    severity: "warning",
    category: "guardrail",
    title: "an old operation was kept",
    detail:
      "A GitOps controller moved a required patch to a listener that is yet to come. The old operation stays until then.",
  },
  PW635: {
    severity: "warning",
    category: "guardrail",
    title: "a missing certificate would take a required setting away",
    detail:
      "A port's listener is named after the first HTTPS listener that has its certificate, and no patch covers the other names.",
  },
});
