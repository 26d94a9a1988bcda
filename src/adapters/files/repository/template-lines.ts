import { pathIn } from "../manifests.js";

const indentOf = (line: string): number => line.search(/[^ ]/);

/**
 * The line of a place in the `nth` object of a kind that a Helm template yields. A template is no YAML, so this follows
 * the keys as text, and stops at the deepest one that is written out.
 */
export function lineInTemplate(template: string, kind: string, nth: number, place: string): number {
  const lines = template.split(/\r?\n/);
  const starts = lines.flatMap((line, index) => (line.trim().replace(/["']/g, "") === `kind: ${kind}` ? index : []));
  let at = starts[nth] ?? starts.at(-1);
  if (at === undefined) return 1;
  const start = at;
  const end = lines.findIndex((line, index) => index > start && line.startsWith("---"));
  for (const key of pathIn(place)) {
    const from: number = at;
    const later = lines.slice(from, end < 0 ? undefined : end).map((line, index) => ({ line, index: from + index }));
    const items = later.slice(1).filter(({ line }) => line.trimStart().startsWith("- "));
    const found =
      typeof key === "number"
        ? (items.filter(({ line }) => indentOf(line) === indentOf(items[0]?.line ?? ""))[key] ?? items[0])
        : later.find(({ line }) => line.replace(/^[ -]*/, "").startsWith(`${key}:`));
    if (!found) break;
    at = found.index;
  }
  return at + 1;
}
