import { safeName } from "../../adapters/files/disk.js";
import { messageOf, type Finding } from "../../findings/finding.js";
import type { KubeObject } from "../../kube/object.js";
import { objectsAt, type JsonObject } from "../../lib/json.js";
import { oneLine } from "../../lib/text.js";
import { policyKind } from "../../patch/policy.js";
import { catalogue } from "../../review/catalogue.js";

export const reports = { apiVersion: "openreports.io/v1alpha1", plural: "reports" };

export const source = "patchwarden";

export const managedBy = "app.kubernetes.io/managed-by";

/** Keeps a report far below the API server's size limit. */
const maxResults = 100;

const outcomes = ["pass", "fail", "warn", "error", "skip"] as const;

const bySeverity = {
  error: { result: "fail", severity: "high" },
  warning: { result: "warn", severity: "medium" },
  info: { result: "pass", severity: "info" },
} as const;

const clean: JsonObject = {
  source,
  policy: "simulation",
  result: "pass",
  message: "the audit found nothing wrong with this policy",
};

function resultOf(finding: Finding): JsonObject {
  const category = finding.category;
  const { result, severity } = bySeverity[finding.severity];
  return {
    source,
    policy: finding.code,
    rule: catalogue[finding.code]?.title ?? finding.code,
    category,
    severity,
    // To OpenReports, "error" means that a check could not be made.
    result: category === "unverified" && result !== "pass" ? "error" : result,
    message: `${oneLine(finding.place)}: ${messageOf(finding)}`,
  };
}

/** A report's results, without their timestamps. */
export const resultsOf = (findings: readonly Finding[]): JsonObject[] =>
  findings.length === 0 ? [clean] : findings.slice(0, maxResults).map(resultOf);

export const resultsIn = (report: KubeObject): JsonObject[] =>
  objectsAt(report, "results").map(({ timestamp: _timestamp, ...result }) => result);

export function reportName({ kind, metadata }: KubeObject): string {
  const prefix = kind === policyKind ? `${source}-` : `${source}.${kind.toLowerCase()}.`;
  return prefix + (prefix.length + metadata.name.length <= 253 ? metadata.name : safeName(metadata.name));
}

export const referenceTo = ({ apiVersion, kind, metadata }: KubeObject): JsonObject => ({
  apiVersion,
  kind,
  name: metadata.name,
  uid: metadata.uid ?? "",
});

/** The object owns it, so that it goes with the object even when patchwarden is not running. */
export function reportOn(object: KubeObject, results: readonly JsonObject[], now: number): KubeObject {
  const namespace = object.metadata.namespace ?? "";
  const timestamp = { seconds: Math.floor(now / 1000), nanos: 0 };
  const count = (outcome: string): number => results.filter(({ result }) => result === outcome).length;
  return {
    apiVersion: reports.apiVersion,
    kind: "Report",
    metadata: {
      name: reportName(object),
      namespace,
      labels: { [managedBy]: source },
      ownerReferences: [referenceTo(object)],
    },
    source,
    scope: { ...referenceTo(object), namespace },
    summary: Object.fromEntries(outcomes.map((outcome) => [outcome, count(outcome)])),
    results: results.map((result) => ({ ...result, timestamp })),
  };
}
