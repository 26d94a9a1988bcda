import type { Controller } from "../../../kube/controller.js";
import type { ObjectStore } from "../../../kube/store.js";
import type { ObjectOf } from "../../../kube/types.js";
import { madeUp } from "../kinds.js";

/** Plain manifests seldom include the GatewayClass, which another team installs. */
export const withAssumedClasses = (store: ObjectStore, controller: () => Controller): ObjectStore => ({
  list: (kind) => store.list(kind),
  get: <K extends string>(kind: K, namespace: string | undefined, name: string) =>
    store.get(kind, namespace, name) ??
    (kind === "GatewayClass"
      ? (madeUp(kind, { name }, { spec: { controllerName: controller().name } }) as ObjectOf<K>)
      : undefined),
});
