import type { GatewayId } from "../../kube/gateway-id.js";
import type { KubeObject } from "../../kube/object.js";
import { equal } from "../../lib/json.js";
import type { World } from "../../review/ports.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { History } from "../history/index.js";
import { manifestOf, stateOf } from "../history/state.js";
import type { Observation } from "../status/policy.js";

const hour = 3_600_000;

/** A Gateway that was deleted by mistake may come back, and need its policies. */
const keptAfterDeletion = 24 * hour;

/** Keeps the history up to date, and spares it the work for a gateway that has not changed. */
export class Recorder {
  readonly #seen = new Map<GatewayId, { base: Snapshot; manifests: readonly KubeObject[] }>();
  readonly #recordedAt = new Map<GatewayId, number>();
  readonly #goneSince = new Map<GatewayId, number>();
  #tidiedAt = -Infinity;

  constructor(
    private readonly history: History,
    private readonly keep: number,
  ) {}

  /** Of the gateway's newest record, in milliseconds since the epoch. */
  recordedAt(gateway: GatewayId): number | undefined {
    return this.#recordedAt.get(gateway);
  }

  /** `observation` is of a gateway whose proxies have all accepted its config. */
  async record(observation: Observation, world: World): Promise<void> {
    const { gateway, replay, lookup } = observation;
    if (!replay || lookup.kind !== "found") return;
    const base = lookup.base.config;
    const manifests = replay.runs.map(({ policy }) => manifestOf(policy.object));
    const seen = this.#seen.get(gateway);
    if (seen?.base === base && equal(seen.manifests, manifests)) return;
    const state = await stateOf(observation, replay, world);
    const { head } = await this.history.record(state, { now: world.now, keep: this.keep });
    this.#seen.set(gateway, { base, manifests });
    if (head) this.#recordedAt.set(gateway, Date.parse(head.recordedAt));
  }

  /** Once an hour, learns what the history holds, and drops the records of gateways that are long gone. */
  async tidy(served: ReadonlySet<GatewayId>, now: number): Promise<void> {
    for (const gateway of this.#seen.keys()) if (!served.has(gateway)) this.#seen.delete(gateway);
    for (const gateway of served) this.#goneSince.delete(gateway);
    if (now - this.#tidiedAt < hour) return;
    await this.history.migrate();
    const heads = (await this.history.list()).flatMap(({ head }) => head ?? []);
    this.#tidiedAt = now;
    this.#seen.clear();
    this.#recordedAt.clear();
    for (const { gateway, recordedAt } of heads.toReversed()) this.#recordedAt.set(gateway, Date.parse(recordedAt));
    for (const gateway of this.#recordedAt.keys()) {
      if (served.has(gateway)) continue;
      const since = this.#goneSince.get(gateway) ?? now;
      this.#goneSince.set(gateway, since);
      if (now - since < keptAfterDeletion) continue;
      await this.history.prune(gateway, 0);
      this.#goneSince.delete(gateway);
    }
  }
}
