import type { ReviewOptions } from "../checks/context.js";
import type { Premise } from "../findings/premises.js";
import type { MayDo } from "../kube/access.js";
import type { FalseCondition } from "../kube/condition.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { Change, KubeObject } from "../kube/object.js";
import type { JsonObject } from "../lib/json.js";
import type { Environment } from "../patch/environment.js";
import type { Release } from "../release/release.js";
import type { Proxies } from "../xds/proxy.js";
import type { ResourceType } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";

/** One gateway's config before any patch policy. */
export interface Base {
  /** The same object for as long as the config is unchanged: replays are cached on it. */
  readonly config: Snapshot;
  /** `dump` is a live proxy's config, which the stored policies have already patched. */
  readonly origin: "twin" | "file" | "dump" | "history";
  /** Types that the source says nothing about, so that a missing name proves nothing. */
  readonly unlisted?: readonly ResourceType[];
  /** The bootstrap that came with it, for when no proxy gives one. */
  readonly bootstrap?: JsonObject;
  /** Set when the config may be out of date, such as "the last known good state, 12 minutes old". */
  readonly caveat?: string;
  /** The parts that the caveat is about, where it is not about all. */
  readonly unsettled?: readonly Premise[];
  /** Those that Envoy Gateway sets on the gateway's objects. Only the twin knows them. */
  readonly conditions?: readonly FalseCondition[];
}

/**
 * Envoy Gateway itself publishes no more config for the gateway: it does not accept the Gateway, its translation fails,
 * or it panics. Never the result of a timeout of ours, or of a stand-in.
 */
export interface Stopped {
  readonly kind: "stopped";
  /** Envoy Gateway's own words. They can name any object of the gateway, so other tenants' too. */
  readonly reason: string;
  /** Set when it only lacks this object, such as `EnvoyProxy shop/tuned`, which the same apply may still bring. */
  readonly missing?: string;
  /** The twin has to restart after it, so it is too costly to try again with fields taken back. */
  readonly restarts?: boolean;
}

/** "Unknown" is an answer of its own, never an empty config. `absent` means that Envoy Gateway serves no such gateway. */
export type BaseLookup =
  | { readonly kind: "found"; readonly base: Base }
  | { readonly kind: "absent" }
  | Stopped
  | { readonly kind: "unknown"; readonly reason: string };

export interface WhatIf {
  readonly before: BaseLookup;
  readonly after: BaseLookup;
  /** Those that the changes newly cause, on any object of the gateway. None comes from a stand-in. */
  readonly conditions?: readonly FalseCondition[];
}

/** Neither method rejects: a failure, or a `signal` that fires first, gives `unknown` at once. */
export interface BaseSource {
  current(gateway: GatewayId, signal: AbortSignal): Promise<BaseLookup>;
  /** Each gateway's base without and with `changes`, from one view of the stored objects. Patch policies are never among them. */
  whatIf(
    changes: readonly Change[],
    gateways: readonly GatewayId[],
    signal: AbortSignal,
  ): Promise<ReadonlyMap<GatewayId, WhatIf>>;
}

/** Never rejects. */
export interface ProxySource {
  current(gateway: GatewayId, signal: AbortSignal): Promise<Proxies>;
}

/** Envoy gave no opinion, because it is absent, late or out of resources. `reason` is fit to show to anyone. */
export interface Unavailable {
  readonly kind: "unavailable";
  readonly reason: string;
}

/** `build` is what `envoy --version` prints, such as `6eb0d2d9…/1.39.3/Clean/RELEASE/BoringSSL`. */
export type EnvoyIdentity = { readonly kind: "found"; readonly build: string } | Unavailable;

/** `text` is Envoy's own, and can quote any of the config. `build` is that of the Envoy that gave this very answer. */
export type EnvoyAnswer =
  | { readonly kind: "loads"; readonly build: string }
  | {
      readonly kind: "refused" | "aborted";
      readonly build: string;
      readonly text: string;
      readonly isSegfault?: boolean;
    }
  | Unavailable;

/** A real Envoy. Neither method rejects: a failure, or a `signal` that fires first, gives `unavailable` at once. */
export interface RealEnvoy {
  /** Called in every review that may ask, so it should answer from memory. */
  identify(signal: AbortSignal): Promise<EnvoyIdentity>;
  /** Runs `envoy --mode validate` on a bootstrap in JSON. The caller caches, and bounds the calls under way. */
  validate(bootstrap: string, signal: AbortSignal): Promise<EnvoyAnswer>;
}

/** Stored objects that may be out of date. The controller's settings count as the kind `EnvoyGateway`. */
export interface Staleness {
  readonly kinds: readonly string[];
  /** Fit to show to the author of a change. */
  readonly reason: string;
}

/** All that a review may know. */
export interface World extends Environment {
  readonly bases: BaseSource;
  readonly proxies: ProxySource;
  /** For a second opinion. Answers are cached on this object, so it should outlive a review. */
  readonly envoy?: RealEnvoy;
  readonly options: ReviewOptions;
  /** Milliseconds since the epoch. */
  readonly now: number;
  readonly staleness?: Staleness;
  /** Where `release` is only assumed, the others that it may be. */
  readonly otherReleases?: readonly Release[];
  /** Absent where there is no API server to ask. */
  readonly mayDo?: MayDo;
  /** When a stored object that may alter each part of a gateway's config last changed. Proxies lag behind that for a moment. */
  readonly changedAt?: (gateway: GatewayId) => ReadonlyMap<Premise, number>;
  /**
   * Waits until `objects` has all that is stored of these kinds, and gives what has changed of the world. Undefined
   * means that it was current already. Never rejects.
   */
  readonly catchUp?: (kinds: readonly string[], signal: AbortSignal) => Promise<Partial<World> | undefined>;
  /** Those of `objects` that are only about to be created, so that no proxy has seen them. */
  readonly pending?: ReadonlySet<KubeObject>;
  /** The bases without the commit, where it alters them. */
  readonly storedBases?: BaseSource;
  /** The other changes of the commit, which `objects` and the bases already hold. */
  readonly alongside?: readonly Change[];
  /** Awaited during long simulations, so that a server can answer others meanwhile. */
  readonly pause?: () => Promise<void>;
}
