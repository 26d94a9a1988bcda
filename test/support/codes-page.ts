import type { Category } from "../../src/lib/code.js";
import { catalogue } from "../../src/review/catalogue.js";

const meanings: Record<Category, string> = {
  gateway: "Envoy Gateway would drop an operation, or ignore the policy.",
  envoy: "Envoy Gateway would send the config, and Envoy would refuse it or stall on it.",
  reference: "Something names what is not there, or can no longer be reached.",
  conflict: "One setting or policy undoes, moves or hides another.",
  drain: "Connections will be closed, or a draining listener differs from the active one.",
  guardrail: "A [guardrail](guardrails.md) objects.",
  advice: "It works, and there is a better way.",
  unverified: "Something could not be checked. A warning, or an error where the operator chose to fail closed.",
};

const introduction = `# Finding codes

An error denies a change. The severity here is that of a fault which the change newly brings about: the
[verdict rules](verdicts.md) lower it for one that was already stored, and a guardrail can change it. A code keeps its
meaning in every release. \`npm run codes\` writes this page from the checks and the guardrail rules.`;

const cell = (text: string) => text.replaceAll("|", "\\|");

function section([category, meaning]: [string, string]) {
  const rows = Object.entries(catalogue)
    .filter(([, entry]) => entry.category === category)
    .sort(([a], [b]) => a.localeCompare(b))
    .map(
      ([code, { severity, rule, title, detail }]) =>
        `| ${code} | ${severity} | ${cell(title)} | ${rule ? `Rule \`${rule}\`. ` : ""}${cell(detail)} |`,
    );
  const table = ["| Code | Severity | Finding | Notes |", "| --- | --- | --- | --- |", ...rows].join("\n");
  return `## \`${category}\`\n\n${meaning}\n\n${table}`;
}

export const codesPage = () => `${[introduction, ...Object.entries(meanings).map(section)].join("\n\n")}\n`;
