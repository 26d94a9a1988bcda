import { referencesOf } from "../../envoy/references.js";
import { isInNamespace } from "../../kube/gateway-id.js";
import { reservedSecret } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import { breachesAmong, type Breach, type Edit, type Objection, type Scene } from "../breach.js";
import { nameOfField, type Difference } from "../difference.js";
import { builtInBreaches } from "./builtin.js";
import { codeObjection } from "./code.js";
import { fileObjection } from "./files.js";
import { upstreamObjection } from "./upstreams.js";

/** Even one that fails: Envoy Gateway's error copies the Secret into the policy's status. */
export const secretBreaches = ({ type, value }: Patch): Breach[] =>
  type === "Secret"
    ? [{ rule: "secrets", cause: "it patches a Secret", fix: "change the Kubernetes Secret instead", after: value }]
    : [];

/** The namespace in one of Envoy Gateway's names for a secret. */
function namespaceOfSecret(name: string): string | undefined {
  const parts = name.split("/");
  return parts.length < 2 ? undefined : parts[0] === "oauth2" && parts.length > 3 ? parts.at(-2) : parts[0];
}

function secretObjection({ trail, after }: Difference, { step }: Edit, scene: Scene): Objection | undefined {
  if (nameOfField(trail.at(-1)) !== "SdsSecretConfig.name" || typeof after !== "string") return undefined;
  const { namespace } = scene.run.policy;
  // A BackendTLSPolicy's is named `policy/namespace-ca`.
  const isOwnAuthority =
    trail.at(-2)?.name === "validation_context_sds_secret_config" && after.endsWith(`/${namespace}-ca`);
  if (after === reservedSecret || namespaceOfSecret(after) === namespace || isOwnAuthority) return undefined;
  // A namespace's own Gateway may hold another's certificate through a ReferenceGrant.
  const unpatched =
    isInNamespace(scene.gateway, namespace) && scene.replay.base.get(step.outcome.type, step.patch.name);
  const granted =
    unpatched && referencesOf(step.outcome.type, unpatched, scene.schema).some(({ name }) => name === after);
  return granted
    ? undefined
    : {
        rule: "secrets",
        cause: `it uses a secret that is not of the namespace ${namespace}`,
        fix: "use one of its own",
      };
}

/** What nobody but the operator may do, because it takes over the proxy. */
export const baselineBreaches = (edit: Edit, scene: Scene): Breach[] => [
  ...breachesAmong(edit.differences, codeObjection),
  ...breachesAmong(edit.differences, fileObjection),
  ...breachesAmong(edit.differences, (difference) => secretObjection(difference, edit, scene)),
  ...breachesAmong(edit.differences, (difference) => upstreamObjection(difference, scene)),
  ...builtInBreaches(edit, scene),
];
