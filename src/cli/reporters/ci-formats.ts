import { isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { Manifest } from "../../adapters/files/manifests.js";
import { labelOf } from "../../adapters/files/text.js";
import type { Result } from "../../app/submissions.js";
import { explain, isError, messageOf, type Finding } from "../../findings/finding.js";
import { oneLine } from "../../lib/text.js";
import { catalogue } from "../../review/catalogue.js";
import { titleOf } from "./verdicts.js";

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

export const junitReport = (results: readonly Result[]): string =>
  junit(
    "patchwarden check",
    results.map(({ change, manifest, verdict: { findings } }) => {
      const file = manifest && labelOf(manifest.file);
      const located = (finding: Finding): string =>
        `${manifest ? `${file}:${manifest.lineOf(finding.place)}: ` : ""}${finding.severity} ${explain(finding)}`;
      return {
        name: titleOf(change),
        file,
        line: manifest?.lineOf(findings.find(isError)?.place),
        failures: findings.filter(isError).map(located),
        output: findings.filter((finding) => !isError(finding)).map(located),
      };
    }),
  );

/** Code scanning matches paths that are relative to the checkout. */
function uriOf(file: string): string {
  const path = relative(process.cwd(), file);
  const parts = path.split(sep);
  return parts[0] === ".." || isAbsolute(path) ? pathToFileURL(file).href : parts.map(encodeURIComponent).join("/");
}

const physicalLocation = (manifest: Manifest | undefined, place: string): object | undefined =>
  manifest && {
    artifactLocation: { uri: manifest.file === "-" ? "stdin" : uriOf(manifest.file) },
    region: { startLine: manifest.lineOf(place) },
  };

const levels = { error: "error", warning: "warning", info: "note" };

export function sarifReport(results: readonly Result[]): string {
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
  const reported = results.flatMap(({ change, manifest, verdict }) =>
    verdict.findings.map((finding) => ({
      ruleId: finding.code,
      ruleIndex: codes.indexOf(finding.code),
      level: levels[finding.severity],
      message: { text: `${oneLine(finding.place)}: ${messageOf(finding)}` },
      locations: [
        {
          physicalLocation: physicalLocation(manifest, finding.place),
          logicalLocations: [{ fullyQualifiedName: titleOf(change), kind: "resource" }],
        },
      ],
    })),
  );
  const log = {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "patchwarden", rules } }, results: reported }],
  };
  return `${JSON.stringify(log, null, 2)}\n`;
}
