import type { GatewayId } from "../../kube/gateway-id.js";
import { within } from "../../lib/deadline.js";
import type { Proxies } from "../../xds/proxy.js";

export interface Reading {
  readonly live: Proxies;
  /** Taken before the proxies were read, so that it errs towards saying that they may lag. */
  readonly now: number;
}

/** How long a pass waits for a gateway's proxies. Those that were late last time are not waited for. */
const waitMilliseconds = 2000;

/** Reads proxies for the audit. A reading that is late goes on in the background, and a later pass gets it. */
export class ProxyReadings {
  /** Undefined while it is under way. */
  readonly #late = new Map<GatewayId, Reading | undefined>();
  readonly #slow = new Set<GatewayId>();

  /** `read` never rejects. `onLate` is told when a late reading has found proxies, and so is worth a pass. */
  constructor(
    private readonly read: (gateway: GatewayId) => Promise<Reading>,
    private readonly signal: AbortSignal,
    private readonly onLate?: () => void,
  ) {}

  async take(gateway: GatewayId): Promise<Reading | undefined> {
    if (this.#late.has(gateway)) {
      const late = this.#late.get(gateway);
      if (late) this.#late.delete(gateway);
      return late;
    }
    const began = performance.now();
    const reading = this.read(gateway);
    const inTime = await within(reading, this.signal, this.#slow.delete(gateway) ? 0 : waitMilliseconds);
    if (inTime) return inTime;
    this.#late.set(gateway, undefined);
    void reading.then((late) => {
      if (!this.#late.has(gateway)) return;
      this.#late.set(gateway, late);
      if (performance.now() - began >= waitMilliseconds) this.#slow.add(gateway);
      if (late.live.proxies.length > 0) this.onLate?.();
    });
    return undefined;
  }

  keepOnly(gateways: ReadonlySet<GatewayId>): void {
    for (const known of [this.#late, this.#slow])
      for (const gateway of known.keys()) if (!gateways.has(gateway)) known.delete(gateway);
  }
}
