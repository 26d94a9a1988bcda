import type { GatewayId } from "../../kube/gateway-id.js";
import { servedGateways } from "../../kube/gateways.js";
import { creationTimes, subjectOf, type Change } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { messageOf } from "../../lib/errors.js";
import type { BaseLookup, BaseSource, WhatIf } from "../../review/ports.js";
import { canShareRound } from "./batch/round.js";
import { unknown, type BaseCache } from "./cache.js";
import { Dispatcher } from "./dispatcher.js";
import type { View } from "./view/view.js";

export interface BasesOptions {
  readonly store: ObjectStore;
  /** The cache for the present setup. */
  readonly cache: () => BaseCache;
  readonly warm?: boolean;
  /** The most route changes that may share a round. */
  readonly groupLimit: number;
}

/** A policy's review waits for nothing but the refresh of its base, so all of those share one queue key. */
const refreshKey = "";

/** Small gateways are refreshed together, as a round costs more than their translation. */
const objectsPerRefresh = 2000;

/** Answers from the cache where it can, and otherwise queues for the twin. */
export class Bases implements BaseSource {
  readonly dispatcher: Dispatcher;

  constructor(private readonly options: BasesOptions) {
    this.dispatcher = new Dispatcher(options.cache, () => this.#lagging());
  }

  async current(gateway: GatewayId, signal: AbortSignal): Promise<BaseLookup> {
    const ready = this.#ready(gateway);
    if (ready) return ready;
    const query = { queueKey: refreshKey, changes: [], gateways: [gateway], groupLimit: this.options.groupLimit };
    const { whatIfs, reason } = await this.dispatcher.ask(query, signal);
    return whatIfs.get(gateway)?.before ?? this.options.cache().outdated(gateway, reason);
  }

  async whatIf(
    proposed: readonly Change[],
    gateways: readonly GatewayId[],
    signal: AbortSignal,
  ): Promise<ReadonlyMap<GatewayId, WhatIf>> {
    const changes = proposed.map((change) => this.#againstStore(change));
    const [first] = changes;
    const queueKey = `namespace ${(first && subjectOf(first).metadata.namespace) ?? ""}`;
    const groupLimit =
      first && changes.length === 1 && canShareRound(first, this.options.cache().setup.crds)
        ? this.options.groupLimit
        : 1;

    const simulate = async (gateways: readonly GatewayId[]): Promise<[GatewayId, WhatIf][]> => {
      const { whatIfs, reason } = await this.dispatcher.ask({ queueKey, changes, gateways, groupLimit }, signal);
      const failed = { before: unknown(reason), after: unknown(reason) };
      return gateways.map((gateway) => [gateway, whatIfs.get(gateway) ?? failed]);
    };
    const unaffected = async (gateway: GatewayId): Promise<[GatewayId, WhatIf][]> => {
      const base = await this.current(gateway, signal);
      return [[gateway, { before: base, after: base }]];
    };

    const affected = [...new Set(gateways)].filter((gateway) => this.options.cache().mayAlter(changes, gateway));
    // Rounds are shared per gateway.
    const batches = groupLimit > 1 ? affected.map((gateway) => [gateway]) : affected.length > 0 ? [affected] : [];
    const others = gateways.filter((gateway) => !affected.includes(gateway));
    return new Map((await Promise.all([...batches.map(simulate), ...others.map(unaffected)])).flat());
  }

  /** The change as it would be stored: an update keeps the age, identity and status of the stored object. */
  #againstStore(change: Change): Change {
    const { kind, metadata } = subjectOf(change);
    const before = this.options.store.get(kind, metadata.namespace, metadata.name);
    if (!change.after) return { before: before ?? change.before };
    const { uid, creationTimestamp = before ? creationTimes.undated : creationTimes.proposed } = {
      ...metadata,
      ...before?.metadata,
    };
    const status = before?.status ?? {};
    return {
      before,
      after: { ...change.after, status, metadata: { ...metadata, creationTimestamp, ...(uid && { uid }) } },
    };
  }

  #ready(gateway: GatewayId): BaseLookup | undefined {
    try {
      return this.options.cache().ready(gateway);
    } catch (error) {
      return unknown(messageOf(error));
    }
  }

  /** The next views to refresh while nobody is waiting. */
  #lagging(): View[] {
    const cache = this.options.cache();
    const served = this.options.warm ? servedGateways(this.options.store, cache.setup.controller).keys() : [];
    const views: View[] = [];
    let size = 0;
    for (const gateway of new Set([...cache.gateways(), ...served])) {
      const view = this.#ready(gateway) ? undefined : cache.view(gateway);
      if (!view) continue;
      if (cache.hasFailedRound(view)) return [view];
      views.push(view);
      if ((size += view.objects.size) > objectsPerRefresh) break;
    }
    return views;
  }
}
