import type { Context } from "../checks/context.js";
import { targetOfGateway, type GatewayId } from "../kube/gateway-id.js";
import { gatewaysOfClass } from "../kube/gateways.js";
import { qualifiedName, subjectOf, type KubeObject, type ObjectMeta } from "../kube/object.js";
import { gatewaysReached, gatewaysReachedBy } from "../kube/reach.js";
import type { Requester } from "../kube/requester.js";
import { selects } from "../kube/selector.js";
import type { ObjectStore } from "../kube/store.js";
import { usersOf } from "../kube/users.js";
import { objectAt, objectsAt } from "../lib/json.js";
import { policyOf } from "../patch/policy.js";
import { isSupplied } from "../patch/supplied.js";
import { fitsAny } from "./glob.js";
import type { Guardrail } from "./guardrail.js";
import type { Requesters } from "./spec.js";

/** The API server puts it on every namespace. */
const nameLabel = "kubernetes.io/metadata.name";

export const selectsNamespace = ({ spec }: Pick<Guardrail, "spec">, namespace: string, objects: ObjectStore): boolean =>
  selects(spec.namespaceSelector, {
    ...objects.get("Namespace", undefined, namespace)?.metadata.labels,
    [nameLabel]: namespace,
  });

/** Whether the selector asks for labels of a namespace that is not among the objects. */
export const lacksLabels = (
  { spec: { namespaceSelector } }: Guardrail,
  namespace: string,
  objects: ObjectStore,
): boolean =>
  !objects.get("Namespace", undefined, namespace) &&
  [
    ...Object.keys(objectAt(namespaceSelector, "matchLabels") ?? {}),
    ...objectsAt(namespaceSelector, "matchExpressions").map(({ key }) => key),
  ].some((key) => key !== nameLabel);

export const isNamed = ({ users, groups }: Requesters, requester: Requester | undefined): boolean =>
  requester !== undefined &&
  (fitsAny(users, requester.username) || requester.groups.some((group) => fitsAny(groups, group)));

export const selectsRequester = ({ spec }: Guardrail, requester: Requester | undefined): boolean =>
  !spec.requesters || isNamed(spec.requesters, requester);

/** The Gateways that are served under this name. */
function membersOf(gateway: GatewayId, objects: ObjectStore): Pick<ObjectMeta, "namespace" | "name">[] {
  const target = targetOfGateway(gateway);
  return target.kind === "Gateway" ? [target] : gatewaysOfClass(target.name, objects).map(({ metadata }) => metadata);
}

/** A policy on a merged class reaches all of its Gateways, so naming one of them selects it. */
export const namesGateway = ({ spec: { gateways } }: Guardrail, gateway: GatewayId, objects: ObjectStore): boolean =>
  !gateways ||
  fitsAny(gateways, gateway) ||
  membersOf(gateway, objects).some(({ namespace, name }) => fitsAny(gateways, qualifiedName(namespace, name)));

export function selectsPolicy(
  guardrail: Guardrail,
  policy: KubeObject,
  objects: ObjectStore,
  requester?: Requester,
): boolean {
  const { namespace, gateway } = policyOf(policy);
  return (
    !isSupplied(policy) &&
    selectsRequester(guardrail, requester) &&
    selectsNamespace(guardrail, namespace, objects) &&
    namesGateway(guardrail, gateway, objects)
  );
}

/** For `require` and `drains`, which belong to a gateway whoever changes it. */
export const selectsGateway = (guardrail: Guardrail, gateway: GatewayId, objects: ObjectStore): boolean =>
  namesGateway(guardrail, gateway, objects) &&
  (!guardrail.spec.namespaceSelector ||
    membersOf(gateway, objects).some(({ namespace = "" }) => selectsNamespace(guardrail, namespace, objects)));

/** Whether the guardrail is for this author: its requesters, its gateways and the namespace of the object. */
export function selectsChange(
  guardrail: Guardrail,
  gateway: GatewayId,
  { change, requester, objects }: Pick<Context, "change" | "requester" | "objects">,
): boolean {
  const { namespace } = subjectOf(change).metadata;
  return (
    selectsRequester(guardrail, requester) &&
    namesGateway(guardrail, gateway, objects) &&
    (namespace === undefined ? !guardrail.spec.namespaceSelector : selectsNamespace(guardrail, namespace, objects))
  );
}

export const gatewaysOfChange = ({ change, objects, controller }: Context): GatewayId[] => [
  ...gatewaysReached(change, objects, controller),
  ...usersOf(subjectOf(change), objects).flatMap((user) => gatewaysReachedBy(user, objects, controller)),
];

/** As `selectsChange`, for an object of another kind than patch policies, which may reach no gateway. */
export function selectsObject(guardrail: Guardrail, context: Context): boolean {
  const { change, requester, objects } = context;
  const { namespace } = subjectOf(change).metadata;
  return (
    namespace !== undefined &&
    selectsRequester(guardrail, requester) &&
    selectsNamespace(guardrail, namespace, objects) &&
    (!guardrail.spec.gateways || gatewaysOfChange(context).some((gateway) => namesGateway(guardrail, gateway, objects)))
  );
}
