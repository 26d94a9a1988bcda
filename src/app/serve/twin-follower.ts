import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { imageVersion, isSameImage } from "../../adapters/cluster/images.js";
import type { TwinContainer, TwinPod } from "../../adapters/cluster/twin-pod.js";
import { messageOf } from "../../lib/errors.js";

/** All in milliseconds. */
export interface FollowTiming {
  readonly poll: number;
  /** For the old container to stop and the new one to translate. */
  readonly trial: number;
  /** The pause after a failure that did no harm, such as a pull. */
  readonly retry: number;
  /** The first and the longest pause after an image had to be taken back, which costs the replica its readiness. */
  readonly backOff: readonly [number, number];
}

const defaultTiming: FollowTiming = { poll: 1000, trial: 90_000, retry: 5000, backOff: [60_000, 3_600_000] };

export interface TwinState {
  readonly ready: boolean;
  readonly version?: string;
}

export interface FollowerOptions {
  readonly pod: Pick<TwinPod, "container" | "pull" | "setImage">;
  readonly controller: () => { readonly image?: string; readonly version?: string };
  readonly twin: () => TwinState;
  /** Runs `work` while no other replica runs its own. */
  readonly exclusively: (work: () => Promise<void>, signal: AbortSignal) => Promise<void>;
  readonly log: Pick<Logger, "info" | "warn">;
  readonly timing?: FollowTiming;
}

/** `following` is the time between an upgrade of the controller and the twin's, and `failed` a try that did not work. */
export type FollowState = "current" | "following" | "failed";

class ImageReverted extends Error {}

/** Keeps the sidecar twin on the controller's image: it has the image pulled, then waits for its turn, then changes to it. */
export class TwinFollower {
  readonly #stop = new AbortController();
  readonly #running: Promise<void>;
  readonly #timing: FollowTiming;
  /** The twin's image, once the pod has been read. */
  #image: string | undefined;
  #failure: { readonly image: string; readonly reason: string; retryAt: number; reverts: number } | undefined;

  constructor(private readonly options: FollowerOptions) {
    this.#timing = options.timing ?? defaultTiming;
    this.#running = this.#run();
  }

  get state(): FollowState {
    const wanted = this.#wanted();
    if (wanted === undefined) return "current";
    return this.#failure?.image === wanted ? "failed" : "following";
  }

  /** As the twin says, or else as its image's tag does. */
  get version(): string | undefined {
    return this.options.twin().version ?? imageVersion(this.#image);
  }

  close(): Promise<void> {
    this.#stop.abort();
    return this.#running;
  }

  /** The controller's image, if the twin needs it. An image of the same version is kept: the operator chose it. */
  #wanted(): string | undefined {
    const { image, version } = this.options.controller();
    if (image === undefined || (this.#image !== undefined && isSameImage(image, this.#image))) return undefined;
    return version !== undefined && version === this.version ? undefined : image;
  }

  async #run(): Promise<void> {
    while (!this.#stop.signal.aborted) {
      const image = this.#wanted();
      if (image !== this.#failure?.image) this.#failure = undefined;
      if (image !== undefined && performance.now() >= (this.#failure?.retryAt ?? 0))
        await this.#follow(image).catch((error: unknown) => this.#failed(image, error));
      await this.#pause().catch(() => undefined);
    }
  }

  async #follow(image: string): Promise<void> {
    const { pod, exclusively } = this.options;
    this.#image = (await pod.container()).image;
    if (this.#wanted() !== image) return;
    const pull = await pod.pull(image);
    if (pull.state === "failed") throw new Error(pull.reason);
    if (pull.state === "done") await exclusively(() => this.#change(image), this.#stop.signal);
  }

  /** Ends only when the pod is ready again, or has had its time, so that the next replica does not restart too soon. */
  async #change(image: string): Promise<void> {
    if (this.#wanted() !== image) return;
    const { pod, log } = this.options;
    const before = await pod.container();
    log.info({ from: before.image, to: image }, "changing the twin's image to the controller's");
    await pod.setImage(image);
    const works = await this.#comesUp(before);
    if (works) this.#image = image;
    else await this.#revert(before.image);
    await this.#waitFor(({ podReady }) => podReady);
    if (!works) throw new ImageReverted("the twin did not start with it, and has its last image again");
    log.info({ image }, "the twin follows the controller");
  }

  async #comesUp({ restarts: before }: TwinContainer): Promise<boolean> {
    const hasCrashed = ({ restarts }: TwinContainer): boolean => restarts > before + 1;
    const translates = ({ restarts, running }: TwinContainer): boolean =>
      restarts > before && running && this.options.twin().ready;
    const last = await this.#waitFor((container) => hasCrashed(container) || translates(container));
    return last !== undefined && translates(last);
  }

  /** Insists, since a twin that keeps exiting keeps the pod out of the Service. */
  async #revert(image: string): Promise<void> {
    const { pod, log } = this.options;
    for (; ; await this.#pause()) {
      try {
        return await pod.setImage(image);
      } catch (error) {
        log.warn({ image, reason: messageOf(error) }, "cannot give the twin its last image again");
      }
    }
  }

  /** The container once it meets `condition`, or nothing if it does not in time. */
  async #waitFor(condition: (container: TwinContainer) => boolean): Promise<TwinContainer | undefined> {
    for (const end = performance.now() + this.#timing.trial; performance.now() < end;) {
      await this.#pause();
      const container = await this.options.pod.container().catch(() => undefined);
      if (container && condition(container)) return container;
    }
    return undefined;
  }

  #failed(image: string, error: unknown): void {
    if (this.#stop.signal.aborted) return;
    const { retry, backOff } = this.#timing;
    const [reason, reverts] = [messageOf(error), this.#failure?.reverts ?? 0];
    const reverted = error instanceof ImageReverted;
    if (reverted || reason !== this.#failure?.reason)
      this.options.log.warn({ image, reason }, "the twin cannot follow the controller");
    const pause = reverted ? Math.min(backOff[0] * 2 ** reverts, backOff[1]) : retry;
    this.#failure = { image, reason, retryAt: performance.now() + pause, reverts: reverts + Number(reverted) };
  }

  #pause(): Promise<void> {
    return sleep(this.#timing.poll, undefined, { signal: this.#stop.signal });
  }
}
