import { styleText } from "node:util";
import { stringify } from "yaml";
import type { Row } from "../../features/ls/listing.js";
import { listed, oneLine } from "../../lib/text.js";

const flow = (value: unknown): string =>
  stringify(value, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 }).trim();

function headingOf({ gateway, kind, patch: { type, name } }: Row): string {
  const resource = kind === "listeners" || kind === "clusters" ? "" : ` in ${type.split(".").at(-1)} ${name}`;
  return `${gateway}: ${kind}${resource}`;
}

const ownership = (owner: string, sharedWith: readonly string[]): string =>
  sharedWith.length > 0 ? `(${owner}, shared with ${listed(sharedWith, 3)})` : `(${owner})`;

const linesOf = ({ name, summary, owner, sharedWith, merge, patch: { jsonPath } }: Row): string[] => [
  `  ${oneLine([name || "(no name)", summary, owner && ownership(owner, sharedWith)].filter(Boolean).join("  "))}`,
  ...[merge && `merge:    ${flow(merge)}`, jsonPath && `jsonPath: ${jsonPath}`].flatMap((line) =>
    line ? `    ${styleText("dim", oneLine(line))}` : [],
  ),
];

export function listingText(rows: readonly Row[]): string {
  const lines = rows.flatMap((row, index) => {
    const [heading, previous] = [headingOf(row), rows[index - 1]];
    const isFirst = !previous || headingOf(previous) !== heading;
    return isFirst ? [...(previous ? [""] : []), styleText("bold", oneLine(heading)), ...linesOf(row)] : linesOf(row);
  });
  return lines.map((line) => `${line}\n`).join("");
}

export const listingJson = (items: readonly Row[]): string => `${JSON.stringify({ items }, null, 2)}\n`;
