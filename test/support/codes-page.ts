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

\`patchwarden explain PW205\` prints the full text of a code. The severity here is that of a new fault, which the
[verdict rules](verdicts.md) or a guardrail can change. A guardrail's code ends with its rule's name. \`npm run codes\` writes this page.`;

function section([category, meaning]: [string, string]) {
  const items = Object.entries(catalogue)
    .filter(([, entry]) => entry.category === category)
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([code, { severity, rule, title }]) => `- ${code}, ${severity}: ${title}${rule ? ` (\`${rule}\`)` : ""}`);
  return `## \`${category}\`\n\n${meaning}\n\n${items.join("\n")}`;
}

export const codesPage = () => `${[introduction, ...Object.entries(meanings).map(section)].join("\n\n")}\n`;
