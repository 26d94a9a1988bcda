import type { GatewayId } from "../../kube/gateway-id.js";
import { mapConcurrently } from "../../lib/concurrency.js";
import { within } from "../../lib/deadline.js";
import type { ProxySource } from "../../review/ports.js";
import type { Proxies } from "../../xds/proxy.js";

/** All in milliseconds. */
export interface CacheTiming {
  /** A reading this young is used as it is. From half this age, using it also starts the next. */
  readonly fresh: number;
  /** How long a review waits for a new reading before it takes the old one. */
  readonly timeout: number;
  /** How long a review waits when there is no old one. */
  readonly firstTimeout: number;
  /** How often readings are renewed with nobody asking, which keeps dumps parsed ahead of the next review. */
  readonly background: number;
  /** A gateway that nobody has asked about for this long is forgotten. */
  readonly idle: number;
}

export const defaultTiming: CacheTiming = {
  fresh: 2000,
  timeout: 300,
  firstTimeout: 3000,
  background: 30_000,
  idle: 900_000,
};

interface Entry {
  askedAt: number;
  /** When `fresh` last asked. */
  freshAt: number;
  /** `readAt` is when its survey began. */
  reading?: Proxies & { readonly readAt: number };
  /** How long that survey took. Nobody waits for one that is unlikely to end in time. */
  took?: number;
  renewal?: Promise<Proxies>;
}

/**
 * Envoy answers on its main thread, which a large config keeps busy for seconds.
 * So surveys back off to take a quarter of its time at most.
 */
const backOffFactor = 4;

const parallelRenewals = 2;

const notYet: Proxies = { proxies: [], problems: ["the proxies have not answered yet"] };

/** The latest reading of each gateway's proxies. One survey of a gateway runs at a time. */
export class ProxyCache implements ProxySource {
  readonly #entries = new Map<GatewayId, Entry>();
  readonly #timer: NodeJS.Timeout;
  #sweeping = false;

  constructor(
    private readonly survey: (gateway: GatewayId, earlier?: Proxies) => Promise<Proxies>,
    private readonly timing: CacheTiming,
  ) {
    this.#timer = setInterval(() => void this.#sweep(), timing.background).unref();
  }

  async current(gateway: GatewayId, signal: AbortSignal): Promise<Proxies> {
    const { fresh, timeout, firstTimeout } = this.timing;
    const entry = this.#asked(gateway);
    const { reading, took = 0 } = entry;
    const age = Date.now() - (reading?.readAt ?? 0);
    if (!reading) await within(this.#renew(gateway, entry), signal, firstTimeout);
    else if (age >= fresh && took <= timeout) await within(this.#renew(gateway, entry), signal, timeout);
    else if (age >= Math.max(fresh / 2, took * backOffFactor)) void this.#renew(gateway, entry);
    return entry.reading ?? notYet;
  }

  /** A reading that began after this call, however long it takes, unless `signal` fires first. Never rejects. */
  async fresh(gateway: GatewayId, signal: AbortSignal): Promise<Proxies> {
    const entry = this.#asked(gateway);
    entry.freshAt = Date.now();
    const next = Promise.resolve(entry.renewal).then(() => this.#renew(gateway, entry));
    return (await within(next, signal)) ?? notYet;
  }

  close(): void {
    clearInterval(this.#timer);
    this.#entries.clear();
  }

  #asked(gateway: GatewayId): Entry {
    const entry = this.#entries.get(gateway) ?? { askedAt: 0, freshAt: -Infinity };
    this.#entries.set(gateway, entry);
    entry.askedAt = Date.now();
    return entry;
  }

  #renew(gateway: GatewayId, entry: Entry): Promise<Proxies> {
    const readAt = Date.now();
    return (entry.renewal ??= this.survey(gateway, entry.reading).then((found) => {
      entry.renewal = undefined;
      entry.took = Date.now() - readAt;
      return (entry.reading = { ...found, readAt });
    }));
  }

  /** A few gateways at a time, so that a cluster with many does not meet all their port-forwards at once. */
  async #sweep(): Promise<void> {
    if (this.#sweeping) return;
    this.#sweeping = true;
    const { idle, background, firstTimeout } = this.timing;
    await mapConcurrently([...this.#entries], parallelRenewals, async ([gateway, entry]) => {
      const { askedAt, reading } = entry;
      if (Date.now() - askedAt > idle) this.#entries.delete(gateway);
      // One that the audit keeps reading needs no more, and one that hangs must not hold up the rest.
      else if (reading?.proxies.length && Date.now() - entry.freshAt >= 2 * background)
        await within(this.#renew(gateway, entry), new AbortController().signal, firstTimeout);
    });
    this.#sweeping = false;
  }
}
