import { createHash } from "node:crypto";
import { briefly } from "../../envoy/rejections.js";
import { FairQueue } from "../../lib/fair-queue.js";
import { memoised } from "../../lib/memo.js";
import type { EnvoyAnswer, RealEnvoy } from "../ports.js";

/** Each run takes a core and some tens of megabytes. */
const mostAtOnce = 2;

const mostKept = 2_000;

/** The rules miss little in what Envoy Gateway makes, so in a burst of routes only this many wait. A patch always does. */
const mostWaiting = 16;

export interface Asking {
  /** That of the Envoy which the answer must come from. */
  readonly build: string;
  readonly tenant: string;
  readonly isPatch: boolean;
  readonly signal: AbortSignal;
}

interface Waiter {
  readonly tenant: string;
  readonly start: () => void;
}

/** One Envoy's answers by content, and its queue, in which namespaces take turns. */
class Answers {
  readonly #cache = new Map<string, EnvoyAnswer>();
  readonly #queue = new FairQueue<Waiter>(({ tenant }) => tenant);
  #running = 0;

  constructor(private readonly envoy: RealEnvoy) {}

  async ask(bootstrap: string, { build, tenant, isPatch, signal }: Asking): Promise<EnvoyAnswer> {
    const key = createHash("sha256").update(`${build}\n${bootstrap}`).digest("base64");
    const known = this.#cache.get(key);
    if (known) return known;
    if (!isPatch && this.#queue.size >= mostWaiting) return { kind: "unavailable", reason: "Envoy is busy" };
    if (!(await this.#turn(tenant, signal))) return { kind: "unavailable", reason: "Envoy did not answer in time" };
    try {
      return this.#cache.get(key) ?? this.#kept(key, build, await this.envoy.validate(bootstrap, signal));
    } finally {
      const next = this.#queue.take();
      if (next) next.start();
      else this.#running--;
    }
  }

  #turn(tenant: string, signal: AbortSignal): Promise<boolean> | boolean {
    if (signal.aborted) return false;
    if (this.#running < mostAtOnce) return ++this.#running > 0;
    return new Promise((resolve) => {
      const leave = (): void => {
        this.#queue.remove(waiter);
        resolve(false);
      };
      const start = (): void => {
        signal.removeEventListener("abort", leave);
        resolve(true);
      };
      const waiter = { tenant, start };
      signal.addEventListener("abort", leave, { once: true });
      this.#queue.push(waiter);
    });
  }

  #kept(key: string, build: string, given: EnvoyAnswer): EnvoyAnswer {
    if (given.kind === "unavailable") return given;
    if (given.build !== build) return { kind: "unavailable", reason: "Envoy was replaced by another meanwhile" };
    const answer = given.kind === "loads" ? given : { ...given, text: briefly(given.text) };
    const [oldest = ""] = this.#cache.keys();
    if (this.#cache.size >= mostKept) this.#cache.delete(oldest);
    this.#cache.set(key, answer);
    return answer;
  }
}

const answersOf = memoised((envoy: RealEnvoy) => new Answers(envoy));

/** The text of an answer no longer quotes whole messages. It is yet to be redacted for its reader. */
export type Ask = (bootstrap: string) => Promise<EnvoyAnswer>;

export const asker =
  (envoy: RealEnvoy, asking: Asking): Ask =>
  (bootstrap) =>
    answersOf(envoy).ask(bootstrap, asking);
