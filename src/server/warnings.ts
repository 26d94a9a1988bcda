/**
 * The API server passes 4096 characters of warnings whole, counted over all webhooks, and cuts each to 256 beyond that.
 * Our two share them.
 */
export const warningRoom = { validate: 3300, mutate: 790 } as const;

const longestWarning = 1500;
const noteRoom = 80;

/** Cuts from the middle, because a message ends with its fix. */
export function shorten(line: string, length: number): string {
  if (line.length <= length) return line;
  const half = Math.floor((length - 1) / 2);
  return `${line.slice(0, half)}…${line.slice(-half)}`.replace(/\p{Cs}/gu, "");
}

/** The first of `lines` that fit in `room` characters, and a count of the rest. */
export function fitLines(lines: readonly string[], room: number, longest = longestWarning): string[] {
  const distinct = [...new Set(lines)];
  const kept: string[] = [];
  let left = room - noteRoom;
  for (const whole of distinct) {
    const line = shorten(whole, Math.min(longest, room - noteRoom));
    left -= line.length;
    if (left < 0)
      return [...kept, `${distinct.length - kept.length} more not shown: "patchwarden check" lists them all`];
    kept.push(line);
  }
  return kept;
}
