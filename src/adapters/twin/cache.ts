import type { Controller } from "../../kube/controller.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import type { Change } from "../../kube/object.js";
import { withChanges, type ObjectStore } from "../../kube/store.js";
import { messageOf } from "../../lib/errors.js";
import type { BaseLookup } from "../../review/ports.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { Reading } from "./discovery/decode.js";
import { TwinDown } from "./supervisor.js";
import type { Translate, Translation } from "./translator.js";
import { mayAlter } from "./view/relevance.js";
import { sameScene, sceneOf, type Scene } from "./view/view.js";

interface Known {
  readonly scene: Scene;
  readonly translation: Translation;
}

interface Entry {
  /** The scene of the stored objects, until a change may have altered it. */
  latest?: Scene;
  stored?: Known;
  /** The last what-if. What was admitted is usually stored next, and then needs no round of its own. */
  proposed?: Known;
  /** The last base that could be translated. */
  reading?: Reading;
  /** Rounds in a row that ended without an answer. */
  losses: number;
  /** Set after the second: a stored object may be what brings the twin down, and other gateways need it. */
  rest?: { readonly until: number; readonly reason: string };
}

const restMs = 15_000;

export const absent: BaseLookup = { kind: "absent" };
export const unknown = (reason: string): BaseLookup => ({ kind: "unknown", reason });
export const found = (config: Snapshot): BaseLookup => ({ kind: "found", base: { config, origin: "twin" } });

const lookupOf = (translation: Translation): BaseLookup =>
  "failure" in translation ? unknown(translation.failure) : found(translation.config);

/** The base of each gateway under one set of controller settings. A base is valid for exactly the scene it came from. */
export class BaseCache {
  readonly #entries = new Map<GatewayId, Entry>();

  constructor(
    private readonly store: ObjectStore,
    readonly controller: Controller,
    readonly translate: Translate,
  ) {}

  gateways(): GatewayId[] {
    return [...this.#entries.keys()];
  }

  /** How many bases may be behind the stored objects. */
  get lagging(): number {
    return [...this.#entries.values()].filter(({ latest, stored }) => !latest || latest !== stored?.scene).length;
  }

  /** Takes each change to the stored objects, and says whether a base may now be behind. */
  notice(change: Change): boolean {
    const altered = [...this.#entries.values()].filter(({ latest }) => latest && mayAlter(change, latest));
    for (const entry of altered) entry.latest = undefined;
    return altered.length > 0;
  }

  /** Of the stored objects. Throws InvalidObject. */
  scene(gateway: GatewayId): Scene | undefined {
    const entry = this.#entries.get(gateway) ?? { losses: 0 };
    if (entry.latest) return entry.latest;
    const scene = sceneOf(gateway, this.store, this.controller);
    if (!scene) return void this.#entries.delete(gateway);
    if (entry.stored && sameScene(scene, entry.stored.scene)) entry.stored = { ...entry.stored, scene };
    this.#entries.set(gateway, entry);
    return (entry.latest = scene);
  }

  sceneWith(gateway: GatewayId, changes: readonly Change[]): Scene | undefined {
    return sceneOf(gateway, withChanges(this.store, changes), this.controller);
  }

  /** The current base, unless it takes a round. */
  ready(gateway: GatewayId): BaseLookup | undefined {
    const scene = this.scene(gateway);
    if (!scene) return absent;
    const { stored, rest } = this.#entry(scene);
    if (stored?.scene === scene) return lookupOf(stored.translation);
    return rest && performance.now() < rest.until ? this.outdated(gateway, rest.reason) : undefined;
  }

  /** The best there is when no current base can be had. */
  outdated(gateway: GatewayId, reason: string): BaseLookup {
    const config = this.#entries.get(gateway)?.reading?.config;
    if (!config) return unknown(reason);
    return { kind: "found", base: { config, origin: "twin", caveat: `it predates the latest changes (${reason})` } };
  }

  /** Whether this scene had better have a round to itself. */
  isSuspect(scene: Scene): boolean {
    return this.#entry(scene).losses > 0;
  }

  reading(scene: Scene): Reading | undefined {
    return this.#entry(scene).reading;
  }

  /** Takes results of `scene`, and keeps their bases. */
  async bases(scenes: readonly (Scene | undefined)[]): Promise<BaseLookup[]> {
    const rest = scenes.map((scene) => scene && this.#entry(scene).rest).find((rest) => rest !== undefined);
    if (rest && performance.now() < rest.until) throw new Error(rest.reason);
    const known = await this.#know(scenes).catch((error: unknown) => {
      if (!(error instanceof TwinDown)) for (const scene of scenes) if (scene) this.#lost(scene, messageOf(error));
      throw error;
    });
    for (const stored of known.filter((one) => one !== undefined)) {
      const entry = Object.assign(this.#entry(stored.scene), { stored, losses: 0, rest: undefined });
      if ("config" in stored.translation) entry.reading = stored.translation;
      if (entry.latest && sameScene(entry.latest, stored.scene)) entry.latest = stored.scene;
    }
    return known.map((one) => (one ? lookupOf(one.translation) : absent));
  }

  /** Takes results of `sceneWith`. */
  async proposals(scenes: readonly (Scene | undefined)[]): Promise<BaseLookup[]> {
    const known = await this.#know(scenes);
    for (const proposed of known) if (proposed) this.#entry(proposed.scene).proposed = proposed;
    return known.map((one) => (one ? lookupOf(one.translation) : absent));
  }

  async #know(scenes: readonly (Scene | undefined)[]): Promise<(Known | undefined)[]> {
    const translations = new Map<Scene, Translation | undefined>();
    for (const scene of scenes.filter((scene) => scene !== undefined)) {
      const { stored, proposed } = this.#entry(scene);
      translations.set(scene, [stored, proposed].find((known) => known && sameScene(known.scene, scene))?.translation);
    }
    const missing = [...translations.keys()].filter((scene) => !translations.get(scene));
    const fresh = await this.translate(missing.map((scene) => ({ scene, previous: this.reading(scene) })));
    missing.forEach((scene, index) => translations.set(scene, fresh[index]));
    return scenes.map((scene) => {
      const translation = scene && translations.get(scene);
      return scene && translation && { scene, translation };
    });
  }

  #lost(scene: Scene, reason: string): void {
    const entry = this.#entry(scene);
    if (++entry.losses > 1) entry.rest = { until: performance.now() + restMs, reason };
  }

  /** Nothing is kept for a gateway that is only proposed, or was deleted during its round. */
  #entry({ gateway }: Scene): Entry {
    return this.#entries.get(gateway) ?? { losses: 0 };
  }
}
