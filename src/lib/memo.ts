/** Caches a pure function of one immutable object for as long as it lives. Further arguments must follow from it. */
export function memoised<A extends object, Rest extends unknown[], V>(
  compute: (key: A, ...rest: Rest) => V,
): (key: A, ...rest: Rest) => V {
  const results = new WeakMap<A, V>();
  return (key, ...rest) => {
    const known = results.get(key);
    if (known !== undefined) return known;
    const result = compute(key, ...rest);
    results.set(key, result);
    return result;
  };
}

/** Caches a pure function of two immutable objects for as long as both live. Callers pass the computation. */
export class PairMemo<A extends object, B extends object, V> {
  readonly #results = new WeakMap<A, WeakMap<B, V>>();

  get(a: A, b: B): V | undefined {
    return this.#results.get(a)?.get(b);
  }

  set(a: A, b: B, value: V): V {
    this.#results.set(a, (this.#results.get(a) ?? new WeakMap<B, V>()).set(b, value));
    return value;
  }
}
