import { styleText } from "node:util";
import type { Status } from "../../app/status.js";
import { ageOf } from "../../features/history/age.js";
import type { PodStatus, ResourceStatus, State } from "../../features/status/policy.js";
import type { PolicySummary, ReportedFinding } from "../../features/status/summary.js";
import { listed, oneLine, quoted } from "../../lib/text.js";
import { rejectionsText } from "./rejections.js";
import { table } from "./table.js";

function painted(state: State): string {
  if (state === "applied" || state === "probable") return styleText("green", state);
  return state === "rejected" || state === "failed" ? styleText("red", state) : styleText("yellow", state);
}

const presences = { present: "has the patch", absent: "lacks the patch", unknown: "may have the patch" };

function resourceLines(resource: ResourceStatus): string[] {
  const { type, name, updateSuccess, updateRejected, rejection } = resource;
  const copies = (["active", "warming", "draining"] as const).flatMap((copy) => {
    const presence = resource[copy];
    return presence ? `${copy} ${presences[presence]}` : [];
  });
  const counters = Object.entries({ update_success: updateSuccess, update_rejected: updateRejected })
    .filter(([, count]) => count !== undefined)
    .map(([counter, count]) => `${counter} ${count}`);
  return [
    `${type} ${quoted(name)}: ${copies.join(", ") || "the proxy has none"}`,
    ...(counters.length > 0 ? [`  ${counters.join(", ")}`] : []),
    ...(rejection === undefined ? [] : [`  rejected: ${rejection}`]),
  ];
}

function podLines({ pod, terminating, state, hiddenDrains, resources }: PodStatus): string[] {
  const details = resources.flatMap(resourceLines);
  if (hiddenDrains > 0) details.push(`draining listeners or filter chains that Envoy does not show: ${hiddenDrains}`);
  return [
    `  ${oneLine(pod)}${terminating ? " (terminating)" : ""}: ${painted(state)}`,
    ...details.map((line) => `    ${oneLine(line)}`),
  ];
}

/** Notes and advice are left to the JSON. */
const problemsOf = ({ findings = [] }: PolicySummary): ReportedFinding[] =>
  findings.filter(({ severity }) => severity !== "info");

const policyLines = (summary: PolicySummary): string[] => [
  `${oneLine(`${summary.policy} on ${summary.gateway}`)}: ${painted(summary.state)}`,
  ...summary.notes.map((note) => `  ${oneLine(note)}`),
  ...problemsOf(summary).map(({ severity, code, message }) => `  ${oneLine(`${severity} [${code}] ${message}`)}`),
  ...summary.pods.flatMap(podLines),
];

function rowOf(summary: PolicySummary): string[] {
  const { policy, gateway, state, fields, writer, findings } = summary;
  const codes = [...new Set(problemsOf(summary).map(({ code }) => code))];
  return [
    policy,
    gateway,
    state,
    listed(fields, 2) || "none",
    writer ? `${writer.manager}, ${ageOf(writer.time, Date.now())} ago` : "unknown",
    findings ? listed(codes, 3) || "none" : "unknown",
  ];
}

export function statusTable({ policies, rejections, problems }: Status): string {
  const heading = ["POLICY", "GATEWAY", "STATE", "FIELDS", "WRITTEN BY", "FINDINGS"];
  return [
    policies.length > 0 ? table([heading, ...policies.map(rowOf)]) : "There are no patch policies.\n",
    problems.map((problem) => `${oneLine(problem)}\n`).join(""),
    rejectionsText(rejections),
  ]
    .filter(Boolean)
    .join("\n");
}

/** The table and the rejections come last, where a terminal leaves them in view. */
export function statusText(status: Status): string {
  const lines = status.policies.flatMap(policyLines);
  return [...lines, ...(lines.length > 0 ? [""] : []), statusTable(status)].join("\n");
}

export const statusJson = (status: Status): string => `${JSON.stringify(status, null, 2)}\n`;
