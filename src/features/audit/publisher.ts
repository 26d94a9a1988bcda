import type { KubeApi } from "../../adapters/cluster/api.js";
import { hasStatus } from "../../adapters/cluster/errors.js";
import type { Finding } from "../../findings/finding.js";
import { nameOf, qualifiedName, type KubeObject } from "../../kube/object.js";
import { equal, stringAt, type JsonObject } from "../../lib/json.js";
import { eventOn, events, troublesIn } from "./event.js";
import { managedBy, reportName, reportOn, reports, resultsIn, resultsOf, source } from "./report.js";

export type PublisherApi = Pick<KubeApi, "served" | "list" | "create" | "update" | "delete">;

/** How long a report that someone else edited or deleted, or a CRD that was just installed, can go unnoticed. */
const relistMilliseconds = 60_000;

const reportId = (policy: KubeObject): string => qualifiedName(policy.metadata.namespace, reportName(policy));

/** Writes reports and Events, and only when they would say something new. One serves one term of leadership. */
export class Publisher {
  /** Absent where the CRD is not installed. */
  #reports?: Map<string, KubeObject>;
  #listedAt = -Infinity;
  /** By the policy's uid. */
  readonly #announced = new Map<string | undefined, readonly JsonObject[]>();

  constructor(private readonly api: PublisherApi) {}

  /** Call it before each round of `publish`. It also deletes the reports of policies that are gone. */
  async tidy(policies: readonly KubeObject[], now: number): Promise<void> {
    const uids = new Set(policies.map(({ metadata }) => metadata.uid));
    for (const uid of this.#announced.keys()) if (!uids.has(uid)) this.#announced.delete(uid);
    if (now - this.#listedAt >= relistMilliseconds) await this.#relist(now);
    const wanted = new Set(policies.map(reportId));
    for (const [id, { metadata }] of this.#reports ?? []) {
      if (wanted.has(id)) continue;
      await this.api.delete(reports, metadata.namespace, metadata.name);
      this.#reports?.delete(id);
    }
  }

  async publish(policy: KubeObject, findings: readonly Finding[], now: number): Promise<void> {
    const results = resultsOf(findings);
    const report = this.#reports?.get(reportId(policy));
    const reported = report && stringAt(report, "scope", "uid") === policy.metadata.uid ? resultsIn(report) : undefined;
    const before = this.#announced.get(policy.metadata.uid) ?? (reported && troublesIn(reported));
    // A quota or a missing right that stops one kind of write must not stop the other.
    const outcomes = await Promise.allSettled([
      this.#announce(policy, troublesIn(results), before, now),
      equal(results, reported) ? undefined : this.#write(reportOn(policy, results, now), report),
    ]);
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  async #relist(now: number): Promise<void> {
    const installed = (await this.api.served(reports))?.apiVersion === reports.apiVersion;
    const found = installed ? await this.api.list(reports, { labelSelector: `${managedBy}=${source}` }) : undefined;
    this.#reports = found && new Map(found.map((report) => [nameOf(report), report]));
    this.#listedAt = now;
  }

  async #write(report: KubeObject, existing: KubeObject | undefined): Promise<void> {
    if (!this.#reports) return;
    const metadata = { ...existing?.metadata, ...report.metadata };
    try {
      const written = await this.api[existing ? "update" : "create"](reports, { ...report, metadata });
      this.#reports.set(nameOf(report), written);
    } catch (error) {
      if (hasStatus(error, 404) || hasStatus(error, 409)) this.#listedAt = -Infinity;
      throw error;
    }
  }

  /** `before` is absent when nothing tells what an earlier leader announced. */
  async #announce(
    policy: KubeObject,
    troubles: readonly JsonObject[],
    before: readonly JsonObject[] | undefined,
    now: number,
  ): Promise<void> {
    if (!equal(troubles, before ?? [])) {
      const event = eventOn(policy, troubles, now);
      await this.api.create(events, event).catch(async (error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
        const metadata = { ...event.metadata, name: `${event.metadata.name}-${now}` };
        // A trouble that went away and came back is news, though an old Event has its words.
        if (before) await this.api.create(events, { ...event, metadata });
      });
    }
    this.#announced.set(policy.metadata.uid, troubles);
  }
}
