import type { KubeApi } from "../../adapters/cluster/api.js";
import { hasStatus } from "../../adapters/cluster/errors.js";
import { nameOf, type KubeObject } from "../../kube/object.js";
import { numberAt, objectsAt, stringAt } from "../../lib/json.js";
import { policyOf } from "../../patch/policy.js";
import { patchReports } from "../audit/patch-report.js";
import { patchPolicies } from "../history/rollback.js";
import { programmedOf, states, type PolicyStatus } from "./policy.js";
import { fieldsOf, writerOf, type PolicySummary, type ReportedFinding } from "./summary.js";

const severities: Readonly<Record<string, string>> = { high: "error", medium: "warning" };

const findingsIn = (report: KubeObject): ReportedFinding[] =>
  objectsAt(report, "results")
    .filter((result) => result.category !== undefined)
    .map((result) => ({
      code: stringAt(result, "policy") ?? "",
      severity: severities[stringAt(result, "severity") ?? ""] ?? "info",
      message: stringAt(result, "message") ?? "",
    }));

const isAbout = (policy: KubeObject, report: KubeObject): boolean =>
  stringAt(report, "scope", "uid") === policy.metadata.uid &&
  numberAt(report, "status", "observedGeneration") === numberAt(policy, "metadata", "generation");

function statusOf(object: KubeObject, report: KubeObject | undefined): PolicyStatus {
  const policy = policyOf(object);
  const about = { policy: policy.id, gateway: policy.gateway, pods: [] };
  const state = states.find((state) => state === stringAt(report, "status", "state"));
  if (state) return { ...about, state, notes: [] };
  const programmed = programmedOf(policy);
  return programmed.kind === "no"
    ? { ...about, state: "failed", notes: [`Envoy Gateway reports it as ${programmed.reason}: see its status`] }
    : { ...about, state: "unknown", notes: ["there is no PatchReport on this version of it that you may read"] };
}

/** The policies as the audit last reported them. It needs rights in `namespace` alone, and reads no proxy. */
export async function reportedPolicies(
  api: Pick<KubeApi, "list">,
  namespace: string | undefined,
): Promise<Map<string, PolicySummary>> {
  const unlessUnreadable = (error: unknown): KubeObject[] => {
    if (hasStatus(error, 403) || hasStatus(error, 404)) return [];
    throw error;
  };
  const [policies, reports] = await Promise.all([
    api.list(patchPolicies, { namespace }),
    api.list(patchReports, { namespace }).catch(unlessUnreadable),
  ]);
  return new Map(
    policies.map((object) => {
      const report = reports.find((report) => isAbout(object, report));
      const summary = {
        fields: fieldsOf(policyOf(object)),
        writer: writerOf(object),
        findings: report && findingsIn(report),
      };
      return [nameOf(object), { ...statusOf(object, report), ...summary }];
    }),
  );
}
