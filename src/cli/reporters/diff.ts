import { stripVTControlCharacters } from "node:util";
import type { DiffReport } from "../../features/diff/report.js";
import { markdownReport } from "./markdown.js";
import { deniedNote, outcomeJson, type Outcome } from "./verdicts.js";

const text = ({ results }: Outcome, { diff }: DiffReport): string =>
  diff || (results.every(({ verdict }) => verdict.allowed) ? "" : `${deniedNote}\n`);

function json(outcome: Outcome, changes: DiffReport): string {
  const { gateways } = changes;
  const all = (list: "effects" | "omitted" | "resources"): object[] =>
    gateways.flatMap((each) => each[list].map((item) => ({ gateway: each.gateway, ...item })));
  const report = {
    effects: all("effects"),
    omitted: all("omitted"),
    complete: gateways.every(({ complete }) => complete),
    resources: all("resources"),
    diff: stripVTControlCharacters(text(outcome, changes)),
    ...outcomeJson(outcome),
  };
  return `${JSON.stringify(report, null, 2)}\n`;
}

export const diffReports = { text, json, markdown: markdownReport };
