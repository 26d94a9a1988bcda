import { Counter, Gauge, type Registry } from "prom-client";

/** Registers metrics that are read from their owner when they are scraped. Names get the prefix `patchwarden_`. */
export class Readings {
  constructor(private readonly registry: Registry) {}

  gauge(name: string, help: string, read: () => number | boolean | undefined): void {
    new Gauge({
      ...this.#describe(name, help),
      collect() {
        this.set(Number(read() ?? 0));
      },
    });
  }

  counter(name: string, help: string, read: () => number): void {
    new Counter({
      ...this.#describe(name, help),
      collect() {
        this.reset();
        this.inc(read());
      },
    });
  }

  /** A gateway that is no longer listed loses its series. */
  byGateway(name: string, help: string, read: () => Iterable<readonly [string, number | undefined]>): void {
    new Gauge({
      ...this.#describe(name, help),
      labelNames: ["gateway"],
      collect() {
        this.reset();
        for (const [gateway, value] of read()) if (value !== undefined) this.set({ gateway }, value);
      },
    });
  }

  #describe(name: string, help: string) {
    return { name: `patchwarden_${name}`, help, registers: [this.registry] };
  }
}
