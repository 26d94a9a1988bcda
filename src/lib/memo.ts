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

/**
 * As `memoised`, for a function that also depends on a long-lived second object, such as the schema of a release.
 * Further arguments must follow from the two.
 */
export function memoisedWith<A extends object, Scope extends object, Rest extends unknown[], V>(
  compute: (key: A, scope: Scope, ...rest: Rest) => V,
): (key: A, scope: Scope, ...rest: Rest) => V {
  const within = memoised((scope: Scope) => memoised((key: A, ...rest: Rest) => compute(key, scope, ...rest)));
  return (key, scope, ...rest) => within(scope)(key, ...rest);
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
