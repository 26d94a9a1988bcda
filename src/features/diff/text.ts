import { styleText } from "node:util";
import { structuredPatch, type StructuredPatchHunk } from "diff";
import { stringify, type Pair } from "yaml";
import { redacted } from "../../findings/redact.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import type { JsonObject } from "../../lib/json.js";
import { oneLine } from "../../lib/text.js";
import type { Schema } from "../../xds/schema.js";
import type { ResourceChange } from "../../xds/snapshot.js";

/** Past this many changed lines, finding the shortest diff takes too long and helps nobody. */
const maxEditLength = 4000;

/** A name comes first, so that it heads its list item. */
function byKey(a: Pair, b: Pair): number {
  const [left, right] = [a, b].map(({ key }) => (String(key) === "name" ? "" : String(key))) as [string, string];
  return left < right ? -1 : Number(left > right);
}

const linesOf = (text: string): string[] => text.split("\n").slice(0, -1);

/** The members and named items that a line lies in, outermost first. */
function placeOf(lines: readonly string[], index: number): string {
  const depthOf = (line = ""): number => line.search(/\S/);
  const parts: string[] = [];
  for (let at = index - 1, depth = depthOf(lines[index]); at >= 0 && depth > 0; at--) {
    const line = lines[at] ?? "";
    if (depthOf(line) < 0 || depthOf(line) >= depth) continue;
    depth = depthOf(line);
    const [, name, key] = /^\s*(?:- name: (.*)|([^-].*):)$/.exec(line) ?? [];
    parts.unshift(name ? `[${name}]` : key ? `.${key}` : "[]");
  }
  return parts.join("").replace(/^\./, "");
}

function hunkText({ oldStart, newStart, lines }: StructuredPatchHunk, before: string[], after: string[]): string {
  const first = lines.findIndex((line) => !line.startsWith(" "));
  const place = lines[first]?.startsWith("-")
    ? placeOf(before, oldStart - 1 + first)
    : placeOf(after, newStart - 1 + first);
  const painted = lines
    .map(oneLine)
    .map((line) => (line[0] === "+" ? styleText("green", line) : line[0] === "-" ? styleText("red", line) : line));
  return [styleText("cyan", oneLine(`@@ ${place}`.trimEnd())), ...painted, ""].join("\n");
}

const yamlOf = (value?: JsonObject): string =>
  value ? stringify(value, { sortMapEntries: byKey, lineWidth: 0, aliasDuplicateObjects: false }) : "";

/** A coloured diff of the YAML of two versions that differ, and that have had their secret values taken out. */
export function yamlDiff(title: string, earlier: JsonObject | undefined, later: JsonObject | undefined): string {
  const [before, after] = [yamlOf(earlier), yamlOf(later)];
  const [old, next] = [linesOf(before), linesOf(after)];
  const lines = (): string[] => [...old.map((line) => `-${line}`), ...next.map((line) => `+${line}`)];
  const hunks = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength })?.hunks ?? [
    { oldStart: 1, oldLines: old.length, newStart: 1, newLines: next.length, lines: lines() },
  ];
  const fate = !earlier ? "added" : !later ? "removed" : hunks.length > 0 ? "changed" : "a secret value changed";
  return `${styleText("bold", oneLine(`${title}: ${fate}`))}\n${hunks.map((hunk) => hunkText(hunk, old, next)).join("")}`;
}

function changeText(gateway: GatewayId, { type, name, before, after }: ResourceChange, schema: Schema): string {
  const safe = (resource?: JsonObject): JsonObject | undefined => resource && redacted(resource, type, schema);
  return yamlDiff(`${gateway}: ${type} ${name}`, safe(before), safe(after));
}

/** Each resource as a coloured diff of its YAML, without secret values. */
export const diffText = (gateway: GatewayId, changes: readonly ResourceChange[], schema: Schema): string =>
  changes.map((change) => changeText(gateway, change, schema)).join("");
