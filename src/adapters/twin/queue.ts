/** Lanes take turns, so that one with many items delays another by one item at a time. */
export class FairQueue<T extends { readonly lane: string }> {
  /** In the order of their turns. */
  readonly #lanes = new Map<string, T[]>();

  get size(): number {
    return [...this.#lanes.values()].reduce((sum, items) => sum + items.length, 0);
  }

  push(item: T): void {
    this.#lanes.set(item.lane, [...(this.#lanes.get(item.lane) ?? []), item]);
  }

  /** For items that were taken but not dealt with: they keep their place at the head of their lanes. */
  putBack(items: readonly T[]): void {
    for (const item of items.toReversed()) this.#lanes.set(item.lane, [item, ...(this.#lanes.get(item.lane) ?? [])]);
  }

  remove(item: T): void {
    const rest = this.#lanes.get(item.lane)?.filter((other) => other !== item) ?? [];
    if (rest.length > 0) this.#lanes.set(item.lane, rest);
    else this.#lanes.delete(item.lane);
  }

  take(): T | undefined {
    const [item, ...rest] = [...this.#lanes.values()][0] ?? [];
    if (!item) return undefined;
    this.#lanes.delete(item.lane);
    if (rest.length > 0) this.#lanes.set(item.lane, rest);
    return item;
  }

  /** Every item, in the order in which `take` would give them. */
  waiting(): T[] {
    return [...this.#lanes.values()]
      .flatMap((items) => items.map((item, turn) => ({ item, turn })))
      .sort((a, b) => a.turn - b.turn)
      .map(({ item }) => item);
  }
}
