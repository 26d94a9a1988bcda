import { distance } from "fastest-levenshtein";
import { byNearness, listed, quoted } from "../lib/text.js";
import { isTypoOf } from "../lib/typo.js";

const partsOf = (name: string): string[] => name.slice(0, 512).toLowerCase().split(/[/._]/);

/** Names are long and mostly alike, so only the part that differs counts. Another number is another element. */
function isNear(name: string, known: string): boolean {
  const [written, meant] = [partsOf(name), partsOf(known)];
  if (written.length !== meant.length) return false;
  const [at, ...more] = written.flatMap((part, index) => (part === meant[index] ? [] : index));
  if (at === undefined) return true;
  const [a = "", b = ""] = [written[at], meant[at]];
  const sameNumbers = a.replace(/\D/g, "") === b.replace(/\D/g, "");
  return more.length === 0 && sameNumbers && distance(a, b) <= Math.min(2, Math.max(a.length, b.length) / 4);
}

/** The name that was probably meant: a misspelling's, or the only one that starts or ends with all that was written. */
export function nearName(name: string, known: readonly string[]): string | undefined {
  const extended = [...new Set(known)].filter(
    (other) => other.startsWith(`${name}/`) || other.endsWith(`/${name}`) || other.endsWith(`.${name}`),
  );
  return (
    known.find((other) => isTypoOf(name, other)) ??
    known.find((other) => isNear(name, other)) ??
    (extended.length === 1 ? extended[0] : undefined)
  );
}

/** The first few, those most like `name` first. */
export function namesText(known: readonly string[], name = ""): string {
  const distinct = [...new Set(known)];
  const sorted = name ? byNearness(name, distinct).map((each) => each.name) : distinct;
  return listed(sorted.map(quoted));
}

/**
 * What to do about a name that is not there: a suggestion only if one is near, and the names that are there. `known`
 * must hold only what the reader may see. Undefined if it is empty.
 */
export function insteadOf(name: string, known: readonly string[]): string | undefined {
  const meant = nearName(name, known);
  const others = known.filter((other) => other !== meant);
  if (meant === undefined) return known.length > 0 ? `use one that exists: ${namesText(known, name)}` : undefined;
  return `use ${quoted(meant)}${others.length > 0 ? ` (there is also ${namesText(others, name)})` : ""}`;
}
