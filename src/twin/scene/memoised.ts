/** Caches a pure function of one immutable object for as long as that object lives. */
export function memoised<A extends object, V extends object>(compute: (argument: A) => V): (argument: A) => V {
  const results = new WeakMap<A, V>();
  return (argument) => {
    const result = results.get(argument) ?? compute(argument);
    results.set(argument, result);
    return result;
  };
}
