import colors from "picocolors";
import type { Upgrade } from "../../app/upgrade.js";
import { counted } from "../../lib/text.js";
import type { Reviewed } from "../../review/commit/index.js";
import { junitReport, sarifReport } from "./ci-formats.js";
import { findingLine, releaseJson, resultJson, titleOf } from "./verdicts.js";

function outcomeOf({ verdict: { allowed, findings } }: Reviewed): string {
  if (!allowed) return colors.red("breaks");
  if (findings.some(({ category }) => category === "unverified")) return colors.yellow("not fully checked");
  return findings.some(({ severity }) => severity === "warning")
    ? colors.yellow("warned")
    : colors.green("same effect");
}

function text({ from, to, policies, gateways }: Upgrade): string {
  const shown = [...policies, ...gateways.filter(({ verdict }) => verdict.findings.length > 0)];
  const results = shown.map(
    (one) => `${titleOf(one.change)}: ${outcomeOf(one)}\n${one.verdict.findings.map(findingLine).join("")}`,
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

export const upgradeReports = {
  text,
  json,
  junit: ({ policies, gateways }: Upgrade): string => junitReport([...policies, ...gateways]),
  sarif: ({ policies, gateways }: Upgrade): string => sarifReport([...policies, ...gateways]),
};
