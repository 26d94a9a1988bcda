import type { Controller } from "../../kube/controller.js";
import { targetOfGateway, type GatewayId } from "../../kube/gateway-id.js";
import type { KubeObject } from "../../kube/object.js";
import { objectsAt, stringAt, stringsAt } from "../../lib/json.js";
import { hasStatus } from "../cluster/errors.js";
import type { Cluster } from "../cluster/index.js";
import { getBody, Unreadable, type Admin } from "./admin.js";
import { portForward } from "./port-forward.js";

/** Envoy Gateway's shutdown manager depends on this port, so a bootstrap cannot move it. */
const adminPort = 19000;

const pods = { apiVersion: "v1", plural: "pods" };

/** The labels are those of internal/gatewayapi/translator.go and internal/infrastructure/kubernetes/proxy. */
function selectionFor(gateway: GatewayId, controller: Controller): { namespace: string; labelSelector: string } {
  const { kind, namespace, name } = targetOfGateway(gateway);
  const owning = "gateway.envoyproxy.io/owning-gateway";
  const owner =
    kind === "Gateway" ? [`${owning}-namespace=${namespace}`, `${owning}-name=${name}`] : [`${owning}class=${name}`];
  return {
    namespace: kind === "Gateway" && controller.gatewayNamespaceMode ? namespace : controller.namespace,
    labelSelector: ["app.kubernetes.io/component=proxy", "app.kubernetes.io/managed-by=envoy-gateway", ...owner].join(),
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
export async function podsOf(gateway: GatewayId, { api, controller }: PodAccess): Promise<Admin[]> {
  const selection = selectionFor(gateway, controller());
  const listed = await api.list(pods, selection).catch((cause: unknown) => {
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
