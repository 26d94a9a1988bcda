import type { Controller } from "../../kube/controller.js";
import { targetOfGateway, type GatewayId } from "../../kube/gateway-id.js";
import type { KubeObject, Labels } from "../../kube/object.js";
import { objectsAt, stringAt, stringsAt } from "../../lib/json.js";
import { hasStatus } from "../cluster/errors.js";
import type { Cluster } from "../cluster/index.js";
import { getBody, Unreadable, type Admin } from "./admin.js";
import type { PodFinder } from "./pod-watch.js";
import { portForward } from "./port-forward.js";

/** Envoy Gateway's shutdown manager depends on this port, so a bootstrap cannot move it. */
const adminPort = 19000;

/** The labels are those of internal/gatewayapi/translator.go. */
export function selectionFor(gateway: GatewayId, controller: Controller): { namespace: string; labels: Labels } {
  const { kind, namespace = "", name } = targetOfGateway(gateway);
  const owning = "gateway.envoyproxy.io/owning-gateway";
  if (kind !== "Gateway") return { namespace: controller.namespace, labels: { [`${owning}class`]: name } };
  return {
    namespace: controller.gatewayNamespaceMode ? namespace : controller.namespace,
    labels: { [`${owning}-namespace`]: namespace, [`${owning}-name`]: name },
  };
}

export function drainSecondsOf(pod: KubeObject): number | undefined {
  const envoy = objectsAt(pod, "spec", "containers").find(({ name }) => name === "envoy");
  const args = stringsAt(envoy, "args");
  const flag = args.indexOf("--drain-time-s");
  const seconds = flag < 0 ? NaN : Number(args[flag + 1]);
  return Number.isInteger(seconds) ? seconds : undefined;
}

export type PodAccess = Pick<Cluster, "api" | "controller">;

/** A gateway's running pods. Terminating ones count, because they still hold connections, but they come last. */
export async function podsOf(gateway: GatewayId, { api, controller }: PodAccess, find: PodFinder): Promise<Admin[]> {
  const selection = selectionFor(gateway, controller());
  const listed = await find(selection.namespace, selection.labels).catch((cause: unknown) => {
    throw hasStatus(cause, 403) ? new Unreadable("patchwarden may not list pods", { cause }) : cause;
  });
  return listed
    .filter((pod) => stringAt(pod, "status", "phase") === "Running")
    .map((pod): Admin => {
      const { name, deletionTimestamp } = pod.metadata;
      const target = { namespace: selection.namespace, name, port: adminPort };
      const createConnection = (): ReturnType<typeof portForward> => portForward(api.kubeConfig, target);
      return {
        name,
        terminating: deletionTimestamp !== undefined,
        drainSeconds: drainSecondsOf(pod),
        get: (path, limits) => getBody(new URL(path, `http://localhost:${adminPort}`), limits, { createConnection }),
      };
    })
    .sort((a, b) => Number(a.terminating) - Number(b.terminating));
}
