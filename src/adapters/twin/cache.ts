import type { FalseCondition } from "../../kube/condition.js";
import type { Controller } from "../../kube/controller.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import type { Change } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { messageOf } from "../../lib/errors.js";
import type { Release } from "../../release/release.js";
import type { BaseLookup, WhatIf } from "../../review/ports.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { newConditions } from "./conditions.js";
import type { Decoded } from "./discovery/decode.js";
import { TwinDown } from "./supervisor.js";
import type { Translate, Translation } from "./translator.js";
import { mayAlter } from "./view/relevance.js";
import { sameView, viewOf, type View } from "./view/view.js";

/** All that a translation depends on, besides its view. */
export interface Setup extends Pick<Release, "schema" | "crds"> {
  readonly controller: Controller;
  /** Of the twin, or else of the release that it is taken to run. */
  readonly version: string;
  readonly build: string;
}

interface Translated {
  readonly view: View;
  readonly translation: Translation;
}

interface Entry {
  /** The view of the stored objects, until a change may have altered it. */
  latest?: View;
  stored?: Translated;
  /** The last what-if. What was admitted is usually stored next, and then needs no round of its own. */
  proposed?: Translated;
  /** The last base that could be translated. */
  decoded?: Decoded;
  /** Rounds in a row that ended without an answer. */
  failedRounds: number;
  /** Set after the second: a stored object may be what brings the twin down, and other gateways need it. */
  backoff?: { readonly until: number; readonly reason: string };
}

const backoffMs = 15_000;

export const absent: BaseLookup = { kind: "absent" };
export const unknown = (reason: string): BaseLookup => ({ kind: "unknown", reason });
export const found = (config: Snapshot, conditions?: readonly FalseCondition[]): BaseLookup => ({
  kind: "found",
  base: { config, origin: "twin", conditions },
});

/** There is no translation of a gateway that is not served. */
export const lookupOf = (translation: Translation | undefined): BaseLookup =>
  !translation
    ? absent
    : "failure" in translation
      ? translation.failure
      : found(translation.config, translation.conditions);

export function whatIfOf(before: Translation | undefined, after: Translation | undefined): WhatIf {
  const conditions = newConditions(before?.conditions ?? [], after?.conditions ?? []);
  return { before: lookupOf(before), after: lookupOf(after), ...(conditions.length > 0 && { conditions }) };
}

/** The base of each gateway under one setup. A base is valid for exactly the view it came from. */
export class BaseCache {
  readonly #entries = new Map<GatewayId, Entry>();

  constructor(
    private readonly store: ObjectStore,
    readonly setup: Setup,
    readonly translate: Translate,
  ) {}

  gateways(): GatewayId[] {
    return [...this.#entries.keys()];
  }

  /** How many bases may be behind the stored objects. */
  get lagging(): number {
    return [...this.#entries.values()].filter(({ latest, stored }) => !latest || latest !== stored?.view).length;
  }

  /** Takes each change to the stored objects, and says whether a base may now be behind. */
  notice(change: Change): boolean {
    const altered = [...this.#entries.values()].filter(({ latest }) => latest && mayAlter(change, latest));
    for (const entry of altered) entry.latest = undefined;
    return altered.length > 0;
  }

  /** Of the stored objects. Throws InvalidObject. */
  view(gateway: GatewayId): View | undefined {
    const entry = this.#entries.get(gateway) ?? { failedRounds: 0 };
    if (entry.latest) return entry.latest;
    const view = viewOf(gateway, this.store, this.setup.controller, this.setup.crds);
    if (!view) return void this.#entries.delete(gateway);
    if (entry.stored && sameView(view, entry.stored.view)) entry.stored = { ...entry.stored, view };
    this.#entries.set(gateway, entry);
    return (entry.latest = view);
  }

  viewWith(gateway: GatewayId, changes: readonly Change[]): View | undefined {
    return viewOf(gateway, this.store, this.setup.controller, this.setup.crds, changes);
  }

  /** False only if the changes are certain to leave the gateway as it is. */
  mayAlter(changes: readonly Change[], gateway: GatewayId): boolean {
    try {
      const view = changes.length > 0 ? this.view(gateway) : undefined;
      return changes.some((change) => !view || mayAlter(change, view));
    } catch {
      // The round runs into the same error, and reports it.
      return true;
    }
  }

  /** The current base, unless it takes a round. */
  ready(gateway: GatewayId): BaseLookup | undefined {
    const view = this.view(gateway);
    if (!view) return absent;
    const { stored, backoff } = this.#entry(view);
    if (stored?.view === view) return lookupOf(stored.translation);
    return backoff && performance.now() < backoff.until ? this.outdated(gateway, backoff.reason) : undefined;
  }

  /** The best there is when no current base can be had. */
  outdated(gateway: GatewayId, reason: string): BaseLookup {
    const config = this.#entries.get(gateway)?.decoded?.config;
    if (!config) return unknown(reason);
    return {
      kind: "found",
      base: { config, origin: "twin", caveat: `a config that predates the latest changes (${reason})` },
    };
  }

  /** Whether this view had better have a round to itself. */
  hasFailedRound(view: View): boolean {
    return this.#entry(view).failedRounds > 0;
  }

  decoded(view: View): Decoded | undefined {
    return this.#entry(view).decoded;
  }

  /** Takes results of `view`, and keeps their bases. */
  async bases(views: readonly (View | undefined)[]): Promise<(Translation | undefined)[]> {
    const backoff = views.map((view) => view && this.#entry(view).backoff).find((backoff) => backoff !== undefined);
    if (backoff && performance.now() < backoff.until) throw new Error(backoff.reason);
    const known = await this.#translated(views).catch((error: unknown) => {
      if (!(error instanceof TwinDown))
        for (const view of views) if (view) this.#noteFailedRound(view, messageOf(error));
      throw error;
    });
    for (const stored of known.filter((one) => one !== undefined)) {
      const entry = Object.assign(this.#entry(stored.view), { stored, failedRounds: 0, backoff: undefined });
      if ("config" in stored.translation) entry.decoded = stored.translation;
      if (entry.latest && sameView(entry.latest, stored.view)) entry.latest = stored.view;
    }
    return known.map((one) => one?.translation);
  }

  /** Takes results of `viewWith`. */
  async proposals(views: readonly (View | undefined)[]): Promise<(Translation | undefined)[]> {
    const known = await this.#translated(views);
    for (const proposed of known) if (proposed) this.#entry(proposed.view).proposed = proposed;
    return known.map((one) => one?.translation);
  }

  async #translated(views: readonly (View | undefined)[]): Promise<(Translated | undefined)[]> {
    const translations = new Map<View, Translation | undefined>();
    for (const view of views.filter((view) => view !== undefined)) {
      const { stored, proposed } = this.#entry(view);
      translations.set(view, [stored, proposed].find((known) => known && sameView(known.view, view))?.translation);
    }
    const missing = [...translations.keys()].filter((view) => !translations.get(view));
    const fresh = await this.translate(missing.map((view) => ({ view, previous: this.decoded(view) })));
    missing.forEach((view, index) => translations.set(view, fresh[index]));
    return views.map((view) => {
      const translation = view && translations.get(view);
      return view && translation && { view, translation };
    });
  }

  #noteFailedRound(view: View, reason: string): void {
    const entry = this.#entry(view);
    if (++entry.failedRounds > 1) entry.backoff = { until: performance.now() + backoffMs, reason };
  }

  /** Nothing is kept for a gateway that is only proposed, or was deleted during its round. */
  #entry({ gateway }: View): Entry {
    return this.#entries.get(gateway) ?? { failedRounds: 0 };
  }
}
