import { isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { repositoryAround } from "../../adapters/files/repository/tree.js";
import { labelOf } from "../../adapters/files/text.js";
import type { Result } from "../../app/submissions.js";
import { explain, isError, messageOf, type Finding } from "../../findings/finding.js";
import { oneLine } from "../../lib/text.js";
import { catalogue } from "../../review/catalogue.js";
import { notesOf, titleOf, worthShowing, type Outcome } from "./verdicts.js";

export interface TestCase {
  readonly name: string;
  readonly file?: string;
  readonly line?: number;
  /** Empty for a case that passed. */
  readonly failures: readonly string[];
  readonly output: readonly string[];
}

/** XML has no way to write a control character, or U+FFFE and U+FFFF. */
const escaped = (text: string): string =>
  oneLine(text)
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

const attributes = (values: Record<string, string | number | undefined>): string =>
  Object.entries(values)
    .map(([name, value]) => (value === undefined ? "" : ` ${name}="${escaped(String(value))}"`))
    .join("");

export function junit(suite: string, cases: readonly TestCase[]): string {
  const totals = attributes({
    name: suite,
    tests: cases.length,
    failures: cases.filter(({ failures }) => failures.length > 0).length,
  });
  const element = (tag: string, lines: readonly string[], more = ""): string[] =>
    lines.length > 0 ? [`      <${tag}${more}>${lines.map(escaped).join("\n")}</${tag}>`] : [];
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${totals}>`,
    `  <testsuite${totals}>`,
    ...cases.flatMap(({ name, file, line, failures, output }) => [
      `    <testcase${attributes({ name, classname: file ?? suite, file, line })}>`,
      ...element("failure", failures, attributes({ message: failures[0] })),
      ...element("system-out", output),
      "    </testcase>",
    ]),
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}

export const junitReport = ({ results, fails = isError }: Outcome): string =>
  junit(
    "patchwarden check",
    results.map(({ change, manifest, verdict: { findings } }) => {
      const file = manifest && labelOf(manifest.file);
      const located = (finding: Finding): string =>
        `${manifest ? `${file}:${manifest.lineOf(finding.place)}: ` : ""}${finding.severity} ${explain(finding)}`;
      return {
        name: titleOf(change),
        file,
        line: manifest?.lineOf(findings.find(fails)?.place),
        failures: findings.filter(fails).map(located),
        output: findings.filter((finding) => !fails(finding)).map(located),
      };
    }),
  );

/** Code scanning matches paths that are relative to the checkout. */
function uriOf(file: string): string {
  const path = relative(repositoryAround(process.cwd()) ?? process.cwd(), file);
  const parts = path.split(sep);
  return parts[0] === ".." || isAbsolute(path) ? pathToFileURL(file).href : parts.map(encodeURIComponent).join("/");
}

/** GitHub refuses a log in which any result lacks a file, so an object of a cluster gets a path of its own. */
function physicalLocation({ change, manifest }: Result, place: string): object {
  const uri = manifest
    ? manifest.file === "-"
      ? "stdin"
      : uriOf(manifest.file)
    : uriOf(`cluster/${titleOf(change).replace(" ", "/")}`);
  return { artifactLocation: { uri }, region: { startLine: manifest?.lineOf(place) ?? 1 } };
}

const levels = { error: "error", warning: "warning", info: "note" };

export function sarifReport(outcome: Outcome): string {
  const results = worthShowing(outcome);
  const codes = [...new Set(results.flatMap(({ verdict }) => verdict.findings.map(({ code }) => code)))].sort();
  const rules = codes
    .flatMap((id) => catalogue[id] ?? [])
    .map(({ id, title, detail, severity, category }) => ({
      id,
      shortDescription: { text: title },
      fullDescription: { text: detail },
      defaultConfiguration: { level: levels[severity] },
      properties: { tags: [category] },
    }));
  const reported = results.flatMap((result) =>
    result.verdict.findings.map((finding) => ({
      ruleId: finding.code,
      ruleIndex: codes.indexOf(finding.code),
      level: levels[finding.severity],
      message: { text: `${oneLine(finding.place)}: ${messageOf(finding)}` },
      locations: [
        {
          physicalLocation: physicalLocation(result, finding.place),
          logicalLocations: [{ fullyQualifiedName: titleOf(result.change), kind: "resource" }],
        },
      ],
    })),
  );
  const notifications = notesOf(outcome).map((note) => ({ level: "note", message: { text: `${oneLine(note)}.` } }));
  const invocations = [{ executionSuccessful: true, toolExecutionNotifications: notifications }];
  const log = {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "patchwarden", rules } }, invocations, results: reported }],
  };
  return `${JSON.stringify(log, null, 2)}\n`;
}
