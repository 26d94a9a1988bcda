import { Command } from "commander";
import { InputError } from "../../adapters/files/text.js";
import { categoryMeanings } from "../../findings/categories.js";
import type { Code } from "../../lib/code.js";
import { quoted } from "../../lib/text.js";
import { catalogue } from "../../review/catalogue.js";

const effects = {
  error: "An error denies the change",
  warning: "A warning admits the change, unless --fail-on says otherwise",
  info: "A note admits the change",
};

const sorted = (): Code[] => Object.values(catalogue).sort((a, b) => a.id.localeCompare(b.id));

const headline = ({ id, severity, title }: Code): string => `${id}  ${severity.padEnd(7)}  ${title}\n`;

function explanation({ id, title, detail, severity, category, rule }: Code): string {
  const lines = [
    `${id}: ${title}`,
    "",
    detail,
    "",
    `Default severity: ${severity}. ${effects[severity]}.`,
    "The verdict rules (docs/verdicts.md) and guardrails can change it, and --from makes an error of what a change breaks.",
    `Category: ${category}. ${categoryMeanings[category]}`,
    ...(rule ? [`Guardrail rule: ${rule}. An exception lifts it by that name.`] : []),
  ];
  return `${lines.join("\n").replace(/\[([^\]]+)\]\(([\w-]+\.md[^)]*)\)/g, "$1 (docs/$2)")}\n`;
}

/** A code as a report prints it, in any case, or its number alone. Other text is searched for. */
function answerTo(asked: string): string {
  const number = /^\[?(?:pw)?(\d+)\]?$/i.exec(asked)?.[1];
  const code = catalogue[`PW${number}`];
  if (code) return explanation(code);
  const wanted = asked.toLowerCase();
  const found = sorted().filter(({ title, detail, rule }) =>
    `${title} ${detail} ${rule ?? ""}`.toLowerCase().includes(wanted),
  );
  if (number === undefined && found.length > 0) return found.map(headline).join("");
  throw new InputError(`there is no finding code ${quoted(asked)}: "patchwarden explain" lists them`);
}

export const explainCommand = (): Command =>
  new Command("explain")
    .description("say what a finding code means")
    .argument("[code...]", "such as PW205, or a word to search for; without one, all codes are listed")
    .action((asked: string[]) => {
      process.stdout.write(asked.length > 0 ? asked.map(answerTo).join("\n") : sorted().map(headline).join(""));
    });
