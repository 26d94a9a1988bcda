import { pathOf, type KubeApi } from "../../adapters/cluster/api.js";
import { hasStatus } from "../../adapters/cluster/errors.js";
import { messageOf, type Finding } from "../../findings/finding.js";
import { commonCodes } from "../../guardrails/common.js";
import { apiGroup, type KubeObject } from "../../kube/object.js";
import { equal, numberAt, type JsonObject } from "../../lib/json.js";
import { clip } from "../../lib/text.js";

const guardrails = { apiVersion: `${apiGroup}/v1alpha1`, plural: "patchguardrails" };

/** Keeps a guardrail far below the API server's size limit. */
const maxViolations = 50;

/** An exception that applies is no violation. */
export const isViolation = ({ guardrail, code }: Finding): boolean =>
  guardrail !== undefined && code !== commonCodes.PW650.id;

const violationOf = (finding: Finding): JsonObject => ({
  gateway: finding.gateway ?? "",
  ...(finding.policy && { policy: finding.policy }),
  code: finding.code,
  severity: finding.severity,
  message: clip(`${finding.place}: ${messageOf(finding)}`, 1000),
});

/** Lists each guardrail's violations in its status, and writes it only when they change. */
export class GuardrailStatuses {
  /** By the guardrail's uid. */
  #written = new Map<string | undefined, JsonObject>();

  constructor(private readonly api: Pick<KubeApi, "call">) {}

  async write(stored: readonly KubeObject[], violations: readonly Finding[]): Promise<void> {
    const uids = new Set(stored.map(({ metadata }) => metadata.uid));
    this.#written = new Map([...this.#written].filter(([uid]) => uids.has(uid)));
    for (const guardrail of stored) {
      const { name, uid } = guardrail.metadata;
      const own = violations.filter((finding) => finding.guardrail === name);
      const status = {
        observedGeneration: numberAt(guardrail, "metadata", "generation") ?? 0,
        totalViolations: own.length,
        violations: own.slice(0, maxViolations).map(violationOf),
      };
      if (equal(status, this.#written.get(uid))) continue;
      try {
        await this.api.call("PATCH", `${pathOf(guardrails, undefined, name)}/status`, { body: { status } });
      } catch (error) {
        // The guardrail is gone, or its CRD is from before it had a status.
        if (hasStatus(error, 404)) continue;
        throw error;
      }
      this.#written.set(uid, status);
    }
  }
}
