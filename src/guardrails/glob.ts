/** `*` stands for any text, slashes included. It never backtracks. */
function fits(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === pattern;
  if (!text.startsWith(first)) return false;
  let from = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return text.length - last.length >= from && text.endsWith(last);
}

export const fitsAny = (patterns: readonly string[] | undefined, text: string): boolean =>
  patterns?.some((pattern) => fits(pattern, text)) ?? false;
