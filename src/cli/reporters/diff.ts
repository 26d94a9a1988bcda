import { stripVTControlCharacters } from "node:util";
import type { Result } from "../../app/submissions.js";
import type { DiffReport } from "../../features/diff/report.js";
import type { ReleaseChoice } from "../../release/choose-release.js";
import { releaseJson, resultJson } from "./verdicts.js";

function json({ gateways, diff }: DiffReport, results: readonly Result[], release: ReleaseChoice): string {
  const all = (list: "effects" | "omitted" | "resources"): object[] =>
    gateways.flatMap((each) => each[list].map((item) => ({ gateway: each.gateway, ...item })));
  const report = {
    effects: all("effects"),
    omitted: all("omitted"),
    complete: gateways.every(({ complete }) => complete),
    resources: all("resources"),
    diff: stripVTControlCharacters(diff),
    release: releaseJson(release),
    results: results.map(resultJson),
  };
  return `${JSON.stringify(report, null, 2)}\n`;
}

export const diffReports = { text: ({ diff }: DiffReport): string => diff, json };
