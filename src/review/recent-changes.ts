import { wholeConfig, type Premise } from "../findings/premises.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { World } from "./ports.js";

/** Envoy Gateway's translation, the push to the proxies and the age of our reading of them. */
const lagMilliseconds = 5_000;

/** No reading of a proxy that a review uses is this old. */
const keptMilliseconds = 600_000;

const none: ReadonlyMap<Premise, number> = new Map();

/** When each part of each gateway's config may last have changed. */
export class RecentChanges {
  /** Least recently changed first. */
  readonly #byGateway = new Map<GatewayId, ReadonlyMap<Premise, number>>();

  record(gateway: GatewayId, premises: Iterable<Premise>, now: number): void {
    const times = new Map(this.#byGateway.get(gateway));
    for (const premise of premises) times.set(premise, now);
    this.#byGateway.delete(gateway);
    this.#byGateway.set(gateway, times);
    for (const [oldest, changed] of this.#byGateway) {
      if (now - Math.max(...changed.values()) < keptMilliseconds) break;
      this.#byGateway.delete(oldest);
    }
  }

  readonly changedAt = (gateway: GatewayId): ReadonlyMap<Premise, number> => this.#byGateway.get(gateway) ?? none;
}

/** The parts of a gateway's config in which a proxy that is read at `now` may not show the latest changes yet. */
export const laggingParts = (gateway: GatewayId, { now, changedAt }: Pick<World, "now" | "changedAt">): Premise[] =>
  [...(changedAt?.(gateway) ?? none)].flatMap(([premise, at]) =>
    now - at < lagMilliseconds && wholeConfig.includes(premise) ? premise : [],
  );

export const proxiesMayLag = (gateway: GatewayId, world: Pick<World, "now" | "changedAt">): boolean =>
  laggingParts(gateway, world).length > 0;
