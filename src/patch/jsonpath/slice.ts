import type { Dialect } from "./dialect.js";
import type { Slice } from "./syntax.js";

/**
 * The positions that a slice selects, after ojg's `startEndStep`. It clamps bounds where RFC 9535 selects nothing, so
 * in the older dialects a backward slice of an empty list can select position 0 or -1.
 */
export function slicePositions(slice: Slice, size: number, dialect: Dialect, inFilter: boolean): number[] {
  if (dialect.clampsSlices) return clampedPositions(slice, size, inFilter);
  const { start, end, step = 1 } = slice;
  if (dialect.standard && step < 0 && ((start ?? 0) < -size || (end ?? -1) >= size)) return [];
  const fromEnd = start !== undefined && start < 0 ? Math.max(size + start, 0) : undefined;
  const positions: number[] = [];
  if (step > 0) {
    const stop = end !== undefined && end < 0 ? size + end : Math.min(end ?? size, size);
    for (let position = fromEnd ?? start ?? 0; position < stop; position += step) positions.push(position);
  } else if (step < 0) {
    const first = fromEnd ?? Math.min(start ?? size, size - 1);
    const last = lastBackwards(end, size);
    for (let position = first; position >= last; position += step) positions.push(position);
  }
  return positions;
}

/** Inside a filter the path goes through `Get`, which has bounds of its own. */
function clampedPositions({ start = 0, end = Infinity, step = 1 }: Slice, size: number, inFilter: boolean): number[] {
  if (inFilter && start >= size) return [];
  const first = Math.max(start < 0 ? size + start : Math.min(start, size - 1), 0);
  const stop = end < 0 ? Math.max(size + end + Number(!inFilter), -1) : Math.min(end, size);
  const positions: number[] = [];
  for (let position = first; step > 0 ? position < stop : step < 0 && position > stop; position += step)
    positions.push(position);
  return positions;
}

function lastBackwards(end: number | undefined, size: number): number {
  if (end === undefined) return 0;
  if (end < 0) return Math.max(size + end + 1, 0);
  return end >= size ? size - 1 : end + 1;
}
