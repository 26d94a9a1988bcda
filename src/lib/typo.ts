/** Words that Envoy Gateway itself puts in names. Nobody can make an object whose name has a near miss in their place. */
const fixedWords = new Set(["httproute", "grpcroute", "tlsroute", "tcproute", "udproute", "rule", "match"]);

const wordsOf = (name: string): string[] => name.split(/[/._-]/);

/** The letters that are left of each word without the start and the end that both share. */
function differingPart(a: string, b: string): { start: number; tail: number; written: string; known: string } {
  let start = 0;
  while (start < a.length && a[start] === b[start]) start++;
  let tail = 0;
  while (tail < Math.min(a.length, b.length) - start && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return { start, tail, written: a.slice(start, a.length - tail), known: b.slice(start, b.length - tail) };
}

function isMistyped(word: string, meant: string): boolean {
  const { start, tail, written, known } = differingPart(word, meant);
  if (/\d/.test(written + known) || fixedWords.has(word)) return false;
  if (written.length === 2 && written === [...known].reverse().join("")) return meant.length > 2;
  if (written.length > 1 || known.length > 1) return false;
  if (fixedWords.has(meant)) return true;
  const doubled = (written === "" || known === "") && word[start - 1] === written + known;
  return meant.length > 3 && (doubled || (start > 0 && tail > 0));
}

/**
 * Whether a name is a plain misspelling of one that exists: the same but for case, or with one word that has two letters
 * swapped, one doubled, or one wrong in its middle. Siblings differ in other ways, such as `http` and `https`, `rule/0`
 * and `rule/1`, `web-a` and `web-b`, or `api` and `app`, and those may well be yet to come.
 */
export function isTypoOf(name: string, known: string): boolean {
  if (name === known || Math.abs(name.length - known.length) > 1) return false;
  if (name.toLowerCase() === known.toLowerCase()) return true;
  const [words, meant] = [wordsOf(name), wordsOf(known)];
  const differing = words.flatMap((word, index) => (word === meant[index] ? [] : index));
  const [index = 0] = differing;
  return words.length === meant.length && differing.length === 1 && isMistyped(words[index] ?? "", meant[index] ?? "");
}

const folded = (name: string): string => name.toLowerCase().replaceAll("_", "");

/**
 * Whether a name is a plain misspelling of an API's field, value or type, rather than a later release's new one: the same
 * but for case and underscores, or with one letter wrong, two swapped, or in a long name two lost or added together.
 * New names differ from old ones in other ways, such as `min` and `max`, or `http2` and `http3`.
 */
export function isMisspeltName(name: string, known: string): boolean {
  if (name === known) return false;
  const meant = folded(known);
  const { written, known: lost } = differingPart(folded(name), meant);
  const size = Math.max(written.length, lost.length);
  if (size === 0) return true;
  if (size > 2 || meant.length < 5 || /\d/.test(written + lost)) return false;
  if (size === 1 || written === [...lost].reverse().join("")) return true;
  return meant.length > 11 && (written === "" || lost === "");
}
