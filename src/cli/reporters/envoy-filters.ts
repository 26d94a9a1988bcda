import type { Imported } from "../../features/migrate/istio/index.js";
import type { PatchResult } from "../../features/migrate/istio/translate.js";
import { nameOf } from "../../kube/object.js";
import { stringAt } from "../../lib/json.js";
import { counted } from "../../lib/text.js";
import { policyKind } from "../../patch/policy.js";

function outcomeOf(result: PatchResult): string {
  if (result.kind !== "merged")
    return `${result.kind === "none" ? "has no equivalent" : "is not for a gateway"}: ${result.reason}`;
  const merges = `${counted(result.merges.length, "merge")} with scope ${stringAt(result.merges[0], "scope")}`;
  return [`becomes ${merges}`, ...result.notes].join("; ");
}

export function importLines({ filter, gateway, policy, results, isGuessed, wasTried }: Imported): string[] {
  const target = `${gateway}${isGuessed ? ", the only gateway" : ""}`;
  return [
    `EnvoyFilter ${nameOf(filter)}, for ${target}: ${policy ? `${policyKind} ${nameOf(policy)}` : "no policy"}`,
    ...results.map((result, index) => `  spec.configPatches[${index}] ${outcomeOf(result)}`),
    ...(policy && !wasTried
      ? [`  Not tried: the config of ${gateway} is not known. Give its Gateway and routes, and --envoy-gateway.`]
      : []),
  ];
}
