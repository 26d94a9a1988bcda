import type { KubeApi, Resource } from "../../adapters/cluster/api.js";
import { hasStatus } from "../../adapters/cluster/errors.js";
import { nameOf, qualifiedName, type KubeObject } from "../../kube/object.js";
import { equal, stringAt, type JsonObject } from "../../lib/json.js";
import { managedBy, reportName, reportOn, resultsIn, source } from "./report.js";

export type ReportApi = Pick<KubeApi, "served" | "list" | "create" | "update" | "delete">;

/** How long a report that someone else edited or deleted, or a CRD that was just installed, can go unnoticed. */
const relistMilliseconds = 60_000;

const reportId = (subject: KubeObject): string => qualifiedName(subject.metadata.namespace, reportName(subject));

/** Keeps the reports of one kind, and writes one only when it would say something new. */
export class ReportWriter {
  /** Absent where the CRD is not installed. */
  #reports?: Map<string, KubeObject>;
  #listedAt = -Infinity;

  constructor(
    private readonly api: ReportApi,
    private readonly resource: Resource & { readonly kind: string },
  ) {}

  /** Call it before each round of `write`. */
  async refresh(now: number): Promise<void> {
    if (now - this.#listedAt >= relistMilliseconds) await this.#relist(now);
  }

  /** Deletes the reports on all other objects. */
  async keepOnly(subjects: readonly KubeObject[]): Promise<void> {
    const wanted = new Set(subjects.map(reportId));
    for (const [id, { metadata }] of this.#reports ?? []) {
      if (wanted.has(id)) continue;
      await this.api.delete(this.resource, metadata.namespace, metadata.name);
      this.#reports?.delete(id);
    }
  }

  /** Absent where there is no report, or it is about an earlier object of that name. */
  resultsOn(subject: KubeObject): JsonObject[] | undefined {
    const report = this.#reports?.get(reportId(subject));
    return report && stringAt(report, "scope", "uid") === subject.metadata.uid ? resultsIn(report) : undefined;
  }

  async write(subject: KubeObject, results: readonly JsonObject[], now: number, status?: JsonObject): Promise<void> {
    if (!this.#reports) return;
    const existing = this.#reports.get(reportId(subject));
    if (equal(results, this.resultsOn(subject)) && equal(status, existing?.status)) return;
    const { apiVersion, kind } = this.resource;
    const fresh = reportOn(subject, results, now);
    const metadata = { ...existing?.metadata, ...fresh.metadata };
    const report = { ...fresh, apiVersion, kind, metadata, ...(status && { status }) };
    try {
      this.#reports.set(nameOf(report), await this.api[existing ? "update" : "create"](this.resource, report));
    } catch (error) {
      if (hasStatus(error, 404) || hasStatus(error, 409)) this.#listedAt = -Infinity;
      throw error;
    }
  }

  async #relist(now: number): Promise<void> {
    const { api, resource } = this;
    const installed = (await api.served(resource))?.apiVersion === resource.apiVersion;
    const found = installed ? await api.list(resource, { labelSelector: `${managedBy}=${source}` }) : undefined;
    this.#reports = found && new Map(found.map((report) => [nameOf(report), report]));
    this.#listedAt = now;
  }
}
