import { isInNamespace, type GatewayId } from "../../../kube/gateway-id.js";
import type { KubeObject } from "../../../kube/object.js";
import { objectAt, objectsAt } from "../../../lib/json.js";
import { shown } from "../../../lib/text.js";

/** Istio's charts and its Gateway controller have one of these words in the labels and namespaces of a gateway's pods. */
const gatewayWord = /gateway|ingress/i;

/** Why a filter seems to be for other proxies, if it does. A patch with no context applies to whatever the filter selects. */
export function whyNoGateway(filter: KubeObject, gateway: GatewayId): string | undefined {
  const targets = objectsAt(filter, "spec", "targetRefs");
  if (targets.length > 0)
    return targets.some(({ kind }) => kind === "Gateway" || kind === "GatewayClass")
      ? undefined
      : "its filter targets no Gateway";
  const labels = objectAt(filter, "spec", "workloadSelector", "labels") ?? {};
  if (Object.keys(labels).length > 0)
    return gatewayWord.test(JSON.stringify(labels)) ? undefined : `its filter selects the pods ${shown(labels)}`;
  const { namespace = "default" } = filter.metadata;
  // A filter in Istio's root namespace applies to the whole mesh.
  const holdsGateway =
    namespace.startsWith("istio-") || gatewayWord.test(namespace) || isInNamespace(gateway, namespace);
  return holdsGateway ? undefined : `its filter selects only the pods of the namespace ${shown(namespace)}`;
}
