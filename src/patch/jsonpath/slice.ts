import type { Slice } from "./syntax.js";

/** The positions that a slice selects, after ojg's `startEndStep`, which clamps bounds where RFC 9535 selects nothing. */
export function slicePositions({ start, end, step = 1 }: Slice, size: number): number[] {
  if (step === 0 || size === 0) return [];
  const from = start !== undefined && start < 0 ? Math.max(size + start, 0) : start;
  const positions: number[] = [];
  if (step > 0) {
    const stop = end !== undefined && end < 0 ? size + end : Math.min(end ?? size, size);
    for (let position = from ?? 0; position < stop; position += step) positions.push(position);
  } else {
    const last = lastBackwards(end, size);
    for (let position = Math.min(from ?? size, size - 1); position >= last; position += step) positions.push(position);
  }
  return positions;
}

function lastBackwards(end: number | undefined, size: number): number {
  if (end === undefined) return 0;
  if (end < 0) return Math.max(size + end + 1, 0);
  return end >= size ? size - 1 : end + 1;
}
