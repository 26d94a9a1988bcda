import { objectKey } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { itemsOf } from "../../kube/types.js";
import { unusableSecretsOf } from "../../kube/unusable-secrets.js";
import type { Patch } from "../../patch/policy.js";
import { parseSectionName } from "../../xds/names.js";

/** Why a patch finds nothing under the name of a listener that its Gateway declares, if a Secret is to blame. */
export function lackOfCertificate(patch: Patch, objects: ObjectStore): { cause: string; fix: string } | undefined {
  const named = parseSectionName(patch.name);
  const gateway = named && objects.get("Gateway", named.gateway.namespace, named.gateway.name);
  if (!named || !gateway) return undefined;
  const listener = itemsOf(gateway.spec?.listeners).find(({ name }) => name === named.section);
  const secret = itemsOf(listener?.tls?.certificateRefs)
    .map(({ namespace = named.gateway.namespace, name = "" }) => objectKey("Secret", namespace, name))
    .find((id) => unusableSecretsOf(gateway).includes(id));
  if (secret === undefined) return undefined;
  return {
    cause: `Envoy Gateway leaves that listener out while ${secret} is missing or invalid`,
    fix: "create or correct the Secret first",
  };
}
