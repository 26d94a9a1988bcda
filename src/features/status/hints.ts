import type { KubeApi } from "../../adapters/cluster/api.js";
import { auditCodes } from "../../checks/audit.js";
import type { History } from "../history/index.js";
import type { Hints } from "./rejections.js";
import { reportedPolicies } from "./reported.js";
import type { PolicySummary } from "./summary.js";

/** A rejection alone is reported on every policy that it holds up. */
const wouldBeDenied = ({ findings = [] }: PolicySummary): boolean =>
  findings.some(({ severity, code }) => severity === "error" && code !== auditCodes.PW900.id);

/** An explanation can do without them, and whoever asks may lack the right to read either. */
export const hintsFrom = (history: History | undefined, api: KubeApi | undefined): Hints => ({
  lastGood: async (gateway) =>
    history
      ?.lastGood(gateway)
      .then((entry) => entry && history.read(entry))
      .catch(() => undefined),
  async failing() {
    const reported = api && (await reportedPolicies(api, undefined).catch(() => undefined));
    return [...(reported?.values() ?? [])].filter(wouldBeDenied).map(({ policy }) => policy);
  },
});
