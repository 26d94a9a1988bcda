import { hasStatus } from "../../adapters/cluster/errors.js";
import type { Finding } from "../../findings/finding.js";
import type { KubeObject } from "../../kube/object.js";
import { equal, numberAt, type JsonObject } from "../../lib/json.js";
import type { PolicyStatus } from "../status/policy.js";
import { eventOn, events, problemsIn } from "./event.js";
import { patchReports } from "./patch-report.js";
import { ReportWriter, type ReportApi } from "./report-writer.js";
import { reports, resultsOf } from "./report.js";

export type PublisherApi = ReportApi;

/** A quota or a missing right that stops one kind of write must not stop the others. */
async function allOf(writes: readonly Promise<void>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(writes)) if (outcome.status === "rejected") throw outcome.reason;
}

/** Writes reports and Events, and only when they would say something new. One serves one term of leadership. */
export class Publisher {
  readonly #own: ReportWriter;
  readonly #open: ReportWriter;
  /** By the object's uid. */
  readonly #announced = new Map<string | undefined, readonly JsonObject[]>();

  constructor(private readonly api: PublisherApi) {
    this.#own = new ReportWriter(api, patchReports);
    this.#open = new ReportWriter(api, { ...reports, kind: "Report" });
  }

  /** Call it before each round of `publish`. */
  async refresh(now: number): Promise<void> {
    await allOf([this.#own.refresh(now), this.#open.refresh(now)]);
  }

  /** Deletes the reports on all other objects. */
  async keepOnly(objects: readonly KubeObject[]): Promise<void> {
    const uids = new Set(objects.map(({ metadata }) => metadata.uid));
    for (const uid of this.#announced.keys()) if (!uids.has(uid)) this.#announced.delete(uid);
    await allOf([this.#own.keepOnly(objects), this.#open.keepOnly(objects)]);
  }

  async publish(object: KubeObject, findings: readonly Finding[], now: number, status?: PolicyStatus): Promise<void> {
    const results = resultsOf(findings);
    const reported = this.#own.resultsOn(object) ?? this.#open.resultsOn(object);
    const before = this.#announced.get(object.metadata.uid) ?? (reported && problemsIn(reported));
    const observedGeneration = numberAt(object, "metadata", "generation") ?? 0;
    await allOf([
      this.#announce(object, problemsIn(results), before, now),
      this.#own.write(object, results, now, { observedGeneration, ...(status && { state: status.state }) }),
      this.#open.write(object, results, now),
    ]);
  }

  /** `before` is absent when nothing tells what an earlier leader announced. */
  async #announce(
    object: KubeObject,
    problems: readonly JsonObject[],
    before: readonly JsonObject[] | undefined,
    now: number,
  ): Promise<void> {
    if (!equal(problems, before ?? [])) {
      const event = eventOn(object, problems, now);
      await this.api.create(events, event).catch(async (error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
        const metadata = { ...event.metadata, name: `${event.metadata.name}-${now}` };
        // A problem that went away and came back is news, though an old Event has its words.
        if (before) await this.api.create(events, { ...event, metadata });
      });
    }
    this.#announced.set(object.metadata.uid, problems);
  }
}
