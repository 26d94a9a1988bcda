import { setTimeout as sleep } from "node:timers/promises";
import type { KubeApi } from "../../adapters/cluster/api.js";
import type { KubeObject } from "../../kube/object.js";
import { messageOf } from "../../lib/errors.js";
import { equal } from "../../lib/json.js";
import { restored, type Action } from "./plan.js";
import { breakGlassKey, versionOf } from "./state.js";

export const patchPolicies = { apiVersion: "gateway.envoyproxy.io/v1alpha1", plural: "envoypatchpolicies" };

export interface RollbackOptions {
  readonly api: Pick<KubeApi, "get" | "create" | "update" | "delete">;
  /** How long to go on trying the writes that are refused. */
  readonly timeoutMilliseconds: number;
  /** The reason for skipping the webhook. */
  readonly breakGlass?: string;
  readonly onDone: (action: Action) => void;
}

export interface Refused {
  readonly action: Action;
  readonly reason: string;
}

/** Creation times are in whole seconds, and decide the order of policies. */
const tick = 1100;

async function perform(action: Action, { api, breakGlass }: RollbackOptions): Promise<void> {
  const marked = (object: KubeObject): KubeObject => {
    if (breakGlass === undefined) return object;
    const annotations = { ...object.metadata.annotations, [breakGlassKey]: breakGlass };
    return { ...object, metadata: { ...object.metadata, annotations } };
  };
  if (action.verb === "create") return void (await api.create(patchPolicies, marked(action.wanted)));

  const { namespace, name } = action.stored.metadata;
  // Read again, since Envoy Gateway writes the status of each policy after every step.
  const stored = await api.get(patchPolicies, namespace, name);
  if (!stored && action.verb === "delete") return;
  if (!stored || !equal(versionOf(stored), versionOf(action.stored)))
    throw new Error("someone else changed it after the plan was made");
  if (action.verb === "delete") await api.delete(patchPolicies, namespace, name);
  else await api.update(patchPolicies, marked(restored(stored, action.wanted)));
}

async function attempt(actions: readonly Action[], options: RollbackOptions): Promise<Refused[]> {
  const refused: Refused[] = [];
  let created = false;
  for (const action of actions) {
    if (created && action.verb === "create") await sleep(tick);
    try {
      await perform(action, options);
      created ||= action.verb === "create";
      options.onDone(action);
    } catch (error) {
      refused.push({ action, reason: messageOf(error) });
    }
  }
  return refused;
}

/**
 * Makes the writes, and gives those that stayed refused. The webhook judges each alone, so one may pass only after
 * another has, or after the proxies have recovered and a freeze has lifted.
 */
export async function carryOut(actions: readonly Action[], options: RollbackOptions): Promise<Refused[]> {
  let refused = await attempt(actions, options);
  const deadline = performance.now() + options.timeoutMilliseconds;
  while (refused.length > 0 && performance.now() < deadline) {
    await sleep(tick);
    refused = await attempt(
      refused.map(({ action }) => action),
      options,
    );
  }
  return refused;
}
