/** A queue in which keys take turns, so that a key with many items delays another by one item at a time. */
export class FairQueue<T> {
  /** In the order of their turns. No list is empty. */
  readonly #items = new Map<string, T[]>();
  #lastServed: string | undefined;
  #size = 0;

  constructor(private readonly keyOf: (item: T) => string) {}

  get size(): number {
    return this.#size;
  }

  push(item: T): void {
    this.#listFor(item).push(item);
    this.#size++;
  }

  /** Puts items ahead of the others of their key. The key gets no extra turn by it. */
  putBack(items: readonly T[]): void {
    for (const item of items.toReversed()) this.#listFor(item).unshift(item);
    this.#size += items.length;
  }

  remove(item: T): void {
    const key = this.keyOf(item);
    const list = this.#items.get(key) ?? [];
    this.#size -= list.includes(item) ? list.splice(list.indexOf(item), 1).length : 0;
    if (list.length === 0) this.#items.delete(key);
  }

  take(): T | undefined {
    this.#rotate();
    const [next] = this.#items;
    if (!next) return undefined;
    const [key, list] = next;
    if (list.length === 1) this.#items.delete(key);
    this.#lastServed = key;
    this.#size--;
    return list.shift();
  }

  /** Every item, in the order in which `take` would give them. */
  waiting(): T[] {
    this.#rotate();
    return [...this.#items.values()]
      .flatMap((items) => items.map((item, turn) => ({ item, turn })))
      .sort((a, b) => a.turn - b.turn)
      .map(({ item }) => item);
  }

  /** The key served last moves to the back only now, so that it is also behind the keys that arrived during its turn. */
  #rotate(): void {
    if (this.#lastServed === undefined) return;
    const list = this.#items.get(this.#lastServed);
    if (list && this.#items.delete(this.#lastServed)) this.#items.set(this.#lastServed, list);
  }

  #listFor(item: T): T[] {
    const key = this.keyOf(item);
    const list = this.#items.get(key) ?? [];
    this.#items.set(key, list);
    return list;
  }
}
