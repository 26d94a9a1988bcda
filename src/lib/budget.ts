/** Input went past a stated limit (docs/limits.md). The message names the limit and is fit to show to the author. */
export class LimitExceeded extends Error {}

/** Bounds work without a clock, so that the same input always gets the same answer. A step is about one node visited. */
export class Budget {
  #left: number;

  constructor(readonly steps: number) {
    this.#left = steps;
  }

  get spent(): number {
    return this.steps - this.#left;
  }

  spend(steps = 1): void {
    this.#left -= steps;
    if (this.#left < 0) throw new LimitExceeded(`it takes more than ${this.steps} steps to simulate`);
  }
}

/** For config that the operator or Envoy Gateway supplied. */
export const unlimited = (): Budget => new Budget(Number.MAX_SAFE_INTEGER);
