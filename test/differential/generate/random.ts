import { createHash } from "node:crypto";

/** A stream of choices that depends on its key alone. */
export class Random {
  #pool = Buffer.alloc(0);
  #refills = 0;

  constructor(private readonly key: string) {}

  /** From 0 up to, and not including, 1. */
  fraction() {
    if (this.#pool.length === 0) this.#pool = createHash("sha512").update(`${this.key} ${this.#refills++}`).digest();
    const value = this.#pool.readUInt32BE() / 2 ** 32;
    this.#pool = this.#pool.subarray(4);
    return value;
  }

  chance(probability: number) {
    return this.fraction() < probability;
  }

  below(bound: number) {
    return Math.floor(this.fraction() * bound);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  weighted<T>(entries: readonly (readonly [weight: number, item: T])[]): T {
    let left = this.fraction() * entries.reduce((sum, [weight]) => sum + weight, 0);
    return (entries.find(([weight]) => (left -= weight) < 0) ?? entries[0])[1];
  }
}
