import { styleText } from "node:util";
import type { Result } from "../../app/submissions.js";
import type { Upgrade } from "../../app/upgrade.js";
import { keyOf, subjectOf } from "../../kube/object.js";
import { counted } from "../../lib/text.js";
import type { Reviewed } from "../../review/commit/index.js";
import { junitReport, sarifReport } from "./ci-formats.js";
import { findingLine, releaseJson, resultJson, titleOf } from "./verdicts.js";

function outcomeOf({ verdict: { allowed, findings } }: Reviewed): string {
  if (!allowed) return styleText("red", "breaks");
  if (findings.some(({ category }) => category === "unverified")) return styleText("yellow", "not fully checked");
  return findings.some(({ severity }) => severity === "warning")
    ? styleText("yellow", "warned")
    : styleText("green", "same effect");
}

function text({ from, to, policies, gateways }: Upgrade): string {
  const shown = [...policies, ...gateways.filter(({ verdict }) => verdict.findings.length > 0)];
  const results = shown.map(
    (one) =>
      `${titleOf(one.change)}: ${outcomeOf(one)}\n${one.verdict.findings.map((finding) => findingLine(finding)).join("")}`,
  );
  const broken = policies.filter(({ verdict }) => !verdict.allowed).length;
  const drains = gateways.flatMap(({ verdict }) => verdict.drains).length;
  const summary = `From ${from.version} to ${to.version}, on ${counted(gateways.length, "gateway")}. Policies that break: ${broken} of ${policies.length}. Listeners that drain: ${drains}.`;
  return `${results.join("")}${summary}\n`;
}

function json({ from, to, policies, gateways }: Upgrade): string {
  const report = {
    release: releaseJson(from),
    to: releaseJson(to),
    results: policies.map(resultJson),
    gateways: gateways.map(resultJson),
  };
  return `${JSON.stringify(report, null, 2)}\n`;
}

const located = ({ policies, gateways, manifests }: Upgrade): Result[] =>
  [...policies, ...gateways].map((one) => ({ ...one, manifest: manifests.get(keyOf(subjectOf(one.change))) }));

export const upgradeReports = {
  text,
  json,
  junit: (upgrade: Upgrade): string => junitReport({ results: located(upgrade) }),
  sarif: (upgrade: Upgrade): string => sarifReport({ results: located(upgrade) }),
};
