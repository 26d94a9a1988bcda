import { categoryMeanings } from "../../src/findings/categories.js";
import { catalogue } from "../../src/review/catalogue.js";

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

export const codesPage = () => `${[introduction, ...Object.entries(categoryMeanings).map(section)].join("\n\n")}\n`;
