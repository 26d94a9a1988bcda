import type { KubeObject } from "../../kube/object.js";
import { objectAt, objectsAt, stringAt } from "../../lib/json.js";
import { createsResource, type Patch, type Policy } from "../../patch/policy.js";
import type { PolicyStatus } from "./policy.js";

export interface ReportedFinding {
  readonly code: string;
  readonly severity: string;
  readonly message: string;
}

/** A line of the table of policies. */
export interface PolicySummary extends PolicyStatus {
  readonly fields: readonly string[];
  /** The client that last wrote its spec. The API server does not keep the user. */
  readonly writer?: { readonly manager: string; readonly time: string };
  /** Absent where neither the audit nor a twin has judged this version of the policy. */
  readonly findings?: readonly ReportedFinding[];
}

function fieldOf(patch: Patch): string {
  const { type = "unknown", name, jsonPath = "", path = "", value } = patch;
  if (createsResource(patch)) return `${type} ${name}`;
  const selected = jsonPath.replace(/\[\?.*\]/s, "").match(/[a-z]\w*/gi) ?? [];
  const field = [...selected, ...path.split("/")].findLast((key) => !/^(\d*|-)$/.test(key));
  const item = /\/(\d+|-)$/.test(path) ? stringAt(value, "name") : undefined;
  return [type, field && `.${field}`, item && `[${item}]`].filter(Boolean).join("");
}

/** The last field of each operation's path, which tells most in the least room. */
export const fieldsOf = ({ patches }: Policy): string[] => [
  ...new Set(patches.filter(({ op }) => op !== "test").map(fieldOf)),
];

export function writerOf(object: KubeObject | undefined): PolicySummary["writer"] {
  return objectsAt(object, "metadata", "managedFields")
    .filter((entry) => objectAt(entry, "fieldsV1", "f:spec"))
    .map((entry) => ({ manager: stringAt(entry, "manager") ?? "", time: stringAt(entry, "time") ?? "" }))
    .sort((a, b) => a.time.localeCompare(b.time))
    .at(-1);
}
