import type { GatewayId } from "../../kube/gateway-id.js";
import { listenerRelatedKinds, translatedKinds } from "../../kube/kinds.js";
import { nameOf, type KubeObject } from "../../kube/object.js";
import { gatewaysReachedBy } from "../../kube/reach.js";
import { usersOf } from "../../kube/users.js";
import { pauser } from "../../lib/deadline.js";
import { numberAt, type JsonObject } from "../../lib/json.js";
import type { Environment } from "../../patch/environment.js";

/** The version of each object that has a part in a gateway's config, by `Kind namespace/name`. Patch policies are not among them. */
export type Inputs = JsonObject;

export interface ChangedObject {
  readonly kind: string;
  readonly name: string;
  readonly change: "created" | "changed" | "deleted";
}

/** These change all the time, and seldom alter a listener, route table or cluster. */
const ignoredKinds = ["EndpointSlice", "Namespace"];

/** A generation starts again when an object is created again. Kinds without one have no status that often changes. */
const versionOf = (object: KubeObject): string =>
  `${object.metadata.uid?.slice(0, 8) ?? ""}/${numberAt(object, "metadata", "generation") ?? object.metadata.resourceVersion ?? ""}`;

export async function inputsOf(
  gateway: GatewayId,
  { objects, controller }: Pick<Environment, "objects" | "controller">,
): Promise<Inputs> {
  const reaches = (object: KubeObject): boolean => gatewaysReachedBy(object, objects, controller).includes(gateway);
  const pause = pauser();
  const inputs: Record<string, string> = {};
  for (const { kind } of translatedKinds.filter(({ kind }) => !ignoredKinds.includes(kind))) {
    for (const object of objects.list(kind)) {
      const users = listenerRelatedKinds.includes(kind) ? [object] : usersOf(object, objects);
      if (users.some(reaches)) inputs[`${kind} ${nameOf(object)}`] = versionOf(object);
      await pause();
    }
  }
  return inputs;
}

export const changedInputs = (before: Inputs, after: Inputs): ChangedObject[] =>
  Object.keys({ ...before, ...after })
    .filter((key) => before[key] !== after[key])
    .map((key) => {
      const [kind = "", name = ""] = key.split(" ");
      return { kind, name, change: !(key in before) ? "created" : key in after ? "changed" : "deleted" };
    });
