import type { KubeObject } from "../kube/object.js";
import { policyKind } from "./policy.js";

/** The chart's admission policy lets patchwarden create and delete only policies whose names start so. */
export const suppliedPrefix = "patchwarden-supplied-";

/** Whether patchwarden stored the policy for a guardrail's `require`. Only an operator may write one of such a name. */
export const isSupplied = ({ kind, metadata }: KubeObject): boolean =>
  kind === policyKind && metadata.name.startsWith(suppliedPrefix);
