import { referencesOf } from "../../envoy/references.js";
import { isInNamespace } from "../../kube/gateway-id.js";
import { defineCodes } from "../../lib/code.js";
import { reservedSecret } from "../../patch/operation.js";
import type { Step } from "../../patch/replay.js";
import { isBackendCaOf, namespaceOfSecret } from "../../xds/names.js";
import { nameOfField, type Difference } from "../difference.js";
import { violationsAmong, type Edit, type PolicyRun, type Rule, type Violation } from "../rule.js";

const codes = defineCodes({
  PW604: {
    severity: "error",
    category: "guardrail",
    rule: "secrets",
    title: "reaches a Secret",
    detail: "Any patch of a Secret, or a reference to another namespace's.",
  },
});

/** Even one that fails: Envoy Gateway's error copies the Secret into the policy's status. */
const patchedSecret = ({ patch: { type, value } }: Step): Violation[] =>
  type === "Secret"
    ? [
        {
          code: codes.PW604,
          trespass: true,
          cause: "it patches a Secret",
          fix: "change the Kubernetes Secret instead",
          after: value,
        },
      ]
    : [];

function secretViolation({ trail, after }: Difference, { step }: Edit, policyRun: PolicyRun): Violation | undefined {
  if (nameOfField(trail.at(-1)) !== "SdsSecretConfig.name" || typeof after !== "string") return undefined;
  const { namespace } = policyRun.run.policy;
  const isOwnAuthority =
    trail.at(-2)?.name === "validation_context_sds_secret_config" && isBackendCaOf(after, namespace);
  if (after === reservedSecret || namespaceOfSecret(after) === namespace || isOwnAuthority) return undefined;
  // A namespace's own Gateway may hold another's certificate through a ReferenceGrant.
  const unpatched =
    isInNamespace(policyRun.gateway, namespace) && policyRun.replay.base.get(step.outcome.type, step.patch.name);
  const granted =
    unpatched && referencesOf(step.outcome.type, unpatched, policyRun.schema).some(({ name }) => name === after);
  return granted
    ? undefined
    : {
        code: codes.PW604,
        trespass: true,
        cause: `it uses a secret that is not of the namespace ${namespace}`,
        fix: "use one of its own",
      };
}

export const secretsRule: Rule = {
  codes,
  enabledBy: "baseline",
  judgesValueAlone: true,
  step: patchedSecret,
  edit: (edit, policyRun) =>
    violationsAmong(edit.differences, (difference) => secretViolation(difference, edit, policyRun)),
};
