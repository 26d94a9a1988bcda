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

type Setting = Pick<Environment, "objects" | "controller">;

/** These change all the time, and seldom alter a listener, route table or cluster. */
const ignoredKinds = ["EndpointSlice", "Namespace"];

/** A generation starts again when an object is created again. Kinds without one have no status that often changes. */
const versionOf = (object: KubeObject): string =>
  `${object.metadata.uid?.slice(0, 8) ?? ""}/${numberAt(object, "metadata", "generation") ?? object.metadata.resourceVersion ?? ""}`;

export async function inputsOf(gateway: GatewayId, { objects, controller }: Setting): Promise<Inputs> {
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

/** An object is `created` when it has come to the gateway, and `deleted` when it has left. */
export const changedInputs = (before: Inputs, after: Inputs): ChangedObject[] =>
  Object.keys({ ...before, ...after })
    .filter((key) => before[key] !== after[key])
    .map((key) => {
      const [kind = "", name = ""] = key.split(" ");
      return { kind, name, change: !(key in before) ? "created" : key in after ? "changed" : "deleted" };
    });

/** What has been done to a gateway's objects since they were `before`. An edit too can bring one to it, or take one away. */
export async function changedObjects(
  gateway: GatewayId,
  before: Inputs,
  environment: Setting,
): Promise<ChangedObject[]> {
  const differences = changedInputs(before, await inputsOf(gateway, environment));
  const attaches = ({ kind }: ChangedObject): boolean => listenerRelatedKinds.includes(kind);
  return differences.flatMap((difference): ChangedObject | [] => {
    const [name = "", namespace] = difference.name.split("/").reverse();
    const stored = environment.objects.get(difference.kind, namespace, name);
    if (!stored || difference.change === "changed") return difference;
    // A Service or the like comes and goes with what refers to it.
    if (!attaches(difference)) return differences.some(attaches) ? [] : difference;
    const isNew = difference.change === "created" && (numberAt(stored, "metadata", "generation") ?? 1) === 1;
    return isNew ? difference : { ...difference, change: "changed" };
  });
}
