import { describe, expect, test } from "vitest";
import { catalogue } from "../../src/review/catalogue.js";
import { grade } from "../../src/review/grade.js";

const fact = (id, more = {}) => ({ code: catalogue[id], place: "spec", cause: "", restsOn: [], ...more });

/** One fact of each kind that is an error by default. */
const faults = {
  "a failing operation": fact("PW103"),
  "Envoy Gateway stopping": fact("PW120"),
  "Envoy's refusal": fact("PW205"),
  "a stall": fact("PW302"),
  "a broken stored policy": fact("PW401"),
  "a guardrail's violation": fact("PW640", { guardrail: { name: "g" } }),
};

function graded(given, circumstances = {}) {
  const finding = grade(given, circumstances);
  return finding && `${finding.severity} ${finding.reason}`;
}

describe.each(Object.entries(faults))("%s", (_, fault) => {
  test.each([
    ["is denied when it is new", {}, {}, "error default"],
    ["warns when it was stored", { excuse: "already-stored" }, {}, "warning already-stored"],
    ["warns when it rests on a doubt", {}, { inDoubt: true }, "warning in-doubt"],
    ["may wait for its target", { targetMayCome: true }, { mayWait: true }, "warning awaits-target"],
    ["is denied without leave to wait", { targetMayCome: true }, {}, "error default"],
    ["is denied when waiting cannot cure it", {}, { mayWait: true }, "error default"],
    ["warns as a side effect", { excuse: "side-effect" }, {}, "warning side-effect"],
    ["warns when it is another's to fix", { excuse: "not-own" }, {}, "warning not-own"],
    ["warns in a dry run that may cure it", { commitMayFix: true }, { gitOpsDryRun: true }, "warning gitops-dry-run"],
    ["is denied in a dry run that cannot", {}, { gitOpsDryRun: true }, "error default"],
    ["warns on a delete", {}, { operation: "delete" }, "warning delete"],
    ["denies a delete when it is grave", { deniesDelete: true }, { operation: "delete" }, "error default"],
    ["never holds up a clean-up", { deniesDelete: true }, { operation: "cleanup" }, "warning delete"],
    ["never holds up a finalizer", { deniesDelete: true }, { operation: "unchanged" }, "warning unchanged"],
  ])("%s", (_rule, more, circumstances, expected) => {
    expect(graded({ ...fault, ...more }, circumstances)).toBe(expected);
  });
});

const under = (guardrail) => ({ guardrails: [guardrail] });
const violation = (guardrail) => fact("PW640", { guardrail: { name: "g", ...guardrail } });

test.each([
  ["what was not checked warns", fact("PW801"), {}, "warning default"],
  ["unless the operator fails closed", fact("PW801"), { failClosed: true }, "error fail-closed"],
  ["or a guardrail does", fact("PW801"), under({ failurePolicy: "Fail" }), "error fail-closed"],
  ["which spares a delete", fact("PW801"), { failClosed: true, operation: "delete" }, "warning default"],
  ["and a mere note", fact("PW821"), { failClosed: true }, "info default"],
  ["a drain is no fault", fact("PW501"), { failClosed: true }, "warning default"],
  ["a guardrail raises a code", fact("PW501"), under({ severities: { PW501: "error" } }), "error guardrail-severity"],
  ["or has it ignored", fact("PW501"), under({ severities: { PW501: "ignore" } }), undefined],
  [
    "the strictest guardrail wins",
    fact("PW501"),
    { guardrails: [{ severities: { PW501: "ignore" } }, { severities: { PW501: "error" } }] },
    "error guardrail-severity",
  ],
  ["a Warn guardrail denies nothing", violation({ action: "Warn" }), {}, "warning guardrail-action"],
  ["an Audit guardrail is quiet at admission", violation({ action: "Audit" }), {}, "info guardrail-action"],
  ["and speaks in the audit", violation({ action: "Audit" }), { audit: true }, "warning guardrail-action"],
  ["no doubt lowers a strict rule", violation({ strict: true }), { inDoubt: true }, "error default"],
])("%s", (_, given, circumstances, expected) => {
  expect(graded(given, circumstances)).toBe(expected);
});
