import { stripVTControlCharacters } from "node:util";
import { placeOf } from "../../adapters/files/manifests.js";
import type { Result } from "../../app/submissions.js";
import { effectsText } from "../../features/diff/effects.js";
import type { DiffReport } from "../../features/diff/report.js";
import { messageOf, type Finding } from "../../findings/finding.js";
import { counted, oneLine } from "../../lib/text.js";
import { deniedNote, isFailure, notesOf, summaryOf, titleOf, worthShowing, type Outcome } from "./verdicts.js";

/** GitHub takes 65,536 characters in a comment. */
const room = { findings: 28_000, effects: 14_000, config: 16_000, notes: 4_000 };

/**
 * Users' text stays text: nothing in it becomes markup, and a zero-width space keeps it from becoming a link, a mention
 * or a reference to an issue.
 */
const escaped = (text: string): string =>
  oneLine(text)
    .replace(/[\\`*_[\]|~$]/g, "\\$&")
    .replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[@#](?=\w)(?<!&#)|:(?=\/\/)|\bwww(?=\.)/gi, "$&&#8203;");

const fenceFor = (text: string, least: number): string =>
  "`".repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map((run) => run.length + 1)));

function code(text: string): string {
  const fence = fenceFor(text, 1);
  const gap = fence.length > 1 ? " " : "";
  return fence + gap + oneLine(text) + gap + fence;
}

function fitted(lines: readonly string[], most: number, rest: (count: number) => string): string[] {
  let length = 0;
  const kept = lines.filter((line) => (length += line.length + 1) <= most);
  return kept.length < lines.length ? [...kept, rest(lines.length - kept.length)] : kept;
}

const more = (count: number): string => `- And ${counted(count, "more line")}.`;

const ranks = { error: 0, warning: 1, info: 2 };

function findingItem({ change, manifest }: Result, finding: Finding): string {
  const where = manifest ? ` in ${code(placeOf(manifest, finding.place))}` : "";
  const heading = `**${finding.severity} ${finding.code}** on ${code(titleOf(change))}${where}`;
  return `- ${heading}, at ${code(finding.place)}: ${escaped(messageOf(finding))}`;
}

/** The text form's indentation becomes nested lists. */
const effectItems = (text: string): string[] =>
  stripVTControlCharacters(text)
    .split("\n")
    .slice(1)
    .filter(Boolean)
    .map((line) => (line.startsWith("    ") ? `    - ${code(line.trim())}` : `  - ${escaped(line.trim())}`));

function effectSection({ gateways, diff, stopped = [] }: DiffReport, isDenied: boolean): string[] {
  const effects = [
    ...stopped.map((sentence) => `- ${escaped(sentence)}.`),
    ...gateways.flatMap((each) => [`- ${code(each.gateway)}`, ...effectItems(effectsText(each))]),
  ];
  const nothing = isDenied ? deniedNote : "Envoy's config stays the same.";
  const heading = ["#### Effect on requests", ""];
  if (effects.length === 0) return [...heading, nothing];
  const all = stripVTControlCharacters(diff).trimEnd().split("\n");
  const start = all.lastIndexOf("") + 1;
  const lines = fitted(all.slice(start), room.config, (count) => `… and ${counted(count, "more line")}`);
  const fence = fenceFor(lines.join("\n"), 3);
  const config = [
    "",
    "<details><summary>Envoy's config</summary>",
    "",
    `${fence}diff`,
    ...lines,
    fence,
    "",
    "</details>",
  ];
  return [...heading, ...fitted(effects, room.effects, more), ...(gateways.length > 0 ? config : [])];
}

/** For a comment on a pull request. `effect` is a sentence where the configs could not be compared. */
export function markdownReport(outcome: Outcome, effect: DiffReport | string): string {
  const findings = worthShowing(outcome)
    .flatMap((result) => result.verdict.findings.map((finding) => ({ result, finding })))
    .sort((a, b) => ranks[a.finding.severity] - ranks[b.finding.severity])
    .map(({ result, finding }) => findingItem(result, finding));
  const notes = notesOf(outcome).map((note) => `- ${escaped(note)}.`);
  const isDenied = outcome.results.some(({ verdict }) => !verdict.allowed);
  const sections = [
    [`### patchwarden: the change ${isFailure(outcome) ? "fails" : "passes"}`, "", summaryOf(outcome)],
    findings.length > 0 ? ["#### Findings", "", ...fitted(findings, room.findings, more)] : [],
    typeof effect === "string"
      ? [`The effect on requests is not known: ${escaped(effect)}.`]
      : effectSection(effect, isDenied),
    notes.length > 0 ? ["#### Notes", "", ...fitted(notes, room.notes, more)] : [],
  ];
  return `${sections.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n")}\n`;
}
